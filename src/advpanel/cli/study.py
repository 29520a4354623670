"""What `batch` and `eval` have in common: their progress, and their way of ending."""

import asyncio
import sys
import time
from collections.abc import Coroutine
from typing import Any

from advpanel.cli.progress import Progress, bar, duration, roster
from advpanel.cli.running import interrupt_once
from advpanel.events import Downloading, Event, Notice, Seated
from advpanel.protocol.budget import Budget

# Each call under way holds a connection, and macOS starts a process with room for 256.
_OPEN_FILES = 10_000


def carry_out(work: Coroutine[Any, Any, object], log: "StudyLog") -> None:
    """Ctrl-C is an ending like any other, once the rows have begun."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _OPEN_FILES:
            most = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))
    try:
        with log:
            asyncio.run(work)
    except KeyboardInterrupt:
        if log.budget is None:
            raise


def spending(budget: Budget) -> str:
    dollars = budget.spent.dollars
    nominal = " with unpriced calls counted" if budget.usage.cost_usd is None else ""
    return f"${dollars:,.{4 if 0 < dollars < 0.01 else 2}f} of ${budget.max_cost:,g}{nominal}"


class StudyLog(Progress):
    """A bar on a terminal, and otherwise a line for each tenth. Anything else is said once."""

    def __init__(self) -> None:
        super().__init__()
        self.budget: Budget | None = None
        self._done = self._total = self._earlier = 0
        self._said: set[str] = set()

    def begin(self, rows: int, earlier: int, budget: Budget) -> None:
        interrupt_once()
        self._total, self._earlier, self.budget = rows, earlier, budget
        if earlier:
            self.say(f"Rows finished in an earlier sitting: {earlier:,} of {rows:,}.")

    def advance(self, line: str | None = None) -> None:
        """Count a row, with a line about it if it deserves one."""
        self._done += 1
        tenths = {10 * done // self._total for done in (self._done - 1, self._done)}
        if line:
            self.say(line)
        elif len(tenths) > 1 and self._earlier < self._done < self._total and not self._live:
            self.say(self._beat())

    def say(self, line: str) -> None:
        with self._lock:
            self._show([line])

    def _record(self, event: Event) -> list[str]:
        match event:
            case Downloading():
                return super()._record(event)
            case Seated():
                lines = roster(event)
            case Notice(text) if not any(text in line for line in self._said):
                lines = super()._record(event)
            case _:
                return []
        fresh = [line for line in lines if line not in self._said]
        self._said.update(fresh)
        return fresh

    def _beat(self) -> str:
        elapsed = duration(time.monotonic() - self._began)
        if self.budget is None:
            return f"Reading the rows, {elapsed}"
        return f"{self._done:,}/{self._total:,} rows, {spending(self.budget)}, {elapsed}"

    def _under_way(self) -> list[str]:
        return [f"{bar(100 * self._done // max(1, self._total))} {self._beat()}"]
