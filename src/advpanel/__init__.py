"""Models propose. The engine checks. Code computes the verdict."""

from importlib import import_module
from typing import TYPE_CHECKING

from advpanel.errors import AdvpanelError, JournalError, NoPanelError, UsageError

if TYPE_CHECKING:
    from advpanel.api import ask, ask_sync, review, review_sync
    from advpanel.engine import Engine
    from advpanel.events import Event
    from advpanel.options import Options, Recorded, Target
    from advpanel.report import render
    from advpanel.result import Result, RunSummary
    from advpanel.training.dataset import Exported, export
    from advpanel.training.reward import PanelReward

__all__ = [
    "AdvpanelError",
    "Engine",
    "Event",
    "Exported",
    "JournalError",
    "NoPanelError",
    "Options",
    "PanelReward",
    "Recorded",
    "Result",
    "RunSummary",
    "Target",
    "UsageError",
    "ask",
    "ask_sync",
    "export",
    "render",
    "review",
    "review_sync",
]

# Imported on first use, so that `import advpanel` and `--help` stay instant.
_HOMES = {
    "ask": "api",
    "ask_sync": "api",
    "review": "api",
    "review_sync": "api",
    "Target": "options",
    "Engine": "engine",
    "Event": "events",
    "Options": "options",
    "Recorded": "options",
    "render": "report",
    "Result": "result",
    "RunSummary": "result",
    "export": "training.dataset",
    "Exported": "training.dataset",
    "PanelReward": "training.reward",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'advpanel' has no attribute {name!r}")
    return getattr(import_module(f"advpanel.{_HOMES[name]}"), name)
