"""One seat's turn in each round: its reply, its checks, and what to enter in the ledger."""

from functools import partial

from advpanel.language import tr
from advpanel.protocol import grounds, replies
from advpanel.protocol.audit import audit
from advpanel.protocol.ledger import Answer, Attack, Ledger
from advpanel.protocol.panel import Entry, Panel
from advpanel.protocol.review.findings import open_attacks
from advpanel.protocol.speaker import Objection
from advpanel.protocol.voice import Voice


async def answer(panel: Panel, voice: Voice) -> Entry:
    reply = await voice.answer()
    items = [(claim.check, _about(panel, claim.text)) for claim in reply.claims]
    if isinstance(reply, replies.Review):
        items += [_check_of(panel, finding) for finding in reply.findings]
    tried = await panel.try_checks(voice, items)
    return partial(panel.clerk.enter_answer, voice.speaker.seat.label, reply, tried)


async def critique(panel: Panel, voice: Voice) -> Entry:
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


async def respond(panel: Panel, voice: Voice) -> Entry:
    label, ledger = voice.speaker.seat.label, panel.ledger
    attacks = standing_against(panel, voice)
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


def standing_against(panel: Panel, voice: Voice) -> list[Attack]:
    """The attacks on a seat that its reply could still make a difference to."""
    label, ledger = voice.speaker.seat.label, panel.ledger
    if panel.request.review:
        return [attack for attack in open_attacks(ledger) if attack.target == label]
    short = ledger.answers[label].answer
    if ledger.truth and short is not None and ledger.truth.matches(short):
        return []
    live = {entry.id for entry in audit(ledger) if entry.state in ("unanswered", "accepted")}
    return [attack for attack in ledger.attacks if attack.target == label and attack.id in live]
