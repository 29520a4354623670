"""How a seat takes its turns. A capable model gives each round's reply in one call."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from advpanel.evidence.checks import Outcome, Proposal
from advpanel.protocol import replies
from advpanel.protocol.desk import Desk
from advpanel.protocol.extract import without_reasoning
from advpanel.protocol.gate import Shape, admit, lookups_in
from advpanel.protocol.ledger import Answer, Attack
from advpanel.protocol.prompts import render
from advpanel.protocol.request import Request
from advpanel.protocol.speaker import Objection, SeatLost, Speaker
from advpanel.protocol.warming import warming
from advpanel.seats.base import Message, Prompt, Reply
from advpanel.seats.caching import cache_points

Broken = Sequence[tuple[Proposal, Outcome]]

_MOST_LOOKUP_TURNS = 3
_MOST_LOOKUPS = 6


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
    desk: Desk
    messages: list[Message] = field(default_factory=list)
    cache_points: tuple[int, ...] = ()

    async def answer(self) -> replies.Answer:
        if self.request.review:
            return await self._say("review", replies.Review)
        return await self._say("answer", replies.Answer)

    async def critique(
        self, answers: Sequence[Answer], vet: Callable[[replies.Critique], None]
    ) -> replies.Critique:
        seat, review = self.speaker.seat, self.request.review
        quick = self.request.quick and not review
        return await self._say(
            "critique",
            replies.QuickCritique if quick else replies.Critique,
            vet,
            answers=answers,
            own_checks=[c for c in self.speaker.ledger.checks if c.author == seat.label],
            votes=seat.role == "panelist" and not review,
            quick=quick,
        )

    async def respond(
        self, attacks: Sequence[Attack], vet: Callable[[replies.Final], None]
    ) -> replies.Final:
        shape = replies.Defence if self.request.review else replies.Final
        return await self._say("final", shape, vet, attacks=attacks)

    async def repair(self, broken: Broken) -> list[replies.Check | None]:
        try:
            return (await self._say("repair", replies.Repairs, tries=1, broken=broken)).checks
        except SeatLost:
            return []

    async def triage(self) -> replies.Triage:
        return await self._say("triage", replies.Triage, tries=1)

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
        request = self.request
        values |= {
            "brief": request.brief,
            "review": request.review,
            "request": request,
            "subject": self.desk.subject,
            "method": self.speaker.seat.method,
        }
        debates = step not in ("triage", "synthesis")
        text = render(step, **values)
        if not self.messages:
            text = self._open(text, values, debates=debates)
        left = _MOST_LOOKUP_TURNS if debates and request.offers_lookups else 0
        while True:
            reply = await self._exchange(f"{step}{left or ''}", text, shape, vet, tries, left > 0)
            if not isinstance(reply, replies.Lookups):
                return reply
            left -= 1
            found = [(each, self.desk.look_up(each)) for each in reply.lookups[:_MOST_LOOKUPS]]
            text = render("looked_up", brief=request.brief, found=found, left=left)

    def _open(self, task: str, values: dict[str, object], *, debates: bool) -> str:
        """Other questions on this material share its text, and the judges share the whole brief."""
        material, question = (f"{render(name, **values)}\n\n" for name in ("material", "question"))
        self.cache_points = cache_points([material, question])
        checks = f"{render('checks', **values)}\n\n" if debates else ""
        return material + question + checks + task

    async def _exchange(
        self,
        key: str,
        text: str,
        shape: type[Shape],
        vet: Callable[[Shape], None],
        tries: int,
        may_look: bool,
    ) -> Shape | replies.Lookups:
        admitted: list[Shape] = []

        def keep(reply: Reply, sent: Prompt) -> Shape | replies.Lookups:
            lookups = lookups_in(reply, sent) if may_look else None
            if lookups is None:
                admitted.append(admit(reply, sent, shape))
                vet(admitted[-1])
            self.messages = [*sent.messages, Message("assistant", without_reasoning(reply.text))]
            return lookups or admitted[-1]

        messages = (*self.messages, Message("user", text))
        prompt = Prompt(render("system"), messages, cache_points=self.cache_points)
        try:
            with warming(first_round=self.speaker.round == "answer"):
                return await self.speaker.ask(key, prompt, keep, tries=tries)
        except Objection:
            return admitted[-1]
