"""Whether the panel works, so that one bad key does not burn through a file."""

from collections import Counter
from collections.abc import Callable

from advpanel.events import Event, Listener, Seated, Turn
from advpanel.result import Result

# Until every seat has been heard, only this many rows are put at risk.
TRIAL_ROWS = 3
# After that, a few failures in a row may well be the rows' own.
MOST_FAILURES = 20


class Health:
    def __init__(self, on_proof: Callable[[], None]) -> None:
        self._on_proof = on_proof
        self._proven = False
        self._streaks: Counter[str] = Counter()
        self._details: dict[str, str] = {}

    def admits(self, running: int) -> bool:
        streak = max(self._streaks.values(), default=0)
        return streak < MOST_FAILURES if self._proven else streak + running < TRIAL_ROWS

    @property
    def complaint(self) -> str:
        [(trouble, streak)] = self._streaks.most_common(1)
        return f"{trouble} on {streak} rows running: {self._details[trouble]}"

    def watcher(self) -> Listener:
        """Listens to one row, and ends the trial as soon as all its seats have spoken."""
        heard: set[str] = set()
        seats = 0

        def watch(event: Event) -> None:
            nonlocal seats
            if isinstance(event, Seated):
                seats = len(event.seats) + len(event.critics)
            elif isinstance(event, Turn) and event.state == "failed":
                seats = 0
            elif isinstance(event, Turn) and event.state == "done" and not self._proven:
                heard.add(event.seat)
                if len(heard) == seats:
                    self._proven = True
                    self._on_proof()

        return watch

    def note(self, result: Result | str, *, again: bool) -> None:
        """A row that fails `again` says nothing new, and must not bar the way to those after it."""
        troubles = _troubles(result)
        if troubles and again:
            return
        self._proven = self._proven or not troubles
        self._streaks = Counter({trouble: self._streaks[trouble] + 1 for trouble in troubles})
        self._details = troubles


def reason_of(result: Result) -> str | None:
    """Why a run is not complete, with what its seats said."""
    if result.status_reason is None:
        return None
    errors = [f"{seat.requested}: {seat.error}" for seat in result.panel.seats if seat.error]
    return " ".join([result.status_reason, *dict.fromkeys(errors)])


def _troubles(result: Result | str) -> dict[str, str]:
    if isinstance(result, str):
        return {"The panel gave no verdict": result}
    troubles = {
        f"{seat.requested} failed": seat.error
        for seat in result.panel.seats
        if seat.role != "recorded" and seat.error and not seat.usage.output_tokens
    }
    if result.exit_code:
        troubles["The panel gave no verdict"] = reason_of(result) or result.status
    return troubles
