"""Round 1's replacements for the seats that fail, from the next tier down."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from advpanel.protocol.panel import Panel
from advpanel.protocol.voice import Voice
from advpanel.record import Record
from advpanel.seats.families import intended, tier_of
from advpanel.seats.roster import replacement

# Seats that share a cause, such as a key or a network, fail within this of each other.
_GRACE_SECONDS = 1


class _Early(Record):
    alone: bool


def replace_failed(panel: Panel) -> list[Voice]:
    stand_ins = []
    for voice in list(panel.voices.values()):
        seat = voice.speaker.seat
        if seat.role == "panelist" and seat.state == "failed":
            failed = [each for each in panel.voices.values() if each.speaker.seat.error]
            stand_ins.append(_stand_in(panel, voice, panel.sitting("panelist"), failed))
    return [voice for voice in stand_ins if voice]


async def replace_early(
    panel: Panel, seated: Sequence[Voice], failed: Voice, round_over: asyncio.Event
) -> Voice | None:
    """A seat that fails alone is replaced while the others are still at work."""
    others = [voice for voice in seated if voice is not failed]

    async def watch() -> _Early:
        with suppress(TimeoutError):
            await asyncio.wait_for(round_over.wait(), _GRACE_SECONDS)
        joined = any(voice.speaker.seat.error for voice in others)
        return _Early(alone=not (joined or round_over.is_set()))

    # Timing decides this, so a replay has to read it from the journal.
    key = [panel.ledger.part, failed.speaker.seat.label]
    early = await panel.calls.once("stand-in", key, _Early, watch)
    return _stand_in(panel, failed, others, [failed]) if early.alone else None


def _stand_in(
    panel: Panel, voice: Voice, working: Sequence[Voice], failed: Sequence[Voice]
) -> Voice | None:
    specs = [each.speaker.spec for each in working]
    spec = replacement(panel.request.roster, specs, [each.speaker.spec for each in failed])
    # A stand-in that cannot bring the panel to a required tier would be a wasted call.
    tier_to_reach = (panel.request.require_tier or 3) if working else 3
    if spec is None or tier_of(map(intended, [*specs, spec])) > tier_to_reach:
        return None
    seat = voice.speaker.seat
    seat.state = "replaced"
    return panel.seat(spec, "panelist", replaces=seat.label, beside=working)
