"""Whether the panel that ran is the panel that was asked for."""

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
        return "failed", "No seat gave a usable answer."
    if ledger.triaged:
        return "single", (
            f"Triage found no need for a panel. `advpanel resume {run}` opens one, "
            "as does `advpanel ask` without --auto."
        )
    if request.require_tier and (tier is None or not meets_tier(ledger, request)):
        ran = f"the panel measured tier {tier}" if tier else "only one seat answered"
        return "failed", f"Tier {request.require_tier} was required, but {ran}."
    if tier is None:
        return "single", "Only one seat gave a usable answer."
    faults = [
        f"{seat.name} ({seat.role}) {_FATES[seat.state]}"
        for seat in ledger.seats.values()
        if seat.state in _FATES
    ]
    faults += [f"{ledger.seats[label].name} made no attack" for label in sorted(ledger.no_attempt)]
    asked = tier_of(
        [
            *map(expected, request.roster.seats),
            *(identify(None, recorded.model) for recorded in request.recorded),
        ]
    )
    if tier > asked:
        faults.append(f"the panel measured tier {tier}, not {asked}")
    return ("degraded", f"{'; '.join(faults)}.") if faults else ("complete", None)


_FATES = {"lost": "was lost after its answer", "replaced": "was replaced", "failed": "failed"}
