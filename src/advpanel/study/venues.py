"""Where a study's rows run: in this process, or on the workers of a queue."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol, Self

from advpanel.engine import Engine, study_id
from advpanel.events import Listener
from advpanel.material.secrets import mask
from advpanel.options import Options, Recorded
from advpanel.plan import Plan, plan
from advpanel.protocol.brief import write_brief
from advpanel.protocol.budget import Budget
from advpanel.protocol.preparation import check_usable, fitted
from advpanel.protocol.request import Request
from advpanel.result import Result
from advpanel.seats.base import Usage
from advpanel.study.items import Item
from advpanel.study.pace import Limit, paced, rows_at_once

if TYPE_CHECKING:
    from advpanel.queue import Remote


class Venue(Protocol):
    # The rows at once that keep it busy, and what to expect a row to cost until some have ended.
    @property
    def jobs(self) -> int: ...

    @property
    def first_guess(self) -> float: ...

    @property
    def caps_rows(self) -> bool:
        """Whether a row stops at the end of its room, and not at the end of the budget."""

    def run_of(self, item: Item, key: str) -> str:
        """The id of a row's run. Raises UsageError for a row that cannot be asked."""

    async def ask(self, item: Item, key: str, room: float, listener: Listener) -> Result:
        """Run a row, and charge the study's budget, which has set `room` dollars aside for it."""


@dataclass(frozen=True)
class Here:
    """Each call is checked against the study's budget itself."""

    engine: Engine
    options: Options
    budget: Budget
    shared: Request  # the panel and the material, which are found once for all the rows
    caps_rows = False

    @classmethod
    async def open(
        cls, engine: Engine, options: Options, budget: Budget, concurrency: Limit, rate: Limit
    ) -> Self:
        shared = await engine.prepare("?", replace(options, deadline=None))
        roster = paced(shared.roster, concurrency, rate)
        return cls(engine, options, budget, shared.model_copy(update={"roster": roster}))

    @property
    def jobs(self) -> int:
        return rows_at_once(self.shared.roster)

    @property
    def first_guess(self) -> float:
        row = self.plan(0)
        return self.budget.charge(Usage(calls=row.least_calls, cost_usd=row.least_cost_usd)).dollars

    def plan(self, characters: int) -> Plan:
        return plan(self.shared.roster, self.options, self.shared.brief.characters + characters)

    def run_of(self, item: Item, key: str) -> str:
        return study_id(key, self._request(item))

    async def ask(self, item: Item, key: str, room: float, listener: Listener) -> Result:
        return await self.engine.run(self._request(item), listener, key, self.budget)

    def _request(self, item: Item) -> Request:
        shared = self.shared
        options = _for_row(replace(self.options, files=(), context=shared.brief.context), item)
        check_usable(options)
        # Under one boundary, a provider caches the files from row to row.
        fields = ("files", "left_out", "boundary") if shared.brief.files else ("left_out",)
        material = {field: getattr(shared.brief, field) for field in fields}
        brief = write_brief(item.question, options).model_copy(update=material)
        own = {
            "brief": fitted(brief, shared.roster),
            "challenge": options.challenge and mask(options.challenge),
            "recorded": tuple(Recorded(each.model, mask(each.text)) for each in item.recorded),
            "auto": shared.auto and not options.challenge,
        }
        return shared.model_copy(update=own)


@dataclass(frozen=True)
class Away:
    """A worker cannot see the study's budget, so its room is a row's cap."""

    engine: Engine
    options: Options
    budget: Budget
    remote: "Remote"
    jobs = 1000
    first_guess = 0.1
    caps_rows = True

    def run_of(self, item: Item, key: str) -> str:
        return self.remote.run_of(item.question, _for_row(self.options, item), key)

    async def ask(self, item: Item, key: str, room: float, listener: Listener) -> Result:
        run = self.run_of(item, key)
        before = Counter(self.engine.spent(run))
        cap = room + sum(self.budget.charge(usage).dollars for usage in before.elements())
        options = replace(_for_row(self.options, item), max_cost=cap, deadline=None)
        try:
            return await self.remote.ask(item.question, options, listener, key)
        finally:
            for usage in (Counter(self.engine.spent(run)) - before).elements():
                self.budget.spend(usage)


def _for_row(options: Options, item: Item) -> Options:
    return replace(
        options,
        context="\n\n".join(filter(None, [options.context, item.context])),
        challenge=item.challenge or options.challenge,
        recorded=item.recorded,
    )
