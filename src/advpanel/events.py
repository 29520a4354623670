"""Progress, as a run reports it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Round = Literal["triage", "answer", "critique", "final", "synthesis"]


@dataclass(frozen=True)
class Seated:
    """Sent before the first call, naming every backend that may see the material."""

    run: str
    seats: tuple[str, ...]
    critics: tuple[str, ...]
    facilitator: str | None
    bench: tuple[str, ...]


@dataclass(frozen=True)
class Turn:
    """One seat's progress through one round."""

    round: Round
    seat: str  # unique within the run, such as "A local (first principles)"
    state: Literal["working", "retrying", "done", "failed"]
    detail: str = ""


@dataclass(frozen=True)
class Checked:
    check: str
    evidence: str
    output: str


@dataclass(frozen=True)
class Downloading:
    model: str
    done_bytes: int
    total_bytes: int


@dataclass(frozen=True)
class Notice:
    text: str


Event = Seated | Turn | Checked | Downloading | Notice
Listener = Callable[[Event], None]
