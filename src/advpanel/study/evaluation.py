"""Putting questions with known answers to the panel."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from advpanel.engine import Engine
from advpanel.events import Listener
from advpanel.options import Options
from advpanel.protocol.budget import SharedBudget
from advpanel.protocol.preparation import bounds_of
from advpanel.result import Result
from advpanel.study.cases import Case, read_cases
from advpanel.study.items import Item
from advpanel.study.outcome import Outcome, judge
from advpanel.study.pace import Limit
from advpanel.study.runner import Progress, Runner, check_counts
from advpanel.study.scoring import Evaluation, score
from advpanel.study.venues import Here


@dataclass
class EvalProgress(Progress):
    outcomes: list[Outcome] = field(default_factory=list)  # in the order that they finished

    def evaluation(self) -> Evaluation:
        return score(
            sorted(self.outcomes, key=lambda outcome: outcome.row),
            asked=self.rows,
            usage=self.budget.usage,
            notices=list(self.notices),
            stop=self.stop,
        )


async def evaluate(
    path: str | Path,
    options: Options | None = None,
    *,
    replay: Sequence[str] = (),
    limit: int | None = None,
    name: str = "default",
    jobs: int | None = None,
    concurrency: Limit = None,
    rate: Limit = None,
    config: Path | None = None,
    on_progress: Callable[[EvalProgress], None] | None = None,
    on_event: Listener | None = None,
) -> Evaluation:
    """Put a file's questions to the panel, and score it against its members and their vote.

    `options.max_cost` and `options.deadline` bound the whole evaluation. `on_progress` is called
    before the first row and after each one.
    """
    check_counts(jobs, limit)
    options = options or Options()
    bounds_of(options)
    cases = read_cases(Path(path), replay, limit)
    options = replace(options, recorded=cases[0].recorded)
    progress = EvalProgress(SharedBudget(options.max_cost))
    report = on_progress or (lambda progress: None)

    def mark(case: Item, result: Result | str) -> None:
        assert isinstance(case, Case)
        progress.outcomes.append(judge(case, result))
        report(progress)

    async with Engine(config=config) as engine:
        venue = await Here.open(engine, options, progress.budget, concurrency, rate)
        with closing(Runner(engine, venue, progress, mark, on_event, rebuilds=True)) as runner:
            await runner.enrol(cases, name)
            report(progress)
            await runner.run(jobs, options.deadline)
    return progress.evaluation()
