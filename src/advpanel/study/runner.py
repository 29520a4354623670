"""Running an evaluation. The engine's journal is its only memory, so resuming is running again."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from advpanel.engine import Engine
from advpanel.errors import UsageError
from advpanel.events import Listener
from advpanel.options import Options
from advpanel.protocol.preparation import bounds
from advpanel.result import Result
from advpanel.seats.base import Usage
from advpanel.study.cases import Case, read_cases
from advpanel.study.outcome import Outcome, judge
from advpanel.study.scoring import Evaluation, Stop, score
from advpanel.tasks import together

# One failure may be the question's. This many in a row will not pass by going on.
MOST_FAILURES = 3
UNPRICED = "--max-cost leaves out calls of unknown price. Only --limit bounds their total."


@dataclass
class Progress:
    """An evaluation under way."""

    asked: int
    outcomes: list[Outcome] = field(default_factory=list)  # in the order that they finished
    usage: dict[int, Usage] = field(default_factory=dict)  # by row, unfinished ones included
    notices: dict[str, None] = field(default_factory=dict)

    def evaluation(self, stop: tuple[Stop, str] | None) -> Evaluation:
        return score(
            sorted(self.outcomes, key=lambda outcome: outcome.row),
            asked=self.asked,
            usage=sum(self.usage.values(), Usage()),
            notices=list(self.notices),
            stop=stop,
        )


async def evaluate(
    path: str | Path,
    options: Options | None = None,
    *,
    replay: Sequence[str] = (),
    limit: int | None = None,
    name: str = "default",
    jobs: int = 1,
    config: Path | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    on_event: Listener | None = None,
) -> Evaluation:
    """Put a file's questions to the panel, and score it against its members and their vote.

    `options.max_cost` bounds the whole evaluation. `on_progress` is called before the first row
    and after each one.
    """
    if jobs < 1 or (limit is not None and limit < 1):
        raise UsageError("The jobs and the limit must be at least 1.")
    options = options or Options()
    bounds(options.timeout, options.deadline, options.max_cost)  # rows see only their shares
    cases = read_cases(Path(path), replay, limit)
    async with Engine(config=config) as engine:
        study = _Study(engine, options, name, Progress(len(cases)), on_progress, on_event)
        return await study.run(cases, jobs)


@dataclass
class _Study:
    engine: Engine
    options: Options
    name: str
    progress: Progress
    on_progress: Callable[[Progress], None] | None
    on_event: Listener | None
    stop: tuple[Stop, str] | None = None
    # What each row has cost or, while it runs, may cost.
    committed: dict[int, float] = field(default_factory=dict)
    running: int = 0
    streaks: Counter[str] = field(default_factory=Counter)

    async def run(self, cases: Sequence[Case], jobs: int) -> Evaluation:
        self._report()
        await self._pass(cases, min(jobs, len(cases)))
        if jobs > 1 and self.stop and self.stop[0] == "incomplete":
            # A row ran out of its share of the budget. One at a time, each has all that is left.
            self.stop = None
            done = {outcome.row for outcome in self.progress.outcomes}
            await self._pass([case for case in cases if case.number not in done], 1)
        return self.progress.evaluation(self.stop)

    async def _pass(self, cases: Sequence[Case], jobs: int) -> None:
        waiting = iter(cases)
        await together([self._work(waiting, jobs) for _ in range(jobs)])

    async def _work(self, waiting: Iterator[Case], jobs: int) -> None:
        while self.stop is None and (case := next(waiting, None)):
            result = await self._ask(case, jobs)
            if isinstance(result, Result) and result.status == "incomplete":
                self.stop = self.stop or ("incomplete", self._unfinished(case, result))
                return
            outcome = judge(case, result)
            self.progress.outcomes.append(outcome)
            self._watch(outcome, result)
            self._report()
            await asyncio.sleep(0)  # a rebuilt row never waits, and Ctrl-C needs a turn

    async def _ask(self, case: Case, jobs: int) -> Result | str:
        self.committed[case.number] = 0
        left = max(0, self.options.max_cost - sum(self.committed.values()))
        share = self.committed[case.number] = left / (jobs - self.running)
        options = replace(self.options, recorded=case.recorded, max_cost=share)
        self.running += 1
        try:
            result = await self.engine.ask(
                case.question, options, on_event=self.on_event, study=f"{self.name}/{case.number}"
            )
        except UsageError as error:
            if case.number == 1:  # most likely the options, which every row shares
                raise
            self.committed[case.number] = 0
            return str(error)
        finally:
            self.running -= 1
        self.committed[case.number] = _known_cost(result)
        self.progress.usage[case.number] = result.usage
        self.progress.notices |= dict.fromkeys(result.notices)
        if result.usage.cost_usd is None:
            self.progress.notices[UNPRICED] = None
        return result

    def _unfinished(self, case: Case, result: Result) -> str:
        reason = result.status_reason or ""
        if "--max-cost" in reason:  # the engine names the row's share, which nobody typed
            reason = f"The next call could pass --max-cost {self.options.max_cost:g}."
        return f"Row {case.number} was not finished. {reason}"

    def _watch(self, outcome: Outcome, result: Result | str) -> None:
        """Stop when row after row fails, or the same seat never gets a word out."""
        seats = result.panel.seats if isinstance(result, Result) else ()
        troubles = {
            f"{seat.requested} failed": seat.error
            for seat in seats
            if seat.role != "recorded" and seat.error and not seat.usage.output_tokens
        }
        if outcome.failed:
            troubles["The panel gave no verdict"] = outcome.status_reason or outcome.status
        self.streaks = Counter({trouble: self.streaks[trouble] + 1 for trouble in troubles})
        for trouble, streak in self.streaks.most_common(1):
            if streak >= MOST_FAILURES:
                self.stop = ("failed", f"{trouble} on {streak} rows running: {troubles[trouble]}")

    def _report(self) -> None:
        if self.on_progress:
            self.on_progress(self.progress)


def _known_cost(result: Result) -> float:
    """One seat with no price must not hide what the others spent."""
    return result.usage.cost_usd or sum(seat.usage.cost_usd or 0 for seat in result.panel.seats)
