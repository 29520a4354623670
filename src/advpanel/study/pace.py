"""The limits that a study puts on its providers, and the rows that keep them busy."""

from collections import Counter
from collections.abc import Mapping

from advpanel.config import suggest
from advpanel.errors import UsageError
from advpanel.seats.base import SeatSpec
from advpanel.seats.pool import SMALL_LIMITS, route_of
from advpanel.seats.roster import Roster

# One figure for every provider, or figures by seat or backend, with "" for the rest.
Limit = int | Mapping[str, int] | None


def paced(roster: Roster, concurrency: Limit, rate: Limit) -> Roster:
    everyone = [*roster.sitting, *roster.bench]
    at_once = _by_name("--concurrency", concurrency, everyone)
    rates = _by_name("--rate", rate, everyone)

    def limited(spec: SeatSpec) -> SeatSpec:
        calls = at_once.get("")
        if calls and spec.kind in SMALL_LIMITS:  # raised only by name, since it takes memory
            calls = min(calls, route_of(spec).at_once)
        calls = at_once.get(spec.name) or at_once.get(spec.kind) or calls or spec.concurrency
        per_minute = rates.get(spec.name) or rates.get(spec.kind) or rates.get("") or spec.rate
        return spec.model_copy(update={"concurrency": calls, "rate": per_minute})

    return roster.with_each(limited)


def rows_at_once(roster: Roster) -> int:
    """Twice what fills the narrowest provider, since a row also waits on checks and other seats."""
    seats = Counter(map(route_of, [*roster.seats, *roster.critics]))
    if any(route.kind == "local" for route in seats):
        return 1  # rows that took turns would push each other out of the model's cache
    return max(1, min((2 * route.at_once // count for route, count in seats.items()), default=1))


def _by_name(option: str, limit: Limit, seats: list[SeatSpec]) -> dict[str, int]:
    figures = {"": limit} if isinstance(limit, int) else dict(limit or {})
    names = dict.fromkeys(name for seat in seats for name in (seat.kind, seat.name))
    for name, figure in figures.items():
        if name and name not in names:
            raise UsageError(f"{option} names {name}, which has no seat. {suggest(name, names)}")
        if figure < 1:
            raise UsageError(f"{option} must be at least 1.")
    return figures
