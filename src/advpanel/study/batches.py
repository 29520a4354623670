"""Putting every row of a file to the panel."""

from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from advpanel.engine import Engine
from advpanel.errors import UsageError
from advpanel.events import Listener
from advpanel.options import Options
from advpanel.plan import Plan
from advpanel.protocol.budget import Budget, SharedBudget
from advpanel.protocol.preparation import bounds_of
from advpanel.record import Record
from advpanel.result import FORMAT_VERSION, Result
from advpanel.seats.base import Usage
from advpanel.study.items import Item, read_items
from advpanel.study.lines import Line, RowStatus, line_of
from advpanel.study.pace import Limit
from advpanel.study.runner import EXIT_CODES, Progress, Runner, Stop, check_counts
from advpanel.study.spool import Spool
from advpanel.study.venues import Away, Here, Venue


class Summary(Record):
    format_version: int = FORMAT_VERSION
    status: Literal["complete", "degraded"] | Stop
    status_reason: str | None
    rows: int
    verdicts: int
    statuses: dict[RowStatus, int]
    usage: Usage  # whichever sitting made the calls
    notices: tuple[str, ...]

    @property
    def exit_code(self) -> int:
        return EXIT_CODES.get(self.status, 0)


@dataclass
class BatchProgress(Progress):
    statuses: Counter[RowStatus] = field(default_factory=Counter)
    verdicts: int = 0
    last: Line | None = None  # the row that has just ended

    def summary(self) -> Summary:
        status: Literal["complete", "degraded"] | Stop = "complete"
        reason = None
        if self.stop:
            status, reason = self.stop
        elif missing := self.rows - self.verdicts:
            status = "incomplete" if self.verdicts else "failed"
            reason = f"{missing:,} of {self.rows:,} rows got no verdict."
        elif degraded := self.statuses["degraded"]:
            status = "degraded"
            reason = f"{degraded:,} of {self.rows:,} rows had another panel than the one asked for."
        return Summary(
            status=status,
            status_reason=reason,
            rows=self.rows,
            verdicts=self.verdicts,
            statuses=dict(self.statuses),
            usage=self.budget.usage,
            notices=tuple(self.notices),
        )


async def batch(
    path: str | Path,
    options: Options | None = None,
    *,
    on_row: Callable[[Line], None],
    columns: Mapping[str, str] | None = None,
    limit: int | None = None,
    name: str = "default",
    jobs: int | None = None,
    concurrency: Limit = None,
    rate: Limit = None,
    queue: str | None = None,
    config: Path | None = None,
    on_progress: Callable[[BatchProgress], None] | None = None,
    on_event: Listener | None = None,
) -> Summary:
    """Put each row of a file to the panel, here or on the workers of a `queue`.

    `on_row` gets one line for each row, in the file's order, even if this stops early or is
    cancelled. `options.max_cost` and `options.deadline` bound the whole batch. `on_progress` is
    called before the first row and as each one ends.
    """
    check_counts(jobs, limit)
    options = options or Options()
    bounds_of(options)
    progress = BatchProgress(SharedBudget(options.max_cost))
    report = on_progress or (lambda progress: None)
    engine, order = Engine(config), _Order(progress, on_row)

    def end(item: Item, result: Result | str) -> None:
        order.add(line_of(item, result))
        report(progress)

    place = _venue(engine, options, progress.budget, concurrency, rate, queue)
    async with engine, place as venue:
        with closing(order), closing(Runner(engine, venue, progress, end, on_event)) as runner:
            items = read_items(Path(path), columns or {}, limit, progress.note)
            await _enrol(runner, items, name, path)
            report(progress)
            try:
                await runner.run(jobs, options.deadline)
            finally:
                for item, result in runner.left() if progress.stop else ():
                    order.add(line_of(item, result))
    return progress.summary()


async def rehearse(
    path: str | Path,
    options: Options,
    *,
    columns: Mapping[str, str],
    limit: int | None,
    name: str,
    concurrency: Limit,
    rate: Limit,
    config: Path | None,
    on_row: Callable[[Line], None],
) -> tuple[BatchProgress, Plan]:
    """Read the file and call nothing. The plan covers the rows that are still to be asked."""
    progress = BatchProgress(SharedBudget(options.max_cost))
    waiting = characters = 0
    async with Engine(config) as engine:
        here = await Here.open(engine, options, progress.budget, concurrency, rate)
        with closing(Runner(engine, here, progress, lambda *_: None, None)) as runner:
            await _enrol(runner, read_items(Path(path), columns, limit, progress.note), name, path)
            for item, result in runner.left():
                line = line_of(item, result)
                progress.statuses[line.status] += 1
                on_row(line)
                if line.status != "invalid" and not line.has_verdict:
                    waiting += 1
                    characters += len(item.question + item.context + (item.challenge or ""))
    one = here.plan(characters // max(1, waiting))
    figures = one.model_dump(
        include={"least_calls", "most_calls", "least_cost_usd", "most_cost_usd"}
    )
    return progress, one.model_copy(update={k: v and v * waiting for k, v in figures.items()})


async def _enrol(runner: Runner, items: Iterator[Item], name: str, path: str | Path) -> None:
    if not await runner.enrol(items, name):
        faults = (f"has no row that can be asked. {why}" for _, why in runner.left())
        raise UsageError(f"{path} {next(faults, 'holds no questions.')}")


@asynccontextmanager
async def _venue(
    engine: Engine,
    options: Options,
    budget: Budget,
    concurrency: Limit,
    rate: Limit,
    queue: str | None,
) -> AsyncIterator[Venue]:
    if queue is None:
        yield await Here.open(engine, options, budget, concurrency, rate)
        return
    if concurrency or rate:
        raise UsageError("With --queue, each worker sets its own limits on concurrency and rate.")
    from advpanel.queue import Remote, check_options

    check_options(options)
    async with Remote(queue) as remote:
        yield Away(engine, options, budget, remote)


class _Order:
    """Lines that end ahead of their turn wait on disk, so a slow row holds no other up."""

    def __init__(self, progress: BatchProgress, on_row: Callable[[Line], None]) -> None:
        self._progress, self._on_row = progress, on_row
        self._early, self._next = Spool[Line](), 1

    def add(self, line: Line) -> None:
        self._progress.statuses[line.status] += 1
        self._progress.verdicts += line.has_verdict
        self._progress.last = line
        self._early.put(line.row, line)
        while due := self._early.get(self._next):
            self._early.remove(due.row)
            self._next += 1
            self._on_row(due)

    def close(self) -> None:
        self._early.close()
