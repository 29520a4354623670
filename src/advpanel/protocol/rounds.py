"""The protocol. Calls, retries, storage and display all lie underneath it."""

from functools import partial

from advpanel.language import tr
from advpanel.protocol import grounds, replies
from advpanel.protocol.audit import audit
from advpanel.protocol.ledger import Answer, Attack, Ledger
from advpanel.protocol.panel import Entry, Panel
from advpanel.protocol.review.findings import open_attacks
from advpanel.protocol.speaker import Objection
from advpanel.protocol.status import meets_tier
from advpanel.protocol.synthesis import synthesise
from advpanel.protocol.triage import is_low_stakes
from advpanel.protocol.voice import Voice
from advpanel.seats.base import SeatSpec
from advpanel.seats.families import intended, tier_of
from advpanel.seats.roster import replacement


async def deliberate(panel: Panel) -> None:
    """Fill the panel's ledger. Raises Stopped where a budget or the journal runs out."""
    ledger, request = panel.ledger, panel.request

    # Round 0: the brief is written. Only --auto may decide that one answer is enough.
    if request.auto and await is_low_stakes(panel):
        await panel.in_parallel("answer", panel.sitting("panelist")[:1], partial(_answer, panel))
        ledger.triaged = bool(ledger.answers)
        if ledger.triaged:
            return

    # Round 1: blind answers. A seat that fails is replaced from the next tier down.
    waiting = panel.sitting("panelist")
    while waiting:
        await panel.in_parallel("answer", waiting, partial(_answer, panel))
        waiting = _replace_failed(panel)
    if len(ledger.answers) < 2 or not meets_tier(ledger, request):
        return

    # Round 2: every seat attacks the others, and the engine runs the checks that they bring.
    critics = panel.sitting("panelist", "critic")
    await panel.in_parallel("critique", critics, partial(_critique, panel))

    # Round 3: a seat with an attack standing against it concedes or defends.
    attacked = [voice for voice in panel.sitting("panelist") if _standing(panel, voice)]
    if not request.quick:
        await panel.in_parallel("final", attacked, partial(_respond, panel))

    # Synthesis: a facilitator rules on whatever the evidence left open.
    await synthesise(panel)


async def _answer(panel: Panel, voice: Voice) -> Entry:
    reply = await voice.answer()
    items = [(claim.check, _about(panel, claim.text)) for claim in reply.claims]
    if isinstance(reply, replies.Review):
        items += [_check_of(panel, finding) for finding in reply.findings]
    tried = await panel.try_checks(voice, items)
    return partial(panel.clerk.enter_answer, voice.speaker.seat.label, reply, tried)


def _replace_failed(panel: Panel) -> list[Voice]:
    replacements = []
    panelists = [seat for seat in panel.ledger.seats.values() if seat.role == "panelist"]
    for seat in (seat for seat in panelists if seat.state == "failed"):
        working = [voice.speaker.spec for voice in panel.sitting("panelist")]
        failed = [v.speaker.spec for v in panel.voices.values() if v.speaker.seat.error]
        spec = replacement(panel.request.roster, working, failed)
        # A stand-in that cannot bring the panel to a required tier would be a wasted call.
        if spec and tier_of(map(intended, [*working, spec])) <= _tier_to_reach(panel, working):
            seat.state = "replaced"
            replacements.append(panel.seat(spec, "panelist", replaces=seat.label))
    return replacements


def _tier_to_reach(panel: Panel, working: list[SeatSpec]) -> int:
    return (panel.request.require_tier or 3) if working else 3


async def _critique(panel: Panel, voice: Voice) -> Entry:
    label, ledger, clerk = voice.speaker.seat.label, panel.ledger, panel.clerk
    shown, blind = panel.shown_to(label), ledger.answers.get(label)

    def attempted(reply: replies.Critique) -> bool:
        return any(grounds.is_attempt(a) and grounds.targets(a, shown) for a in reply.attacks)

    def vet(reply: replies.Critique) -> None:
        if not attempted(reply):
            raise Objection(
                tr(
                    "it made no real attack on words that an answer holds. You must oppose a "
                    "central claim: quote it exactly, and show what you tried against it"
                )
            )
        if blind and isinstance(reply, replies.Final):
            _demand_grounds(reply, blind, [], shown, ledger)

    reply = await voice.critique(shown, vet)
    # A misquoted attack has no weight, so its check is not run.
    items = []
    for attack in reply.attacks:
        target = next(iter(grounds.targets(attack, shown)), None)
        finding = grounds.finding_under(attack, target) if target else None
        about = _about(panel, attack.quote, finding.file if finding else None)
        items.append((attack.check if target else None, about))
    late = reply.findings if panel.request.reviews_code else []
    tried = await panel.try_checks(voice, [*items, *(_check_of(panel, each) for each in late)])

    def enter() -> None:
        if not attempted(reply):
            clerk.enter_no_attempt(label)
        clerk.enter_critique(label, reply, tried[: len(items)], shown)
        clerk.enter_late(label, late, tried[len(items) :])
        if blind and isinstance(reply, replies.Final) and attempted(reply):
            clerk.enter_final(label, reply, [None] * len(reply.responses), [], shown)

    return enter


async def _respond(panel: Panel, voice: Voice) -> Entry:
    label, ledger = voice.speaker.seat.label, panel.ledger
    attacks = _standing(panel, voice)
    reply = await voice.respond(
        attacks, lambda final: _demand_grounds(final, ledger.answers[label], attacks, [], ledger)
    )
    files = {finding.id: finding.file for finding in ledger.findings}
    items = []
    for response in reply.responses:
        attacked = (files.get(a.finding or "") for a in grounds.answered(response, attacks))
        items.append((response.check, _about(panel, response.reason, next(attacked, None))))
    tried = await panel.try_checks(voice, items)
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
            tr(
                "it changed your conclusion without conceding to a particular attack or check. "
                'Name the one that changed your mind under "responses", or keep your conclusion'
            )
        )


def _check_of(panel: Panel, finding: replies.Finding) -> tuple[replies.Check | None, str]:
    place = panel.desk.place(finding)
    about = _about(panel, finding.problem, place.file if place else None)
    return finding.check if place else None, about


def _about(panel: Panel, words: str, file: str | None = None) -> str:
    """What a check tests: some words or, in a review of code, a file."""
    return (file or next(iter(panel.request.brief.files))) if panel.request.reviews_code else words


def _standing(panel: Panel, voice: Voice) -> list[Attack]:
    """The attacks on a seat that its reply could still make a difference to."""
    label, ledger = voice.speaker.seat.label, panel.ledger
    if panel.request.review:
        return [attack for attack in open_attacks(ledger) if attack.target == label]
    answer = ledger.answers[label].answer
    if ledger.truth and answer is not None and ledger.truth.matches(answer):
        return []
    live = {entry.id for entry in audit(ledger) if entry.state in ("unanswered", "accepted")}
    return [attack for attack in ledger.attacks if attack.target == label and attack.id in live]
