"""The figures of an evaluation, computed from its outcomes. Intervals are at 95%."""

from collections.abc import Sequence
from itertools import combinations
from math import sqrt
from typing import Literal, get_args

from advpanel.protocol.answers import same_answer
from advpanel.record import Record
from advpanel.result import FORMAT_VERSION, Level
from advpanel.seats.base import Usage
from advpanel.study.outcome import Outcome
from advpanel.study.runner import EXIT_CODES, Stop

Z = 1.96
Interval = tuple[float, float]


class Tally(Record):
    count: int
    wrong: int
    interval: Interval  # of the error rate


class Comparison(Record):
    """The panel against a baseline on the same rows. Tied votes make the counts fractional."""

    difference: float
    interval: Interval
    fixed: float
    broken: float


class Pair(Record):
    members: tuple[str, str]
    wrong_together: int
    same_wrong_answer: int
    if_independent: float  # the rows that both would get wrong if their errors were unrelated


class Unanimous(Record):
    count: int
    wrong: int  # the blind answer
    high: int


class Point(Record):
    """What one gets by trusting only the verdicts at this level or above."""

    level: Level
    coverage: float
    error: float


class Evaluation(Record):
    format_version: int = FORMAT_VERSION
    status: Literal["complete", "degraded"] | Stop
    status_reason: str | None
    partial: bool
    rows: int  # scored, failed ones included
    rows_asked: int
    rows_failed: int
    rows_degraded: int
    accuracy: dict[str, float | None]  # panel, vote and best_member; None with no rows
    intervals: dict[str, Interval]
    best_member: str | None
    members: dict[str, float]
    against: dict[str, Comparison]  # vote and best_member
    levels: dict[str, Tally]  # a row with no verdict is under "none"
    unanimous: Unanimous
    pairs: tuple[Pair, ...]
    coverage: tuple[Point, ...]
    usage: Usage  # unfinished rows included
    notices: tuple[str, ...]
    outcomes: tuple[Outcome, ...]

    @property
    def exit_code(self) -> int:
        return EXIT_CODES.get(self.status, 0)


def score(
    outcomes: Sequence[Outcome],
    *,
    asked: int,
    usage: Usage,
    notices: Sequence[str],
    stop: tuple[Stop, str] | None,
) -> Evaluation:
    rows = len(outcomes)
    names = list(dict.fromkeys(name for outcome in outcomes for name in outcome.members))
    marks = {name: [_mark(outcome, name) for outcome in outcomes] for name in names}
    best = max(names, key=lambda name: sum(marks[name]), default=None)
    panel = [float(outcome.right) for outcome in outcomes]
    baselines = {
        "vote": [outcome.vote for outcome in outcomes],
        "best_member": marks[best] if best else [0.0] * rows,
    }
    scores = {"panel": panel} | baselines
    failed = sum(outcome.failed for outcome in outcomes)
    degraded = sum(outcome.status == "degraded" for outcome in outcomes)
    status, reason = stop or _finished(outcomes, failed, degraded)
    return Evaluation(
        status=status,
        status_reason=reason,
        partial=rows < asked,
        rows=rows,
        rows_asked=asked,
        rows_failed=failed,
        rows_degraded=degraded,
        accuracy={name: sum(each) / rows if rows else None for name, each in scores.items()},
        intervals={name: wilson(sum(each), rows) for name, each in scores.items()},
        best_member=best,
        members={name: sum(each) / rows for name, each in marks.items()},
        against={name: _compare(panel, each) for name, each in baselines.items()},
        levels=_levels(outcomes),
        unanimous=_unanimous(outcomes),
        pairs=tuple(_pair(outcomes, *pair) for pair in combinations(names, 2)),
        coverage=_coverage(outcomes),
        usage=usage,
        notices=tuple(notices),
        outcomes=tuple(outcomes),
    )


def wilson(hits: float, count: int) -> Interval:
    if count == 0:
        return 0, 1
    centre = (hits + Z**2 / 2) / (count + Z**2)
    margin = Z * sqrt(hits * (count - hits) / count + Z**2 / 4) / (count + Z**2)
    return max(0, centre - margin), min(1, centre + margin)


def _finished(
    outcomes: Sequence[Outcome], failed: int, degraded: int
) -> tuple[Literal["complete", "degraded", "failed"], str | None]:
    troubled = [o for o in outcomes if o.failed] or [o for o in outcomes if o.status == "degraded"]
    if not troubled:
        return "complete", None
    counts = [f"{failed} got no verdict, which counts as wrong"] if failed else []
    counts += [f"{degraded} had another panel than the one asked for"] if degraded else []
    reason = (
        f"Of the rows, {', and '.join(counts)}. Row {troubled[0].row}: {troubled[0].status_reason}"
    )
    return "failed" if failed == len(outcomes) else "degraded", reason


def _mark(outcome: Outcome, name: str) -> float:
    return float(name in outcome.members and outcome.members[name].right)


def _compare(panel: Sequence[float], baseline: Sequence[float]) -> Comparison:
    """Agresti and Min's paired interval, which keeps its width when no row differs.

    It adds half a row to each of the four cells: both right, both wrong, fixed and broken.
    """
    gains = [ours - theirs for ours, theirs in zip(panel, baseline, strict=True)]
    count = len(gains) + 2
    centre = sum(gains) / count
    margin = Z * sqrt(((sum(gain**2 for gain in gains) + 1) / count - centre**2) / count)
    return Comparison(
        difference=sum(gains) / max(1, len(gains)),
        interval=(max(-1, centre - margin), min(1, centre + margin)),
        fixed=sum(gain for gain in gains if gain > 0),
        broken=sum(-gain for gain in gains if gain < 0),
    )


def _levels(outcomes: Sequence[Outcome]) -> dict[str, Tally]:
    tallies = {}
    for level in (*get_args(Level), None):
        wrong = [not outcome.right for outcome in outcomes if outcome.level == level]
        if level or wrong:
            interval = wilson(sum(wrong), len(wrong))
            tallies[level or "none"] = Tally(count=len(wrong), wrong=sum(wrong), interval=interval)
    return tallies


def _unanimous(outcomes: Sequence[Outcome]) -> Unanimous:
    rows = [outcome for outcome in outcomes if outcome.unanimous]
    return Unanimous(
        count=len(rows),
        wrong=sum(outcome.vote == 0 for outcome in rows),
        high=sum(outcome.level == "high" for outcome in rows),
    )


def _pair(outcomes: Sequence[Outcome], first: str, second: str) -> Pair:
    shared = [
        (outcome.members[first], outcome.members[second])
        for outcome in outcomes
        if first in outcome.members and second in outcome.members
    ]
    both = [(a.answer, b.answer) for a, b in shared if not a.right and not b.right]
    errors = sum(not a.right for a, _ in shared) * sum(not b.right for _, b in shared)
    return Pair(
        members=(first, second),
        wrong_together=len(both),
        same_wrong_answer=sum(same_answer(a, b) for a, b in both if a and b),
        if_independent=errors / max(1, len(shared)),
    )


def _coverage(outcomes: Sequence[Outcome]) -> tuple[Point, ...]:
    points, count, wrong = [], 0, 0
    tallies = _levels(outcomes)
    for level in get_args(Level):
        if tallies[level].count:
            count, wrong = count + tallies[level].count, wrong + tallies[level].wrong
            points.append(Point(level=level, coverage=count / len(outcomes), error=wrong / count))
    return tuple(points)
