"""A sitting panel: who holds which seat, and how seats work side by side."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from string import ascii_uppercase
from typing import Literal, TypeVar

from advpanel.events import Listener, Round
from advpanel.evidence.checks import Outcome, Proposal
from advpanel.language import tr, translatable
from advpanel.protocol import replies
from advpanel.protocol.budget import Stopped
from advpanel.protocol.calls import Calls
from advpanel.protocol.clerk import Clerk, Tried
from advpanel.protocol.desk import Desk
from advpanel.protocol.ledger import Answer, Ledger, Seat
from advpanel.protocol.outside import read_outside
from advpanel.protocol.request import Request
from advpanel.protocol.review.small_steps import SmallReview
from advpanel.protocol.small_steps import SmallSteps
from advpanel.protocol.speaker import SeatLost, Speaker
from advpanel.protocol.voice import Conversation, Voice
from advpanel.seats.base import SeatSpec
from advpanel.seats.families import intended, same_model
from advpanel.tasks import together

METHODS = (
    translatable("first principles"),
    translatable("re-execution"),
    translatable("counter-evidence"),
    translatable("base rates"),
)

Sitter = TypeVar("Sitter", bound=Voice)
# A seat's turn ends with something to enter in the ledger.
Entry = Callable[[], None]


class Panel:
    def __init__(
        self, request: Request, calls: Calls, desk: Desk, listener: Listener, part: int = 0
    ) -> None:
        self.request, self.desk, self.calls, self._listener = request, desk, calls, listener
        brief = request.brief
        self.ledger = Ledger(part)
        self.clerk = Clerk(self.ledger, brief, desk, listener)
        self.voices: dict[str, Voice] = {}

        # Letters are dealt at random, so that they say nothing of who wrote an answer.
        answers = len(request.roster.seats) + len(request.recorded) + bool(request.challenge)
        lots = random.Random(brief.boundary + brief.question)
        dealt = lots.sample(ascii_uppercase[:answers], answers)
        seated = answers + len(request.roster.critics)
        # Whoever joins later may differ from one part of a review to the next.
        later = [f"{letter}-{part + 1}" if part else letter for letter in ascii_uppercase[seated:]]
        self._labels = iter([*dealt, *ascii_uppercase[answers:seated], *later])
        self._enter_outside_answers()
        for spec in request.roster.seats:
            self.seat(spec, "panelist", beside=self.sitting("panelist"))
        for spec in request.roster.critics:
            self.seat(spec, "critic")

    def seat(
        self,
        spec: SeatSpec,
        role: Literal["panelist", "critic"],
        replaces: str | None = None,
        beside: Sequence[Voice] = (),
    ) -> Voice:
        speaker = self._speaker(spec, role, replaces)
        _force_method(speaker, [voice.speaker for voice in beside])
        voice: Voice = Conversation(speaker, self.request, self.desk)
        if spec.kind == "local":
            small = SmallReview if self.request.review else SmallSteps
            voice = small(speaker, self.request, self.desk.subject, self.run_check)
        self.voices[speaker.seat.label] = voice
        return voice

    def facilitator(self, spec: SeatSpec, replaces: str | None = None) -> Conversation:
        speaker = self._speaker(spec, "facilitator", replaces)
        return Conversation(speaker, self.request, self.desk)

    def sitting(self, *roles: str) -> list[Voice]:
        return [
            voice
            for voice in self.voices.values()
            if voice.speaker.seat.role in roles and voice.speaker.seat.error is None
        ]

    def shown_to(self, label: str) -> list[Answer]:
        """The others' answers. Each reader starts after its own letter, so no order is shared."""
        table = sorted(self.ledger.on_the_table.items())
        readers = sorted(self.voices.keys() | self.ledger.on_the_table.keys())
        start = readers.index(label) % len(table)
        return [answer for author, answer in table[start:] + table[:start] if author != label]

    async def in_parallel(
        self,
        round: Round,
        voices: Sequence[Sitter],
        turn: Callable[[Sitter], Awaitable[Entry]],
        relieve: Callable[[Sitter, asyncio.Event], Awaitable[Sitter | None]] | None = None,
    ) -> None:
        """Nothing is entered until every seat is done, and then in seating order.

        So no seat sees another's work of the same round, and a replay gives the same ids.
        `relieve` may give a stand-in for a seat that failed, which is entered last.
        """
        working, over = len(voices), asyncio.Event()
        relieved: list[Entry | Stopped | None] = []

        async def take(voice: Sitter) -> Entry | Stopped | None:
            nonlocal working
            end = await self._take(round, voice, turn)
            if not (working := working - 1):
                over.set()
            if end is None and relieve and (stand_in := await relieve(voice, over)):
                relieved.append(await self._take(round, stand_in, turn))
            return end

        ends = await together([take(voice) for voice in voices]) + relieved
        for end in ends:
            if callable(end):
                end()
        for end in ends:
            if isinstance(end, Stopped):
                raise end

    async def try_checks(
        self, voice: Voice, items: Sequence[tuple[replies.Check | None, str]]
    ) -> Tried:
        """Run each check on the words that it is about. Those that show nothing get one repair."""
        tried = await together([self._try(*item) for item in items])
        broken = {at: t for at, t in enumerate(tried) if t and t[1].evidence == "inconclusive"}
        settled = self.ledger.truth or any(each and each[1].result for each in tried)
        if broken and not settled:
            # A stop here must not cost the seat the reply that it has already given.
            with suppress(Stopped):
                repairs = await voice.repair(list(broken.values()))
                for at, repair in zip(broken, repairs, strict=False):
                    tried[at] = await self._try(repair, items[at][1]) or tried[at]
        return tried

    async def run_check(self, proposal: Proposal) -> Outcome:
        outcome = await self.desk.run_check(proposal)
        if outcome.evidence == "not_run":
            self.ledger.unrun.add(outcome.why)
        return outcome

    async def _try(
        self, check: replies.Check | None, about: str
    ) -> tuple[Proposal, Outcome] | None:
        if check is None:
            return None
        proposal = Proposal(check.language, check.code, check.expect, check.prints_answer, about)
        return proposal, await self.run_check(proposal)

    async def _take(
        self, round: Round, voice: Sitter, turn: Callable[[Sitter], Awaitable[Entry]]
    ) -> Entry | Stopped | None:
        speaker, seat = voice.speaker, voice.speaker.seat
        speaker.round, speaker.has_begun = round, True
        speaker.report("working")
        try:
            entry = await turn(voice)
        except Stopped as stop:
            return stop
        except SeatLost as loss:
            seat.state = "lost" if seat.label in self.ledger.answers else "failed"
            seat.error = str(loss)
            speaker.report("failed", seat.error)
            return None
        speaker.report("done")
        return entry

    def _speaker(
        self,
        spec: SeatSpec,
        role: Literal["panelist", "critic", "facilitator"],
        replaces: str | None,
    ) -> Speaker:
        label = next(self._labels, None) or f"Z{len(self.ledger.seats)}"
        seat = self.ledger.seats[label] = Seat(label, role, spec, replaces=replaces)
        return Speaker(seat, spec, self.calls, self.ledger, self._listener)

    def _enter_outside_answers(self) -> None:
        for recorded in self.request.recorded:
            label = next(self._labels)
            seat = self.ledger.seats[label] = Seat(label, "recorded", None, served=recorded.model)
            position, answer = read_outside(recorded.text)
            if position:
                seat.state, self.ledger.answers[label] = "ok", Answer(label, position, answer)
            else:
                seat.state, seat.error = "failed", tr("The recorded reply is empty.")
        # A dead heat goes to the earlier answer. These have no rank, so their letters draw lots.
        self.ledger.answers = dict(sorted(self.ledger.answers.items()))
        if self.request.challenge:
            self.ledger.challenge = Answer(
                next(self._labels), *read_outside(self.request.challenge)
            )


def _force_method(speaker: Speaker, others: Sequence[Speaker]) -> None:
    """Seats of one model would make the same mistakes, so each is sent a different way."""
    model = intended(speaker.spec).model
    twins = [
        other
        for other in others
        if other.spec == speaker.spec or same_model(intended(other.spec).model, model)
    ]
    if not twins:
        return
    # A twin that has been asked already was asked with no method, and keeps none.
    for each in [*(twin for twin in twins if not twin.has_begun), speaker]:
        taken = {twin.seat.method for twin in twins}
        each.seat.method = each.seat.method or next(m for m in METHODS if m not in taken)
