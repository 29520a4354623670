"""The lesson of a question: which answers were right, which wrong, and which attacks showed it.

Only blind answers count. What a seat says after the debate leans on what it was shown.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from advpanel.evidence.quotes import is_quoted
from advpanel.protocol.answers import is_value
from advpanel.protocol.outside import read_outside
from advpanel.protocol.request import Request
from advpanel.result import AuditEntry, Check, Claim, Result
from advpanel.training.grading import FirmLevel, Unusable, Verdict, verdict_of
from advpanel.training.lesson import (
    Critique,
    Graded,
    Lesson,
    is_stock,
    model_name,
    model_of,
    paragraphs,
    prompt_of,
    shown_check,
    speaks_of_panel,
)

_RAN = {"direct", "recomputation"}


@dataclass(frozen=True)
class _Given:
    label: str
    answer: str
    position: str
    claims: tuple[Claim, ...] = ()


def question_lesson(request: Request, result: Result, level: FirmLevel) -> Lesson:
    verdict = verdict_of(result, level)
    if request.follows:
        raise Unusable("a follow-up does not stand alone")
    run, brief = _Run(request, result, verdict), request.brief
    answers = list(filter(None, map(run.graded, run.given())))
    if verdict.direct and not any(answer.right for answer in answers):
        answers.append(Graded(True, run.stated(verdict.answer), None, "check", "check"))
    critiques = [each for given in run.given() for each in run.critiques_of(given)]
    return Lesson(brief.question, prompt_of(brief, brief.files), verdict, answers, critiques)


@dataclass(frozen=True)
class _Run:
    request: Request
    result: Result
    verdict: Verdict

    def given(self) -> Iterator[_Given]:
        for each in self.result.positions:
            if each.blind_answer is not None:
                yield _Given(each.seat, each.blind_answer, each.blind_position, each.claims)
        if self.result.challenge and self.request.challenge:
            position, answer = read_outside(self.request.challenge)
            if answer is not None:
                yield _Given(self.result.challenge.label, answer, position)

    def stated(self, answer: str) -> str:
        return f"Answer: {self.verdict.spelled(answer)}"

    def graded(self, given: _Given) -> Graded | None:
        right = self._is_right(given)
        if not right and not self._is_wrong(given):
            return None
        text = self.stated(given.answer)
        reasoning = None if right and self._is_dented(given) else self._reasoning(given)
        seat = next((seat for seat in self.result.panel.seats if seat.label == given.label), None)
        if seat is None:
            return Graded(right, text, reasoning, "outside", "outside")
        recorded = seat.role == "recorded"
        return Graded(
            right, text, reasoning, "recorded" if recorded else "panelist", model_name(seat)
        )

    def critiques_of(self, given: _Given) -> Iterator[Critique]:
        if not self._is_wrong(given):
            return
        for attack, check in self._borne_out(given):
            reason = re.sub(rf"\b([Aa])nswer {given.label}\b", _this_answer, attack.reason)
            quoted = [claim.text for claim in given.claims if is_quoted(attack.quote, claim.text)]
            account = dict.fromkeys([self._reasoning(given), *quoted])
            attacked = paragraphs(*account, self.stated(given.answer))
            in_sight = is_quoted(attack.quote, attacked) or is_quoted(given.answer, attack.quote)
            if in_sight and reason and not self._leaks(paragraphs(attacked, reason, check.code)):
                text = paragraphs(reason, shown_check(check))
                yield Critique(attacked, text, model_of(attack.critic, self.result), check.evidence)

    def _is_right(self, given: _Given) -> bool:
        if not self.verdict.agrees(given.answer):
            return False
        kept = any(p.seat == given.label and p.change == "kept" for p in self.result.positions)
        return self.verdict.direct or kept or self._fate(given) == "upheld"

    def _is_wrong(self, given: _Given) -> bool:
        if not self.verdict.differs(given.answer):
            return False
        if self.verdict.direct or any(self._borne_out(given)):
            return True
        # Being outvoted counts only at high. Other words may still mean the same thing.
        sure = is_value(given.answer) or self._fate(given) == "refuted"
        return self.result.confidence.level == "high" and sure and self._fate(given) != "upheld"

    def _is_dented(self, given: _Given) -> bool:
        """A right answer can rest on a wrong step."""
        return any(claim.state == "refuted" for claim in given.claims) or any(
            attack.target == given.label and attack.state in ("accepted", "contested")
            for attack in self.result.audit
        )

    def _borne_out(self, given: _Given) -> Iterator[tuple[AuditEntry, Check]]:
        """The attacks on an answer whose own check showed what the critic said that it would."""
        checks = {check.id: check for check in self.result.checks}
        for attack in self.result.audit:
            check = checks.get(attack.check or "")
            won = (attack.target, attack.state, attack.claimed) == (
                given.label,
                "accepted",
                "refuted",
            )
            if not (won and check and {check.evidence, attack.evidence} <= _RAN):
                continue
            named = check.expect is None and check.answer and is_quoted(check.answer, attack.reason)
            if check.as_predicted or named:
                yield attack, check

    def _fate(self, given: _Given) -> str | None:
        challenge = self.result.challenge
        return challenge.state if challenge and challenge.label == given.label else None

    def _reasoning(self, given: _Given) -> str | None:
        text = given.position
        bare = text.strip() in ("", given.answer)
        return None if bare or is_stock(text, self.result) or self._leaks(text) else text

    def _leaks(self, text: str) -> bool:
        return speaks_of_panel(text, self.result, self.request.brief)


def _this_answer(found: re.Match[str]) -> str:
    return "This answer" if found[1].isupper() else "this answer"
