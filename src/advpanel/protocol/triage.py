"""Whether a question deserves a panel. It never asks how sure a model is."""

from advpanel.language import tr
from advpanel.protocol.panel import Entry, Panel
from advpanel.protocol.replies import Triage
from advpanel.protocol.voice import Conversation


async def is_low_stakes(panel: Panel) -> bool:
    """Any failure or doubt opens the panel."""
    roster = panel.request.roster
    spec = roster.facilitator or roster.seats[0]
    if spec.kind == "local":
        return False
    ratings: list[Triage] = []

    async def rate(voice: Conversation) -> Entry:
        rating = await voice.triage()
        return lambda: ratings.append(rating)

    rater = panel.facilitator(spec)
    await panel.in_parallel("triage", [rater], rate)
    seat = rater.speaker.seat
    if not ratings:
        seat.notes.append(tr("Triage failed, so the panel opened. {error}", error=seat.error))
        seat.state, seat.error = "unused", None
        return False
    rating = ratings[0]
    seat.notes.append(tr("Triage rated the stakes {stakes}.", stakes=tr(rating.stakes)))
    nothing_to_test = rating.contested is False and rating.checkable is False
    return rating.stakes == "low" or (rating.stakes == "medium" and nothing_to_test)
