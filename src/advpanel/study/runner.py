"""Running many rows on one budget. The journal is the only memory, so resuming is running again."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Literal

from advpanel.engine import Engine, fresh_starts
from advpanel.errors import UsageError
from advpanel.events import Event, Listener
from advpanel.protocol.budget import Budget
from advpanel.result import Result
from advpanel.study.allowance import Allowance
from advpanel.study.health import Health
from advpanel.study.items import Item
from advpanel.study.spool import Spool
from advpanel.study.venues import Venue

Stop = Literal["incomplete", "interrupted", "failed"]
EXIT_CODES = {"failed": 3, "incomplete": 4, "interrupted": 130}
_MOST_NOTICES = 20


@dataclass
class Progress:
    """A study under way."""

    budget: Budget
    rows: int = 0
    earlier: int = 0  # rows that an earlier sitting finished
    notices: dict[str, None] = field(default_factory=dict)
    stop: tuple[Stop, str] | None = None  # why it ended before its last row

    def note(self, notice: str) -> None:
        if len(self.notices) < _MOST_NOTICES:
            self.notices[notice] = None


@dataclass(frozen=True)
class _Job:
    item: Item
    key: str = ""
    run: str = ""


class Runner:
    """`on_end` gets a row's result, or the reason why it could not be asked."""

    def __init__(
        self,
        engine: Engine,
        venue: Venue,
        progress: Progress,
        on_end: Callable[[Item, Result | str], None],
        on_event: Listener | None,
        *,
        rebuilds: bool = False,  # replay finished rows, in place of reading their stored results
    ) -> None:
        self._engine, self._venue, self._progress = engine, venue, progress
        self._on_end, self._on_event, self._rebuilds = on_end, on_event, rebuilds
        self._waiting = Spool[_Job]()
        self._running: dict[int, _Job] = {}
        self._changed = asyncio.Event()
        self._health = Health(self._changed.set)
        self._allowance = Allowance(progress.budget, venue.first_guess)

    async def enrol(self, items: Iterable[Item], name: str) -> int:
        """Take in every row before the first call, so that what they have cost already counts.

        Returns how many of them can be asked.
        """
        usable = 0
        with closing(Spool[int]()) as copies:
            for item in items:
                job = self._job(item, name, copies)
                self._waiting.put(item.number, job)
                self._progress.rows += 1
                usable += job.item.fault is None
                if status := self._engine.status(job.run):
                    self._progress.earlier += status in ("complete", "degraded")
                    for usage in self._engine.spent(job.run):
                        self._progress.budget.spend(usage)
                await asyncio.sleep(0)  # Ctrl-C needs a turn
        return usable

    async def run(self, jobs: int | None, deadline: float | None) -> None:
        try:
            async with asyncio.timeout(deadline), asyncio.TaskGroup() as group:
                await self._dispatch(group, jobs or self._venue.jobs)
        except TimeoutError:
            self._stop("incomplete", f"It reached --deadline {deadline:g}.")
        except asyncio.CancelledError:
            self._progress.stop = ("interrupted", "It was told to stop.")
            raise
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    def left(self) -> Iterator[tuple[Item, Result | str | None]]:
        """Take out the rows that have not ended, each with what the history holds of it."""
        while self._running:
            self._waiting.put(*self._running.popitem())
        while job := self._waiting.first():
            self._waiting.remove(job.item.number)
            yield job.item, job.item.fault or self._engine.recall(job.run)

    def close(self) -> None:
        self._waiting.close()

    def _job(self, item: Item, name: str, copies: Spool[int]) -> _Job:
        """A row is known by its content and by which copy of that it is, and not by its place."""
        if item.fault:
            return _Job(item)
        try:
            first = self._venue.run_of(item, f"{name}/1")
        except UsageError as error:
            return _Job(replace(item, fault=str(error)))
        copy = (copies.get(first) or 0) + 1
        copies.put(first, copy)
        key = f"{name}/{copy}"
        return _Job(item, key, first if copy == 1 else self._venue.run_of(item, key))

    async def _dispatch(self, group: asyncio.TaskGroup, jobs: int) -> None:
        while not self._progress.stop:
            self._changed.clear()
            job = self._waiting.first()
            if job and len(self._running) < jobs and self._start(job, group, jobs):
                await asyncio.sleep(0)
            elif self._running:
                await self._changed.wait()
            else:
                return

    def _start(self, job: _Job, group: asyncio.TaskGroup, jobs: int) -> bool:
        """False if the row has to wait."""
        number, stored = job.item.number, self._engine.recall(job.run)
        if ending := job.item.fault or (None if self._rebuilds else _finished(stored)):
            self._waiting.remove(number)
            self._end(job, ending)
            return True
        if not self._health.admits(len(self._running)):
            if not self._running:
                self._stop("failed", self._health.complaint)
            return False
        if self._venue.caps_rows and self._allowance.left < 0:
            self._out_of_money(job)
            return False
        if (room := self._allowance.take(number, min(jobs, self._progress.rows))) is None:
            return False
        self._waiting.remove(number)
        self._running[number] = job
        group.create_task(self._attempt(job, room, room >= self._allowance.left, stored))
        return True

    async def _attempt(self, job: _Job, room: float, is_all: bool, before: Result | None) -> None:
        # Calls that are replayed from the journal do not show that a seat works today.
        watch = None if self._engine.spent(job.run) else self._health.watcher()

        def listen(event: Event) -> None:
            for listener in filter(None, (watch, self._on_event)):
                listener(event)

        try:
            result: Result | str = await self._venue.ask(job.item, job.key, room, listen)
        except UsageError as error:
            result = str(error)
        del self._running[job.item.number]
        self._allowance.give_back(job.item.number)
        self._changed.set()
        if isinstance(result, Result) and result.status == "incomplete":
            self._put_back(job, result, room, is_all)
            return
        if not _finished(before):
            self._health.note(result, again=before is not None and before.status != "incomplete")
        self._end(job, result)

    def _put_back(self, job: _Job, result: Result, room: float, is_all: bool) -> None:
        """`is_all` tells that the row's room was all the money left."""
        self._waiting.put(job.item.number, job)
        if result.stopped_by != "budget":
            self._stop("incomplete", f"Row {job.item.number}: {result.status_reason}")
        elif self._venue.caps_rows and not is_all:
            self._allowance.widen(room)
        else:
            self._out_of_money(job)

    def _end(self, job: _Job, result: Result | str) -> None:
        if isinstance(result, Result):
            for notice in result.notices:
                self._progress.note(notice)
            if result.usage.cost_usd is None:
                self._progress.note(self._progress.budget.unpriced_rule)
            if not result.exit_code:
                self._allowance.learn(result)
        self._on_end(job.item, result)

    def _out_of_money(self, job: _Job) -> None:
        why = f"The next call could pass --max-cost {self._progress.budget.max_cost:g}."
        self._stop("incomplete", f"Row {job.item.number} was not finished. {why}")

    def _stop(self, kind: Stop, why: str) -> None:
        self._progress.stop = self._progress.stop or (kind, why)


def _finished(stored: Result | None) -> Result | None:
    """The result, if another sitting would add nothing to it."""
    return stored if stored and not stored.exit_code and not fresh_starts(stored) else None


def check_counts(jobs: int | None, limit: int | None) -> None:
    if any(count is not None and count < 1 for count in (jobs, limit)):
        raise UsageError("The jobs and the limit must be at least 1.")
