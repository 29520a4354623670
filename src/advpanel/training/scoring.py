"""Scoring completions. The panel sees only their short answers, so their prose cannot sway it."""

import asyncio
import json
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from advpanel.errors import StillRunningError, UsageError
from advpanel.events import Event, Notice
from advpanel.evidence.quotes import is_quoted
from advpanel.protocol.answers import is_value
from advpanel.protocol.extract import without_reasoning
from advpanel.protocol.outside import HEDGE, MOST_WORDS, read_outside
from advpanel.result import Result
from advpanel.study.items import Item
from advpanel.study.venues import Here
from advpanel.tasks import together
from advpanel.training.grading import FirmLevel, Unusable, Verdict, verdict_of

_log = logging.getLogger("advpanel")

_STUDY = "reward"
_LONGEST_ANSWER = 20_000
_MOST_WARNINGS = 20


@dataclass(frozen=True)
class Asked:
    question: str
    context: str = ""


@dataclass
class Scorer:
    venue: Here
    level: FirmLevel
    turns: asyncio.Semaphore
    _checked: dict[Asked, Verdict] = field(default_factory=dict)  # no later panel can move these
    _warned: set[str] = field(default_factory=set)

    async def score(self, asked: Asked, completions: Sequence[str]) -> list[float | None]:
        """One verdict holds for all of a prompt's completions, so none gains by upsetting a run."""
        answers = [_committed(completion) for completion in completions]
        results: dict[str | None, Result | None] = {}
        if asked not in self._checked and any(text.strip() for text in completions):
            distinct: list[str | None] = [*dict.fromkeys(filter(None, answers))] or [None]
            ended = await together([self._put(asked, answer) for answer in distinct])
            results = dict(zip(distinct, ended, strict=True))
        verdict = self._checked.get(asked) or self._verdict(list(filter(None, results.values())))
        if verdict and verdict.direct:
            self._checked[asked] = verdict
        return [
            _reward(completion, answer, verdict, results.get(answer)) if completion.strip() else 0.0
            for completion, answer in zip(completions, answers, strict=True)
        ]

    def warn(self, text: str) -> None:
        if text not in self._warned and len(self._warned) < _MOST_WARNINGS:
            self._warned.add(text)
            _log.warning("advpanel: %s", text)

    def _verdict(self, results: Sequence[Result]) -> Verdict | None:
        verdicts, reasons = [], []
        for result in results:
            try:
                verdicts.append(verdict_of(result, self.level))
            except Unusable as why:
                errors = (seat.error for seat in result.panel.seats)
                details = filter(None, [result.status_reason, next(filter(None, errors), None)])
                reasons.append(" ".join([f"{why}.", *details]))
        standing = [one for one in verdicts if not any(other.disputes(one) for other in verdicts)]
        if results and not standing:
            reason = "its panels reached different answers." if verdicts else reasons[0]
            self.warn(f"A prompt goes unscored, since {reason}")
        return max(standing, key=lambda verdict: verdict.direct, default=None)

    async def _put(self, asked: Asked, answer: str | None) -> Result | None:
        challenge = answer and json.dumps({"answer": answer}, ensure_ascii=False)
        item = Item(
            number=0, id="", question=asked.question, context=asked.context, challenge=challenge
        )
        try:
            run = self.venue.run_of(item, _STUDY)
        except UsageError as error:
            self.warn(f"A prompt goes unscored. {error}")
            return None
        options = self.venue.options
        async with self.turns:
            try:
                async with asyncio.timeout(options.deadline):
                    return await self._result(run, item)
            except TimeoutError:
                self.warn(f"A panel reached its deadline of {options.deadline:g} s.")
                return None

    async def _result(self, run: str, item: Item) -> Result | None:
        engine = self.venue.engine
        while engine.status(run) not in ("complete", "degraded"):
            try:
                return await self.venue.ask(item, _STUDY, 0, self._hear)
            except StillRunningError:  # another process of the same trainer has this very run
                await asyncio.sleep(1)
        return engine.recall(run)

    def _hear(self, event: Event) -> None:
        if isinstance(event, Notice):
            self.warn(event.text)


def _committed(completion: str) -> str | None:
    answer = read_outside(completion)[1]
    return answer if answer and len(answer) <= _LONGEST_ANSWER else None


def _reward(
    completion: str, answer: str | None, verdict: Verdict | None, own: Result | None
) -> float | None:
    if verdict is None:
        return None
    if answer is not None and verdict.agrees(answer):
        return 1.0
    if _may_say(without_reasoning(completion) if answer is None else answer, verdict):
        return None
    if answer is None:
        return 0.0
    # "USA" may be "United States". Only the critics can tell.
    in_words = not (verdict.direct or is_value(verdict.answer) or is_value(answer))
    a_name = len(answer.split()) <= MOST_WORDS and not HEDGE.search(answer)
    yes_or_no = any(verdict.agrees(word) for word in ("yes", "no"))
    return None if in_words and a_name and not yes_or_no and _held(own) else 0.0


def _may_say(text: str, verdict: Verdict) -> bool:
    """Whether words that give no plain answer end on the right one, with no hedge."""
    if is_value(text) or HEDGE.search(text) or not is_quoted(verdict.answer, text):
        return False
    return all(number in verdict.answer for number in re.findall(r"\d+", text)[-1:])


def _held(result: Result | None) -> bool:
    """Whether the outside answer was attacked, and every attack on it failed."""
    if not (result and result.challenge):
        return False
    states = {attack.state for attack in result.audit if attack.target == result.challenge.label}
    return bool(states) and states <= {"held", "rejected"}
