"""A small model's turns: the same rounds and replies, put together from constrained steps.

Such a model cannot judge a claim, but it can write a faithful check. So what its check printed
decides the outcome of its attack, and an attack by argument alone never claims more than doubt.
"""

import ast
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from advpanel.evidence.checks import Outcome, Proposal
from advpanel.evidence.subject import Subject
from advpanel.language import tr
from advpanel.protocol import replies
from advpanel.protocol.answers import same_answer
from advpanel.protocol.gate import Rejected, admit_text, loops
from advpanel.protocol.ledger import Answer, Attack
from advpanel.protocol.prompts import small_step
from advpanel.protocol.request import Request
from advpanel.protocol.speaker import SeatLost, Speaker
from advpanel.protocol.voice import Broken
from advpanel.seats.base import Prompt, Reply

_METHODS = {
    "first principles": "Reason from what is needed.",
    "re-execution": "Imagine trying it, and go by what would happen.",
    "counter-evidence": "Rule out the answer that has the most against it.",
    "base rates": "Go by how such cases usually turn out.",
}
_VARIED = 0.7

_Tried = tuple[replies.Check, Outcome]


@dataclass
class SmallSteps:
    speaker: Speaker
    request: Request
    subject: Subject
    run_check: Callable[[Proposal], Awaitable[Outcome]]
    kind: str | None = None
    tried: _Tried | None = None

    @property
    def heat(self) -> float:
        """The first seat of a model gives its likeliest reply, and the others draw another."""
        return 0 if self.speaker.seat.method in (None, "first principles") else _VARIED

    async def answer(self) -> replies.Answer:
        method = self.speaker.seat.method
        if await self._kind() == "discussion":
            return await self._advise(_METHODS.get(method or "", ""))
        if method == "re-execution" and (tried := await self._check()):
            check, outcome = tried
            value = _value(outcome)
            claim = replies.Claim(
                text=tr("Running the check gives {value}", value=value), kind="fact", check=check
            )
            return replies.Answer(position=claim.text, answer=value, claims=[claim])
        hint = _METHODS[method or ""] if self.heat else ""
        text = await self._step("reason", temperature=self.heat, method=hint)
        reasoning, _, value = text.rpartition("\nAnswer: ")
        claims = [replies.Claim(text=line) for line in dict.fromkeys(reasoning.splitlines()[-2:])]
        return replies.Answer(position=reasoning, answer=value, claims=claims)

    async def critique(
        self, answers: Sequence[Answer], vet: Callable[[replies.Critique], None]
    ) -> replies.Critique:
        # The same model would write the same program again, which is no second opinion.
        written = self.kind == "number" and any(
            seat.spec == self.speaker.spec and seat.method == "re-execution"
            for seat in self.speaker.ledger.seats.values()
        )
        tried = self.tried or (None if written else await self._check())
        short = [answer for answer in answers if answer.answer is not None]
        if tried and short:
            return replies.Critique(attacks=[_by_check(answer, *tried) for answer in short])
        distinct = {answer.answer or answer.position: answer for answer in answers}
        # Its arguments decide nothing, so it makes one, and one against an outside answer.
        first, *rest = distinct.values()
        chosen = [first, *(answer for answer in rest if answer is self.speaker.ledger.challenge)]
        return replies.Critique(attacks=[await self._argue(answer) for answer in chosen])

    async def respond(
        self, attacks: Sequence[Attack], vet: Callable[[replies.Final], None]
    ) -> replies.Final:
        ledger = self.speaker.ledger
        blind, attack = ledger.answers[self.speaker.seat.label], attacks[0]
        kept = replies.Final(position=blind.position, answer=blind.answer)
        if ledger.truth and blind.answer is not None:
            result = ledger.truth.text
            choices = "|".join(map(literally, (result, blind.answer)))
            chosen = await self._step("reconsider", choices, answer=blind.answer, result=result)
            if chosen != result.strip():
                return kept
            reason = tr("Running the code gave {value}", value=result)
            conceded = [
                replies.Response(attack=each.id, stance="concede", reason=reason)
                for each in attacks
            ]
            return replies.Final(position=reason, answer=result, responses=conceded)
        text = await self._step("reply", answer=_summary(blind), objection=attack.reason)
        stance, _, reason = text.partition(": ")
        response = {"attack": attack.id, "stance": stance, "reason": reason}
        return kept.model_copy(update={"responses": [replies.Response.model_validate(response)]})

    async def repair(self, broken: Broken) -> list[replies.Check | None]:
        """Its one repair is a step of `_check`, which hands on only a check that worked."""
        return []

    async def _kind(self) -> str:
        subject = self.subject
        if self.kind is None:
            runnable = (subject.names or subject.mentions) and subject.wants_result
            self.kind = "code" if runnable else await self._step("kind", asking=_asking(subject))
        return self.kind

    async def _advise(self, method: str) -> replies.Answer:
        position = await self._step("position", temperature=self.heat, method=method)
        falsifier = await self._step("falsifier", position=position)
        claim = replies.Claim(text=position, falsifier=falsifier)
        return replies.Answer(position=position, claims=[claim])

    async def _argue(self, answer: Answer) -> replies.Attack:
        reason = await self._step("attack", key=answer.label, answer=_summary(answer))
        return replies.Attack(
            target=answer.label, quote=_headline(answer), kind="weak evidence", reason=reason
        )

    async def _check(self) -> _Tried | None:
        if not self.request.checks or await self._kind() not in ("code", "number"):
            return None
        # A critic's own program is only an opinion, and is not worth a second wait.
        once = self.kind == "number" and self.speaker.round != "answer"
        for repairing in (False,) if once else (False, True):
            try:
                check = await self._write_check(repairing=repairing)
            except SeatLost:
                return None
            outcome = await self.run_check(Proposal(check.language, check.code))
            if outcome.result or (outcome.opinion and (self.kind == "number" or repairing)):
                self.tried = check, outcome
            if self.tried or outcome.evidence == "not_run":
                break
        return self.tried

    async def _write_check(self, *, repairing: bool) -> replies.Check:
        subject, key = self.subject, "again" if repairing else ""
        if self.kind == "number":
            temperature = _VARIED if repairing else 0
            code = await self._step("program", key=key, tries=1, temperature=temperature)
        elif subject.prints and not subject.mentions:
            scripts = "|".join(literally(name) for name in subject.files if name.endswith(".py"))
            pattern = f"python ({scripts})"
            command = await self._step("run", pattern, key=key, tries=1, path=subject.path)
            return replies.Check(language="shell", code=command)
        else:
            call = ast.unparse(subject.asked) if repairing and subject.asked else None
            code = await self._step("call", key=key, tries=1, call=call)
        return replies.Check(code=code)

    async def _step(
        self,
        name: str,
        pattern: str | None = None,
        *,
        key: str = "",
        tries: int = 2,
        temperature: float = 0,
        **values: object,
    ) -> str:
        brief = self.request.brief
        question = "" if self.request.review else brief.question
        material = "\n\n".join(filter(None, [*brief.files.values(), brief.context, question]))
        prompt = small_step(name, brief=brief, material=material, **values)
        prompt = replace(prompt, pattern=pattern or prompt.pattern, temperature=temperature)
        return await self.speaker.ask(f"{name}{key}", prompt, _admit, tries=tries)


def _admit(reply: Reply, prompt: Prompt) -> str:
    text = admit_text(reply, prompt)
    if loops(text):
        raise Rejected(tr("it repeated itself in a loop"))
    return text


def _by_check(answer: Answer, check: replies.Check, outcome: Outcome) -> replies.Attack:
    stated, value = answer.answer or "", _value(outcome)
    holds = outcome.result.matches(stated) if outcome.result else same_answer(stated, value)
    return replies.Attack(
        target=answer.label,
        quote=_headline(answer),
        kind="factual error",
        reason=tr("Running the check gives {value}", value=value),
        outcome="held" if holds else "refuted" if outcome.result else "doubted",
        check=check,
    )


def _asking(subject: Subject) -> str:
    """The sentence that asks. A long lead-in makes a small model take anything for a discussion."""
    sentences = re.split(r"(?<=[.?!])\s+|(?<=[。？])", subject.prose.strip())
    questions = [sentence for sentence in sentences if sentence.endswith(("?", "？"))]
    return (questions or list(filter(None, sentences)) or [""])[-1][-300:]


def _value(outcome: Outcome) -> str:
    return outcome.result.text if outcome.result else outcome.opinion or ""


def _headline(answer: Answer) -> str:
    return answer.position[:400].rsplit(". ", 1)[0] if answer.answer is None else answer.headline


def _summary(answer: Answer) -> str:
    return "\n".join(filter(None, [answer.position[-400:], answer.headline]))


def literally(text: str) -> str:
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)
