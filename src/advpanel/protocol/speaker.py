"""Getting one usable reply from a seat: the call, the gate, and one more try."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from advpanel.events import Listener, Round, Turn
from advpanel.language import tr, translatable
from advpanel.protocol.calls import Call, Calls
from advpanel.protocol.gate import Rejected
from advpanel.protocol.ledger import Ledger, Seat
from advpanel.protocol.prompts import render
from advpanel.result import Exchange, Flag
from advpanel.seats.base import FATAL, Cause, Failure, Message, Prompt, Reply, SeatSpec

Admitted = TypeVar("Admitted")

_CAUSES: dict[Cause, tuple[str, str]] = {
    "auth": (translatable("Authentication failed"), translatable("Log in, or correct the key.")),
    "quota": (
        translatable("The quota is used up"),
        translatable("Wait for it to reset, or choose another seat with -m."),
    ),
    "model": (
        translatable("The model is not available"),
        translatable("Correct its id after -m or in the config."),
    ),
    "context": (
        translatable("The prompt does not fit the model"),
        translatable("Send less, or choose a larger model."),
    ),
    "launch": (
        translatable("It could not be started"),
        translatable("`advpanel doctor` shows what is missing."),
    ),
    "rate_limit": (translatable("It was rate limited"), translatable("Try again later.")),
    "server": (translatable("The provider failed"), translatable("Try again later.")),
    "connection": (
        translatable("The connection failed"),
        translatable("Check the address and the network."),
    ),
    "timeout": (
        translatable("The call timed out"),
        translatable("Allow more time with --timeout."),
    ),
    "unusable": (
        translatable("The reply was not usable"),
        translatable("Choose another model with -m."),
    ),
}
_ROUNDS: dict[Round, str] = {
    "triage": translatable("triage"),
    "answer": translatable("answer"),
    "critique": translatable("critique"),
    "final": translatable("final"),
    "synthesis": translatable("synthesis"),
}


class SeatLost(Exception):
    """The seat has had its tries. The message gives the cause and the remedy."""


class Objection(Rejected):
    """A reply has the right shape, but not the substance that its round demands."""


@dataclass
class Speaker:
    seat: Seat
    spec: SeatSpec
    calls: Calls
    ledger: Ledger
    listener: Listener
    round: Round = "answer"
    has_begun: bool = False

    def report(
        self, state: Literal["working", "retrying", "done", "failed"], detail: str = ""
    ) -> None:
        method = f" ({self.seat.method})" if self.seat.method else ""
        method += f", part {self.ledger.part + 1}" if self.ledger.part else ""
        self.listener(
            Turn(self.round, f"{self.seat.label} {self.spec.name}{method}", state, detail)
        )

    async def ask(
        self,
        step: str,
        prompt: Prompt,
        admit: Callable[[Reply, Prompt], Admitted],
        *,
        tries: int = 2,
    ) -> Admitted:
        """Raises SeatLost, or Objection where a seat's reply lacks substance twice."""
        sent, strikes, objected = prompt, 0, False
        part = f"{self.ledger.part}/" if self.ledger.part else ""
        while True:
            call = await self.calls.complete(
                self.seat.label,
                f"{part}{self.round}/{step}/{strikes + objected}",
                self.spec,
                sent,
                on_retry=lambda detail: self.report("retrying", detail),
            )
            outcome = call.outcome
            if isinstance(outcome, Failure):
                self._transcribe(call, outcome.detail)
            else:
                try:
                    admitted = self._admit(outcome, sent, admit)
                except Rejected as rejection:
                    self._transcribe(call, str(rejection))
                    sent = _with_note(prompt, str(rejection), roomy=outcome.finish == "length")
                    if isinstance(rejection, Objection):
                        if objected:
                            raise
                        objected = True
                        self.report("retrying", str(rejection))
                        continue
                    outcome = Failure(cause=rejection.cause, detail=str(rejection))
                else:
                    self._transcribe(call, None)
                    return admitted
            strikes += 1
            if strikes >= tries or outcome.cause in FATAL or outcome.transient:
                raise SeatLost(_explained(outcome))
            self.report("retrying", outcome.detail)

    def _transcribe(self, call: Call, error: str | None) -> None:
        self.ledger.transcript.append(
            Exchange(
                seat=self.seat.label,
                step=self.round,
                seconds=round(call.seconds, 2),
                reply=call.reply.text if call.reply and not error else None,
                admitted=not error,
                error=error,
            )
        )

    def _admit(
        self, reply: Reply, prompt: Prompt, admit: Callable[[Reply, Prompt], Admitted]
    ) -> Admitted:
        seat, notes = self.seat, list(reply.notes)
        if seat.state == "unused":
            seat.served = reply.served
        elif reply.served and reply.served != seat.served:
            notes.append(tr("A later reply came from {model}.", model=reply.served))
        seat.notes += [note for note in notes if note not in seat.notes]
        try:
            admitted = admit(reply, prompt)
        except Rejected as rejection:
            detail = tr(
                "A reply in the {round} round was rejected: {reason}.",
                round=tr(_ROUNDS[self.round]),
                reason=rejection,
            )
            self.ledger.flags.append(Flag(seat=seat.label, kind="rejected_reply", detail=detail))
            raise
        seat.state = "ok"
        return admitted


def _explained(failure: Failure) -> str:
    cause, remedy = map(tr, _CAUSES[failure.cause])
    detail, remedy = failure.detail.rstrip("."), failure.remedy or remedy
    return tr("{cause}: {detail}. {remedy}", cause=cause, detail=detail, remedy=remedy)


def _with_note(prompt: Prompt, reason: str, *, roomy: bool = False) -> Prompt:
    """The same request and what was wrong, without the reply that was."""
    *earlier, last = prompt.messages
    # A small step is steered by its pattern. Its model cannot follow a note, so it draws again.
    if prompt.max_tokens:
        return replace(prompt, temperature=0.7)
    noted = Message("user", f"{last.text}\n\n{render('retry', reason=reason)}")
    return replace(prompt, messages=(*earlier, noted), roomy=roomy)
