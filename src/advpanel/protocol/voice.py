"""How a seat takes its turns. A capable model gives each round's reply in one call."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from advpanel.evidence.checks import Outcome, Proposal
from advpanel.evidence.subject import Subject
from advpanel.protocol import replies
from advpanel.protocol.extract import without_reasoning
from advpanel.protocol.gate import Shape, admit
from advpanel.protocol.ledger import Answer, Attack
from advpanel.protocol.prompts import render
from advpanel.protocol.request import Request
from advpanel.protocol.speaker import Objection, SeatLost, Speaker
from advpanel.seats.base import Message, Prompt, Reply

Broken = Sequence[tuple[Proposal, Outcome]]


class Voice(Protocol):
    """`vet` raises Objection for a reply that lacks what its round demands.

    The seat is then asked once more. A second such reply is returned, for the clerk to flag.
    """

    speaker: Speaker

    async def answer(self) -> replies.Answer:
        """Takes nothing, so nothing of another seat's can reach it."""

    async def critique(
        self, answers: Sequence[Answer], vet: Callable[[replies.Critique], None]
    ) -> replies.Critique: ...

    async def respond(
        self, attacks: Sequence[Attack], vet: Callable[[replies.Final], None]
    ) -> replies.Final: ...

    async def repair(self, broken: Broken) -> list[replies.Check | None]: ...


@dataclass
class Conversation:
    """Only admitted replies are kept, and nothing kept is ever changed, so providers cache it."""

    speaker: Speaker
    request: Request
    subject: Subject
    messages: list[Message] = field(default_factory=list)

    async def answer(self) -> replies.Answer:
        return await self._say("answer", replies.Answer, method=self.speaker.seat.method)

    async def critique(
        self, answers: Sequence[Answer], vet: Callable[[replies.Critique], None]
    ) -> replies.Critique:
        seat, quick = self.speaker.seat, self.request.quick
        return await self._say(
            "critique",
            replies.QuickCritique if quick else replies.Critique,
            vet,
            answers=answers,
            own_checks=[c for c in self.speaker.ledger.checks if c.author == seat.label],
            votes=seat.role == "panelist",
            quick=quick,
        )

    async def respond(
        self, attacks: Sequence[Attack], vet: Callable[[replies.Final], None]
    ) -> replies.Final:
        return await self._say("final", replies.Final, vet, attacks=attacks)

    async def repair(self, broken: Broken) -> list[replies.Check | None]:
        try:
            return (await self._say("repair", replies.Repairs, tries=1, broken=broken)).checks
        except SeatLost:
            return []

    async def synthesise(self, **debate: Any) -> replies.Synthesis:
        return await self._say("synthesis", replies.Synthesis, **debate)

    async def _say(
        self,
        step: str,
        shape: type[Shape],
        vet: Callable[[Shape], None] = lambda _: None,
        /,
        tries: int = 2,
        **values: object,
    ) -> Shape:
        brief = self.request.brief
        parts = [render(step, brief=brief, **values)]
        if not self.messages:
            rules = render("checks", checks=self.request.checks, subject=self.subject)
            parts[:0] = [render("brief", brief=brief), *([rules] if step != "synthesis" else [])]

        admitted: list[Shape] = []

        def keep(reply: Reply, sent: Prompt) -> Shape:
            admitted.append(admit(reply, sent, shape))
            vet(admitted[-1])
            self.messages = [*sent.messages, Message("assistant", without_reasoning(reply.text))]
            return admitted[-1]

        prompt = Prompt(render("system"), (*self.messages, Message("user", "\n\n".join(parts))))
        try:
            return await self.speaker.ask(step, prompt, keep, tries=tries)
        except Objection:
            return admitted[-1]
