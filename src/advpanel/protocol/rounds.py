"""The protocol. Calls, retries, storage and display all lie underneath it."""

from functools import partial

from advpanel.protocol import turns
from advpanel.protocol.panel import Panel
from advpanel.protocol.standins import replace_early, replace_failed
from advpanel.protocol.status import meets_tier
from advpanel.protocol.synthesis import synthesise
from advpanel.protocol.triage import is_low_stakes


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
    seated, answer = panel.sitting("panelist"), partial(turns.answer, panel)
    await panel.in_parallel("answer", seated, answer, partial(replace_early, panel, seated))
    while stand_ins := replace_failed(panel):
        await panel.in_parallel("answer", stand_ins, answer)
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
