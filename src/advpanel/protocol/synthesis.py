"""The facilitator's turn: who rules, on what, and who takes over if that model fails."""

from dataclasses import replace
from functools import partial

from advpanel.protocol.ledger import CONFLICT
from advpanel.protocol.panel import Entry, Panel
from advpanel.protocol.tally import Tally, tally
from advpanel.protocol.voice import Conversation
from advpanel.seats.base import SeatSpec
from advpanel.seats.families import intended, same_model


async def synthesise(panel: Panel) -> None:
    ledger = panel.ledger
    count = tally(ledger)
    if panel.request.review:
        # Findings are not voted on, so only the attacks on them need a ruling.
        count = replace(count, camps=count.camps[:1])
    disputed = bool(count.rivals or _open_attacks(count, panel))
    needs_prose = count.leader.answer is None and not panel.request.review
    if ledger.truth or not (disputed or needs_prose):
        return
    named, own = panel.request.roster.facilitator, _panel_models(panel)
    candidates = [spec for spec in (named, *own) if spec and spec.kind != "local"]
    replaces = None
    while candidates and not ledger.syntheses:
        first = candidates.pop(0)
        # A seat's model is judging itself, so a second judge reads the debate in reverse.
        self_judged = disputed and (first is not named or _is_on_panel(first, panel))
        second = next((spec for spec in candidates if spec != first), first)
        judges = [panel.facilitator(first, replaces)]
        judges += [panel.facilitator(second)] if self_judged else []
        ledger.judges_needed = len(judges)
        await panel.in_parallel("synthesis", judges, partial(_rule, panel, count, judges[0]))
        failed = [judge.speaker for judge in judges if judge.speaker.seat.error]
        candidates = [spec for spec in candidates if all(spec != f.spec for f in failed)]
        replaces = judges[0].speaker.seat.label


async def _rule(panel: Panel, count: Tally, first: Conversation, judge: Conversation) -> Entry:
    ledger = panel.ledger
    order = 1 if judge is first else -1
    states = {entry.id: entry.state for entry in count.audit}
    sides = sorted(sorted(camp.seats) for camp in [count.leader, *count.rivals])
    reply = await judge.synthesise(
        answers=[answer for _, answer in sorted(ledger.on_the_table.items())][::order],
        finals=ledger.finals,
        attacks=[(a, states[a.id]) for a in ledger.attacks if a.target][::order],
        responses=ledger.responses,
        conflict=CONFLICT,
        sides=sides[::order] if count.rivals else [],
        open_attacks=_open_attacks(count, panel)[::order],
    )
    return partial(panel.clerk.enter_synthesis, judge.speaker.seat.label, reply)


def _open_attacks(count: Tally, panel: Panel) -> list[str]:
    """Attacks that only a ruling can decide. An outside answer has nobody to defend it."""
    challenge = panel.ledger.challenge
    return [
        entry.id
        for entry in count.audit
        if entry.state == "contested"
        or (entry.state == "unanswered" and challenge and entry.target == challenge.label)
    ]


def _panel_models(panel: Panel) -> list[SeatSpec]:
    """The models that still sit, with one of each family first."""
    speakers = [voice.speaker for voice in panel.sitting("panelist")]
    families = [speaker.seat.identity.family for speaker in speakers]
    ranked = sorted(enumerate(speakers), key=lambda s: families[: s[0]].count(families[s[0]]))
    return [speaker.spec for _, speaker in ranked]


def _is_on_panel(spec: SeatSpec, panel: Panel) -> bool:
    seats = [panel.ledger.seats[label] for label in panel.ledger.answers]
    model = intended(spec).model
    return any(seat.spec == spec or same_model(model, seat.identity.model) for seat in seats)
