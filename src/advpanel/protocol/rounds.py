"""The protocol. Calls, retries, storage and display all lie underneath it."""

from functools import partial

from advpanel.protocol import grounds, replies
from advpanel.protocol.audit import audit
from advpanel.protocol.ledger import Answer, Attack, Ledger
from advpanel.protocol.panel import Entry, Panel
from advpanel.protocol.speaker import Objection
from advpanel.protocol.status import meets_tier
from advpanel.protocol.synthesis import synthesise
from advpanel.protocol.voice import Voice
from advpanel.seats.roster import replacement


async def deliberate(panel: Panel) -> None:
    """Fill the panel's ledger. Raises Stopped where a budget or the journal runs out."""
    ledger, request = panel.ledger, panel.request

    # Round 1: blind answers. A seat that fails is replaced from the next tier down.
    waiting = panel.sitting("panelist")
    while waiting:
        await panel.in_parallel("answer", waiting, partial(_answer, panel))
        waiting = _replace_failed(panel, waiting)
    if len(ledger.answers) < 2 or not meets_tier(ledger, request):
        return

    # Round 2: every seat attacks the others, and the engine runs the checks that they bring.
    critics = panel.sitting("panelist", "critic")
    await panel.in_parallel("critique", critics, partial(_critique, panel))

    # Round 3: a seat with an attack standing against it concedes or defends.
    attacked = [v for v in panel.sitting("panelist") if _standing(v.speaker.seat.label, ledger)]
    if not request.quick:
        await panel.in_parallel("final", attacked, partial(_respond, panel))

    # Synthesis: a facilitator rules on whatever the evidence left open.
    await synthesise(panel)


async def _answer(panel: Panel, voice: Voice) -> Entry:
    reply = await voice.answer()
    tried = await panel.try_checks(voice, [(claim.check, claim.text) for claim in reply.claims])
    return partial(panel.clerk.enter_answer, voice.speaker.seat.label, reply, tried)


def _replace_failed(panel: Panel, voices: list[Voice]) -> list[Voice]:
    replacements = []
    for seat in (voice.speaker.seat for voice in voices if voice.speaker.seat.error):
        working = [voice.speaker.spec for voice in panel.sitting("panelist")]
        failed = [v.speaker.spec for v in panel.voices.values() if v.speaker.seat.error]
        if spec := replacement(panel.request.roster, working, failed):
            seat.state = "replaced"
            replacements.append(panel.seat(spec, "panelist", replaces=seat.label))
    return replacements


async def _critique(panel: Panel, voice: Voice) -> Entry:
    label, ledger, clerk = voice.speaker.seat.label, panel.ledger, panel.clerk
    shown, blind = panel.shown_to(label), ledger.answers.get(label)

    def attempted(reply: replies.Critique) -> bool:
        return any(grounds.is_attempt(a) and grounds.targets(a, shown) for a in reply.attacks)

    def vet(reply: replies.Critique) -> None:
        if not attempted(reply):
            raise Objection(
                "it made no real attack on words that an answer holds. You must oppose a central "
                "claim: quote it exactly, and show what you tried against it"
            )
        if blind and isinstance(reply, replies.Final):
            _demand_grounds(reply, blind, [], shown, ledger)

    reply = await voice.critique(shown, vet)
    # A misquoted attack has no weight, so its check is not run.
    tried = await panel.try_checks(
        voice, [(a.check if grounds.targets(a, shown) else None, a.quote) for a in reply.attacks]
    )

    def enter() -> None:
        if not attempted(reply):
            clerk.enter_no_attempt(label)
        clerk.enter_critique(label, reply, tried, shown)
        if blind and isinstance(reply, replies.Final) and attempted(reply):
            clerk.enter_final(label, reply, [None] * len(reply.responses), [], shown)

    return enter


async def _respond(panel: Panel, voice: Voice) -> Entry:
    label, ledger = voice.speaker.seat.label, panel.ledger
    attacks = _standing(label, ledger)
    reply = await voice.respond(
        attacks, lambda final: _demand_grounds(final, ledger.answers[label], attacks, [], ledger)
    )
    tried = await panel.try_checks(voice, [(r.check, r.reason) for r in reply.responses])
    return partial(panel.clerk.enter_final, label, reply, tried, attacks)


def _demand_grounds(
    final: replies.Final,
    blind: Answer,
    attacks: list[Attack],
    shown: list[Answer],
    ledger: Ledger,
) -> None:
    if grounds.reverses(final, blind, ledger) and not grounds.is_grounded(
        final, attacks, shown, ledger
    ):
        raise Objection(
            "it changed your conclusion without conceding to a particular attack or check. "
            'Name the one that changed your mind under "responses", or keep your conclusion'
        )


def _standing(label: str, ledger: Ledger) -> list[Attack]:
    """The attacks on a seat that its reply could still make a difference to."""
    answer = ledger.answers[label].answer
    if ledger.truth and answer is not None and ledger.truth.matches(answer):
        return []
    live = {entry.id for entry in audit(ledger) if entry.state in ("unanswered", "accepted")}
    return [attack for attack in ledger.attacks if attack.target == label and attack.id in live]
