"""The protocol. Calls, retries, storage and display all lie underneath it."""

from functools import partial

from advpanel.protocol import turns
from advpanel.protocol.panel import Panel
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
        await panel.in_parallel(
            "answer", panel.sitting("panelist")[:1], partial(turns.answer, panel)
        )
        ledger.triaged = bool(ledger.answers)
        if ledger.triaged:
            return

    # Round 1: blind answers. A seat that fails is replaced from the next tier down.
    waiting = panel.sitting("panelist")
    while waiting:
        await panel.in_parallel("answer", waiting, partial(turns.answer, panel))
        waiting = _replace_failed(panel)
    if len(ledger.answers) < 2 or not meets_tier(ledger, request):
        return

    # Round 2: every seat attacks the others, and the engine runs the checks that they bring.
    critics = panel.sitting("panelist", "critic")
    await panel.in_parallel("critique", critics, partial(turns.critique, panel))

    # Round 3: a seat with an attack standing against it concedes or defends.
    attacked = [
        voice for voice in panel.sitting("panelist") if turns.standing_against(panel, voice)
    ]
    if not request.quick:
        await panel.in_parallel("final", attacked, partial(turns.respond, panel))

    # Synthesis: a facilitator rules on whatever the evidence left open.
    await synthesise(panel)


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
