"""How a caller shapes a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Recorded:
    """A blind answer that a model gave earlier. It votes and is attacked, but cannot reply."""

    model: str
    text: str


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `advpanel ask`, under the same names."""

    seats: Sequence[str] = ()
    critics: Sequence[str] = ()
    facilitator: str | None = None
    files: Sequence[str | Path] = ()
    context: str = ""
    challenge: str | None = None
    recorded: Sequence[Recorded] = ()
    quick: bool = False
    thorough: bool = False
    auto: bool = False
    follow: str | None = None
    lang: str | None = None
    checks: bool = True
    timeout: float = 600
    deadline: float | None = None
    max_cost: float = 5
    require_tier: int | None = None


@dataclass(frozen=True, kw_only=True)
class Target:
    """What `advpanel review` looks at. With nothing set, that is the uncommitted work."""

    paths: Sequence[str | Path] = ()
    base: str | None = None
    staged: bool = False
    patch: str | None = None
    focus: str = ""
    fail_on: Literal["critical", "high", "medium", "low"] | None = "high"
    folder: Path | None = None  # where relative paths start; the default is the current folder
