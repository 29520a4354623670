"""Putting many questions to the panel."""

from advpanel.study.batches import BatchProgress, Summary, batch
from advpanel.study.evaluation import EvalProgress, evaluate
from advpanel.study.lines import Line
from advpanel.study.scoring import Evaluation

__all__ = ["BatchProgress", "EvalProgress", "Evaluation", "Line", "Summary", "batch", "evaluate"]
