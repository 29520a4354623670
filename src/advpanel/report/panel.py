"""The sections on who really sat, and what it cost."""

import re

from advpanel.language import tr
from advpanel.report.blocks import Item, Tone, optional
from advpanel.report.words import aside, listed, say
from advpanel.result import Result, Seat
from advpanel.seats.base import Usage


def seats(result: Result, full: bool) -> Item:
    tier = result.panel.tier
    summary = listed([say("tier", tier=tier), say(f"tier.{tier}")]) if tier else say("tier.none")
    items = []
    noted: dict[str, list[str]] = {}
    first_of: dict[str, Seat] = {}
    judges: dict[str, str] = {}  # facilitators whose model has a seat, and that seat
    for seat in sorted(result.panel.seats, key=lambda seat: seat.label):
        if full or seat.state != "unused" or seat.error:
            model = _model(seat)
            first = first_of.setdefault(model, seat)
            if first is seat:
                items.append(_seat(seat, model))
            elif not full and (seat.role, seat.state, seat.replaces) == ("facilitator", "ok", None):
                judges[seat.label] = first.label
            else:
                items.append(_seat(seat, say("seat.same", seat=first.label)))
        for note in dict.fromkeys(seat.notes):
            noted.setdefault(note, []).append(seat.label)
    if judges:
        same = say("seat.same", seat=listed(judges.values()))
        items.append(Item(aside(listed(judges), say("role.facilitator")), same))
    items += [Item(say("seat.note", seats=listed(labels)), note) for note, labels in noted.items()]
    return Item(say("panel"), summary, items)


def _seat(seat: Seat, model: str) -> Item:
    label = aside(
        seat.label,
        None if seat.role in ("panelist", seat.label) else say(f"role.{seat.role}"),
        seat.replaces and say("seat.replaces", seat=seat.replaces),
        None if seat.state == "ok" else say(f"seat.{seat.state}"),
    )
    tone: Tone = "plain" if seat.state in ("ok", "unused") else "bad"
    return Item(
        label, listed([model, seat.method and tr(seat.method)]), optional("", seat.error), tone
    )


def _model(seat: Seat) -> str:
    if seat.served is None:
        model = aside(seat.requested, say("seat.unconfirmed"))
    elif re.search(rf"(^|:){re.escape(seat.served)}($|[@+])", seat.requested):
        model = seat.requested
    else:
        model = aside(seat.served, say("seat.requested", model=seat.requested))
    family = say("seat.family", family=seat.family) if seat.family else say("seat.no_family")
    return listed([model, family])


def usage_by_seat(result: Result, label: str) -> Item:
    total = listed([_usage(result.usage), say("usage.seconds", seconds=result.seconds)])
    called = [seat for seat in result.panel.seats if seat.usage.calls]
    called.sort(key=lambda seat: seat.label)
    return Item(label, total, [Item(seat.label, _usage(seat.usage)) for seat in called])


def _usage(usage: Usage) -> str:
    parts = [say("usage.call" if usage.calls == 1 else "usage.calls", count=usage.calls)]
    if usage.input_tokens or usage.output_tokens:  # some backends count none
        cached = say("usage.cached", count=usage.cached_tokens) if usage.cached_tokens else None
        parts.append(aside(say("usage.input", count=usage.input_tokens), cached))
        parts.append(say("usage.output", count=usage.output_tokens))
    return listed([*parts, _cost(usage.cost_usd)])


def _cost(usd: float | None) -> str:
    if usd is None:
        return say("usage.unknown_cost")
    if 0 < usd < 0.0001:
        return say("usage.tiny_cost")
    return say("usage.cost", usd=f"{usd:.4f}" if 0 < usd < 0.1 else f"{usd:,.2f}")
