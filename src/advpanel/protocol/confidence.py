"""The confidence level, from blind agreement, measured families and evidence alone."""

from advpanel.language import tr, translatable
from advpanel.protocol.ledger import Ledger
from advpanel.protocol.tally import Camp, Tally, families
from advpanel.result import Confidence, Level

_NUMBERS = {2: translatable("two"), 3: translatable("three"), 4: translatable("four")}


def confidence(count: Tally, ledger: Ledger) -> Confidence:
    leader = count.leader
    unread = any(claim.unread for seat in leader.blind for claim in ledger.answers[seat].claims)
    calibrated = bool(ledger.truth) or not (leader.answer is None or leader.by_marks or unread)
    level, basis = _level(count, ledger, calibrated=calibrated)
    return Confidence(level=level, basis=basis, calibrated=calibrated)


def blind_support(camp: Camp, ledger: Ledger) -> list[str]:
    """The seats whose agreement counts: it was blind, it lasted, and they did attack."""
    return [seat for seat in camp.blind if seat in camp.seats and seat not in ledger.no_attempt]


def _level(count: Tally, ledger: Ledger, *, calibrated: bool) -> tuple[Level, str]:
    leader = count.leader
    if ledger.truth:
        return "high", tr(
            "Check {check} ran the code and gave this answer.", check=ledger.results[0][1].id
        )
    if ledger.results:
        return "unresolved", tr("Direct checks gave different results.")
    if leader.state == "refuted":
        return "unresolved", tr("A direct check refuted every answer that the panel gave.")
    if count.rivals:
        return "unresolved", tr("The seats disagree, and no evidence decides between them.")
    if weakness := _weakness(count, ledger):
        return "low", weakness

    support = blind_support(leader, ledger)
    kinds = families(support, ledger)
    program = next((c for c in leader.programs if set(support) - {c.author}), None)
    agreed = tr(
        "Models of {count} families agreed blind", count=tr(_NUMBERS.get(kinds, str(kinds)))
    )
    unanimous = len(support) == len(ledger.answers)
    if calibrated and unanimous and _survived(count, ledger) and kinds >= (2 if program else 3):
        agreed += tr(", check {check} agrees", check=program.id) if program else ""
        return "high", tr("{agreed}, and the answer survived attack.", agreed=agreed)
    if kinds >= 2:
        return "medium", tr("{agreed}, and no direct check settles it.", agreed=agreed)
    if program:
        return "medium", tr(
            "Reasoning and another seat's own program (check {check}) agree.", check=program.id
        )
    if len(support) > 1:
        return "low", tr("The seats that agreed are not known to be of different families.")
    if len(leader.blind) > 1:
        return "low", tr("A seat that agreed made no real attempt to attack, so it adds nothing.")
    return "low", tr("No two seats agreed blind, and no check confirms it.")


def _survived(count: Tally, ledger: Ledger) -> bool:
    """It was attacked, and no voting seat's own program still stands against it."""
    attacks = [entry for entry in count.audit if entry.target in count.leader.blind]
    agreeing = {check.id for check in count.leader.programs}
    others = {check.id for check in ledger.checks if check.outcome.opinion} - agreeing
    return bool(attacks) and not any(
        entry.critic in ledger.answers
        and entry.claimed == "refuted"
        and entry.state in ("contested", "unanswered")
        and entry.check in others
        for entry in attacks
    )


def _weakness(count: Tally, ledger: Ledger) -> str | None:
    states = {camp.state for camp in count.camps[1:]}
    if "overruled" in states:
        return tr("A dissent was ruled out on argument alone.")
    if "uncompared" in states:
        return tr("The seats' positions were not compared, and no check confirms any of them.")
    central = {attack.id for attack in ledger.attacks if attack.central}
    for entry in count.audit:
        # A small point conceded on an open question is how a good answer gets better.
        matters = entry.id in central or entry.evidence in ("direct", "recomputation")
        if entry.state == "accepted" and entry.target in count.leader.blind and matters:
            return tr("Attack {attack} on this answer was accepted.", attack=entry.id)
    return None
