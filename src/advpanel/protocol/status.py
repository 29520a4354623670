"""Whether the panel that ran is the panel that was asked for."""

from advpanel.language import tr, translatable
from advpanel.protocol.ledger import Ledger
from advpanel.protocol.request import Request
from advpanel.result import Status
from advpanel.seats.families import expected, identify, tier_of


def measured_tier(ledger: Ledger) -> int | None:
    """From the models that the replies name, among the seats that gave an answer."""
    if len(ledger.answers) < 2:
        return None
    return tier_of(ledger.seats[label].identity for label in ledger.answers)


def meets_tier(ledger: Ledger, request: Request) -> bool:
    return (measured_tier(ledger) or 3) <= (request.require_tier or 3)


def status(ledger: Ledger, request: Request, run: str, stopped: str) -> tuple[Status, str | None]:
    tier = measured_tier(ledger)
    if stopped:
        return "incomplete", stopped
    if not ledger.answers:
        return "failed", tr("No seat gave a usable answer.")
    if ledger.triaged:
        return "single", tr(
            "Triage found no need for a panel. `advpanel resume {run}` opens one, "
            "as does `advpanel ask` without --auto.",
            run=run,
        )
    if request.require_tier and (tier is None or not meets_tier(ledger, request)):
        ran = (
            tr("the panel measured tier {tier}", tier=tier)
            if tier
            else tr("only one seat answered")
        )
        return "failed", tr(
            "Tier {tier} was required, but {ran}.", tier=request.require_tier, ran=ran
        )
    if tier is None:
        return "single", tr("Only one seat gave a usable answer.")
    faults = [
        tr(_FATES[seat.state], seat=seat.name, role=tr(_ROLES[seat.role]))
        for seat in ledger.seats.values()
        if seat.state in _FATES
    ]
    faults += [
        tr("{seat} made no attack", seat=ledger.seats[label].name)
        for label in sorted(ledger.no_attempt)
    ]
    asked = tier_of(
        [
            *map(expected, request.roster.seats),
            *(identify(None, recorded.model) for recorded in request.recorded),
        ]
    )
    if tier > asked:
        faults.append(tr("the panel measured tier {tier}, not {asked}", tier=tier, asked=asked))
    return ("degraded", tr("{faults}.", faults="; ".join(faults))) if faults else ("complete", None)


_FATES = {
    "lost": translatable("{seat} ({role}) was lost after its answer"),
    "replaced": translatable("{seat} ({role}) was replaced"),
    "failed": translatable("{seat} ({role}) failed"),
}
_ROLES = {
    "panelist": translatable("panelist"),
    "critic": translatable("critic"),
    "facilitator": translatable("facilitator"),
    "recorded": translatable("recorded"),
}
