"""What a run would do and cost, worked out without calling a model."""

from collections.abc import Iterable, Sequence

from advpanel.options import Options
from advpanel.record import Record
from advpanel.report.plain import inert_line
from advpanel.report.words import say
from advpanel.seats.agents import is_metered, is_subscription
from advpanel.seats.base import SeatSpec
from advpanel.seats.families import expected, identify, intended, tier_of
from advpanel.seats.prices import estimate
from advpanel.seats.roster import Roster

# Round figures for the estimate, in tokens. Output includes reasoning, which no later prompt holds.
_INSTRUCTIONS = 1000
_REPLY = 800
_OUTPUT = 2500
_CHARACTERS_PER_TOKEN = 4
_MOST_RULINGS = 2


class PlannedSeat(Record):
    name: str
    model: str | None  # None is the backend's own default
    family: str | None
    url: str | None
    billing: str


class Plan(Record):
    seats: tuple[PlannedSeat, ...]
    critics: tuple[PlannedSeat, ...]
    facilitator: PlannedSeat | None
    bench: tuple[PlannedSeat, ...]
    tier: int  # if every seat serves what is asked of it
    best_tier: int  # if the replies also show each model to be the one intended
    required_tier: int | None
    least_calls: int
    most_calls: int | None  # before retries; None where the embedded model splits a round in steps
    least_cost_usd: float | None  # None is unknown
    most_cost_usd: float | None
    max_cost_usd: float


def plan(roster: Roster, options: Options, *part_characters: int) -> Plan:
    """Each of `part_characters` is the size of one brief: a large review has several."""
    speakers = (*roster.seats, *roster.critics)
    answers = len(roster.seats) + len(options.recorded)
    briefs = [_INSTRUCTIONS + size // _CHARACTERS_PER_TOKEN for size in part_characters]
    # Each call is a seat and its input tokens. Every round adds its replies to the next prompt.
    certain = [(seat, brief) for brief in briefs for seat in roster.seats]
    certain += [(seat, brief + answers * _REPLY) for brief in briefs for seat in speakers]
    repliers = () if options.quick else roster.seats
    judges = (roster.facilitator,) if roster.facilitator else speakers[:_MOST_RULINGS]
    possible = [(seat, brief + 2 * answers * _REPLY) for brief in briefs for seat in repliers]
    possible += [(seat, brief + 3 * answers * _REPLY) for brief in briefs for seat in judges]
    stepped = any(seat.kind == "local" for seat, _ in certain + possible)
    recorded = [identify(None, answer.model) for answer in options.recorded]
    return Plan(
        seats=tuple(map(_planned, roster.seats)),
        critics=tuple(map(_planned, roster.critics)),
        facilitator=_planned(roster.facilitator) if roster.facilitator else None,
        bench=tuple(map(_planned, roster.bench)),
        tier=tier_of([*map(expected, roster.seats), *recorded]),
        best_tier=tier_of([*map(intended, roster.seats), *recorded]),
        required_tier=options.require_tier,
        least_calls=len(certain),
        most_calls=None if stepped else len(certain + possible),
        least_cost_usd=_cost(certain),
        most_cost_usd=_cost(certain + possible),
        max_cost_usd=options.max_cost,
    )


def describe(plan: Plan) -> str:
    """The plan as lines that are safe to print."""
    calls = (
        f"at least {plan.least_calls}; the embedded model takes several small steps a round"
        if plan.most_calls is None
        else f"{plan.least_calls} to {plan.most_calls}, before any retry or replacement"
    )
    return f"{describe_panel(plan)}\n{_rows([('Calls', calls), ('Cost', _price(plan))])}"


def describe_panel(plan: Plan) -> str:
    """Who would sit, without the calls and the cost."""
    roles: dict[str, Sequence[PlannedSeat]] = {
        "Seat": plan.seats,
        "Critic": plan.critics,
        "Facilitator": [plan.facilitator] if plan.facilitator else [],
        "Replacement": plan.bench,
    }
    rows = [(role, _seat(seat)) for role, seats in roles.items() for seat in seats]
    tier = f"{plan.tier} expected ({say(f'tier.{plan.tier}')})"
    if plan.best_tier < plan.tier:
        tier += f", or {plan.best_tier} if the replies show the models to differ"
    if plan.required_tier and plan.required_tier < plan.best_tier:
        tier += f"; that would fail --require-tier {plan.required_tier}"
    return _rows([*rows, ("Tier", tier)])


def _planned(spec: SeatSpec) -> PlannedSeat:
    billing = "no key"
    if is_subscription(spec):
        billing = "subscription"
    elif is_metered(spec):
        billing = f"billed to {spec.key_env or 'its own login'}"
    family = expected(spec).family
    return PlannedSeat(
        name=spec.name, model=spec.model, family=family, url=spec.url, billing=billing
    )


def _cost(calls: Iterable[tuple[SeatSpec, int]]) -> float | None:
    prices = [estimate(seat, tokens, _OUTPUT) for seat, tokens in calls]
    return None if None in prices else round(sum(filter(None, prices), 0.0), 6)


def _seat(seat: PlannedSeat) -> str:
    unsaid = [part for part in (seat.model, seat.url) if part and part not in seat.name]
    family = say("seat.family", family=seat.family) if seat.family else say("seat.no_family")
    return f"{seat.name} ({', '.join([*unsaid, family, seat.billing])})"


def _price(plan: Plan) -> str:
    least, most = plan.least_cost_usd, plan.most_cost_usd
    if least is None or most is None:
        return "unknown, since a seat's price is not known"
    if most == 0:
        return "nothing is billed by the token"
    over = f", which may pass --max-cost {plan.max_cost_usd:g}" if most > plan.max_cost_usd else ""
    digits = 2 if least >= 0.01 else 4
    return f"about ${least:.{digits}f} to ${most:.{digits}f}{over}"


def _rows(rows: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"{label:<12} {inert_line(text)}" for label, text in rows)
