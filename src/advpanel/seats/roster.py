"""Who sits, who waits on the bench, and who takes a failed seat's place."""

from collections.abc import Callable, Iterable, Sequence

from advpanel.config import AGENT_CLIS, Config
from advpanel.errors import UsageError
from advpanel.options import Options
from advpanel.record import Record
from advpanel.seats.agents import is_metered, is_subscription, locate
from advpanel.seats.agents.status import agent_for, not_found
from advpanel.seats.base import SeatSpec
from advpanel.seats.discovery import Candidate, discover
from advpanel.seats.families import default_models, intended, strength_of, tier_of
from advpanel.seats.spec import config_folder, parse_seat, parse_seat_from

MOST_SEATS = 4
# A model this many times smaller than the best on offer adds more noise than independence.
_STRENGTH_RATIO = 6


class Roster(Record):
    seats: tuple[SeatSpec, ...]
    critics: tuple[SeatSpec, ...] = ()
    bench: tuple[SeatSpec, ...] = ()
    facilitator: SeatSpec | None = None

    @property
    def sitting(self) -> list[SeatSpec]:
        """Everyone but the bench."""
        return [*self.seats, *self.critics, *filter(None, [self.facilitator])]

    def with_each(self, change: Callable[[SeatSpec], SeatSpec]) -> "Roster":
        return Roster(
            seats=tuple(map(change, self.seats)),
            critics=tuple(map(change, self.critics)),
            bench=tuple(map(change, self.bench)),
            facilitator=self.facilitator and change(self.facilitator),
        )


async def choose_roster(options: Options, config: Config) -> Roster:
    """The roster of a run. Dry runs and doctor call this too."""
    seats = _named(options.seats, config)
    critics = _named(options.critics, config)
    facilitator = None
    if options.facilitator is not None:
        facilitator = _installed(parse_seat(options.facilitator, config))
    elif config.facilitator and not options.recorded:
        facilitator = _configured(config.facilitator, config)
    if not (seats or options.recorded) and "default" in config.panels:
        seats = _named(["default"], config)
    if len(seats) > MOST_SEATS:
        raise UsageError(f"A panel has at most {MOST_SEATS} seats, and {len(seats)} were named.")
    if options.recorded and len(options.recorded) + len(seats) < 2:
        raise UsageError("One recorded answer is not a panel. Add another, or a seat with -m.")

    if seats or options.recorded:
        bench = _siblings(seats)
    else:
        candidates = await discover(config, _least_seats(options.thorough))
        seats, bench = _discovered(candidates, options.thorough)
        seats = seats or [parse_seat("local", config)]
    if not options.recorded:
        seats += seats[:1] * (_least_seats(options.thorough) - len(seats))
    return Roster(
        seats=tuple(seats), critics=tuple(critics), bench=tuple(bench), facilitator=facilitator
    )


def fell_back(roster: Roster, options: Options, config: Config) -> bool:
    """Whether the embedded model sits only because nothing else was found."""
    is_named = options.seats or "default" in config.panels
    return not is_named and any(seat.kind == "local" for seat in roster.seats)


def replacement(
    roster: Roster, working: Sequence[SeatSpec], failed: Sequence[SeatSpec]
) -> SeatSpec | None:
    """The best rung left: a new family, then a new model, then a working seat again."""
    lost = {_route(spec) for spec in failed}
    # A login or key that has only ever failed is not tried with another model.
    down = {_backend(spec) for spec in failed} - {_backend(spec) for spec in working}
    embedded_may_sit = all(spec.kind == "local" for spec in failed)
    bench = [spec for spec in roster.bench if _backend(spec) not in down]
    choices = [
        spec
        for spec in (*working, *bench)
        if _route(spec) not in lost and (spec.kind != "local" or embedded_may_sit)
    ]
    return min(choices, key=lambda spec: (_rung(spec, working), working.count(spec)), default=None)


def _least_seats(thorough: bool) -> int:
    return 3 if thorough else 2


def _named(texts: Iterable[str], config: Config) -> list[SeatSpec]:
    seats = []
    for text in texts:
        if members := config.panels.get(text.strip()):
            seats += [_configured(member, config) for member in members]
        else:
            seats.append(_installed(parse_seat(text, config)))
    return seats


def _configured(text: str, config: Config) -> SeatSpec:
    try:
        return _installed(parse_seat_from(config_folder(config), text, config))
    except UsageError as error:
        raise UsageError(f"{config.file}: {error}") from None


def _installed(spec: SeatSpec) -> SeatSpec:
    if spec.kind in AGENT_CLIS and locate(spec) is None:
        missing = not_found(agent_for(spec))
        raise UsageError(f"There is {missing.detail}. {missing.remedy}")
    return spec


def _siblings(seats: Sequence[SeatSpec]) -> list[SeatSpec]:
    """For each named backend, another model of the same family on the same login or key."""
    bench: dict[object, SeatSpec] = {}
    for seat in seats:
        models = [] if seat.kind == "local" else default_models(seat.kind)
        for model in filter(None, models[1:] + models[:1]):  # the dearest comes last
            name = f"{seat.kind}:{model}" + (f"+{seat.effort}" if seat.effort else "")
            sibling = seat.model_copy(update={"name": name, "model": model})
            dearer = is_metered(seat) and strength_of(model) > strength_of(seat.model)
            related = intended(sibling).family == intended(seat).family
            if related and not dearer and _rung(sibling, seats) < 3:
                bench.setdefault(_backend(seat), sibling)
    return list(bench.values())


def _discovered(
    candidates: Sequence[Candidate], thorough: bool
) -> tuple[list[SeatSpec], list[SeatSpec]]:
    """The most diverse seats of similar strength, and their bench."""
    best = max((candidate.strength for candidate in candidates), default=0)
    pool = [each.spec for each in candidates if each.strength * _STRENGTH_RATIO >= best]
    subscribed = {intended(spec).family for spec in pool if is_subscription(spec)}
    pool = [spec for spec in pool if not (is_metered(spec) and intended(spec).family in subscribed)]

    seats: list[SeatSpec] = []
    while pool and len(seats) < (MOST_SEATS if thorough else 2):
        choice = min(pool, key=lambda spec: _rung(spec, seats))
        if len(seats) >= _least_seats(thorough) and _rung(choice, seats) > 1:
            break  # a fourth seat is worth its calls only for a fourth family
        seats.append(choice)
        pool.remove(choice)

    backends = {_backend(seat) for seat in seats}
    bench: dict[object, SeatSpec] = {}
    for spec in sorted(pool, key=lambda spec: _rung(spec, seats)):
        # Another key stands only behind a panel that is billed by the token already.
        billed = is_metered(spec) and all(map(is_metered, seats))
        if _backend(spec) in backends or is_subscription(spec) or billed:
            bench.setdefault(_backend(spec), spec)
    return seats, list(bench.values())


def _rung(spec: SeatSpec, seated: Sequence[SeatSpec]) -> int:
    """1 if the seat would add a family, 2 if it would add a model, and otherwise 3."""
    return max((tier_of([intended(spec), intended(seat)]) for seat in seated), default=1)


def _backend(spec: SeatSpec) -> tuple[object, ...]:
    return spec.kind, spec.url, spec.key_env, spec.command


def _route(spec: SeatSpec) -> tuple[object, ...]:
    return *_backend(spec), spec.model
