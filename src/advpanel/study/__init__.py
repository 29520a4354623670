"""Putting many questions to the panel."""

from advpanel.study.runner import Progress, evaluate
from advpanel.study.scoring import Evaluation

__all__ = ["Evaluation", "Progress", "evaluate"]
