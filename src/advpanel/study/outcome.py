"""What became of one question: the panel's answer, each member's, and their vote."""

from collections.abc import Sequence
from statistics import fmean

from advpanel.protocol.answers import same_answer
from advpanel.protocol.outside import read_outside
from advpanel.record import Record
from advpanel.result import Level, Result, Status
from advpanel.seats.base import Usage
from advpanel.study.cases import Case
from advpanel.study.health import reason_of


class Member(Record):
    answer: str | None
    right: bool


class Outcome(Record):
    row: int
    id: str
    run: str | None  # None where the engine refused the question
    status: Status
    status_reason: str | None
    expected: str
    answer: str | None
    level: Level | None
    right: bool
    vote: float  # the chance that the plurality is right, with ties broken at random
    unanimous: bool
    members: dict[str, Member]  # blind answers
    usage: Usage

    @property
    def failed(self) -> bool:
        return self.status in ("failed", "single")


def judge(case: Case, result: Result | str) -> Outcome:
    """Mark a run, or the engine's reason for refusing one, against the known answer."""
    run = result if isinstance(result, Result) else None
    blind = {reply.model: read_outside(reply.text)[1] for reply in case.recorded}
    if run:
        blind |= _live_answers(run, taken=list(blind))
    members = {name: _mark(answer, case) for name, answer in blind.items()}
    groups = _groups(list(members.values()))
    size = max(map(len, groups), default=0)
    leaders = [fmean(member.right for member in group) for group in groups if len(group) == size]
    verdict = run if run and run.exit_code == 0 else None
    return Outcome(
        row=case.number,
        id=str(case.id),
        run=run.id if run else None,
        status=run.status if run else "failed",
        status_reason=reason_of(run) if run else str(result),
        expected=case.expected,
        answer=run.answer if run else None,
        level=verdict.confidence.level if verdict else None,
        right=verdict is not None and _mark(verdict.answer, case).right,
        vote=fmean(leaders) if leaders else 0,
        unanimous=size == len(members) > 1,
        members=members,
        usage=run.usage if run else Usage(),
    )


def _live_answers(result: Result, taken: list[str]) -> dict[str, str | None]:
    """Blind answers, under names that stay the same from row to row."""
    blind = {position.seat: position.blind_answer for position in result.positions}
    answers = {}
    for seat in result.panel.seats:
        if seat.role == "panelist" and seat.state != "unused":
            name = f"{seat.requested} ({seat.method})" if seat.method else seat.requested
            taken = [*taken, name]
            repeat = f" #{taken.count(name)}" if taken.count(name) > 1 else ""
            answers[name + repeat] = blind.get(seat.label)
    return answers


def _mark(answer: str | None, case: Case) -> Member:
    return Member(answer=answer, right=answer is not None and same_answer(answer, case.expected))


def _groups(members: Sequence[Member]) -> list[list[Member]]:
    groups: list[list[Member]] = []
    for member in members:
        if member.answer is None:
            continue
        for group in groups:
            if all(same_answer(member.answer, other.answer or "") for other in group):
                group.append(member)
                break
        else:
            groups.append([member])
    return groups
