"""Every call and check of a run, journalled before it is used and never made twice."""

import asyncio
import hashlib
import json
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Protocol, TypeVar

from advpanel.evidence.runs import CannotRun, Ran
from advpanel.evidence.sandbox import NoSandbox, Sandbox
from advpanel.journal import Steps
from advpanel.language import tr
from advpanel.material.secrets import mask
from advpanel.protocol.budget import Budget, interrupted
from advpanel.protocol.request import Bounds
from advpanel.record import Record
from advpanel.seats.base import Failure, Prompt, Reply, SeatSpec, Usage
from advpanel.seats.pool import is_too_long

Value = TypeVar("Value", bound=Record)

_RETRIES = 2


class World(Protocol):
    """What a live run can reach."""

    async def complete(self, spec: SeatSpec, prompt: Prompt, timeout: float) -> Reply | Failure: ...

    async def sandbox(self) -> Sandbox | NoSandbox: ...


class Call(Record):
    seat: str
    prompt_hash: str
    seconds: float
    reply: Reply | None = None
    failure: Failure | None = None

    @property
    def outcome(self) -> Reply | Failure:
        outcome = self.reply or self.failure
        assert outcome is not None
        return outcome

    @property
    def usage(self) -> Usage:
        return self.outcome.usage or Usage(calls=1)


class _Unavailable(Record):
    why: str


class Calls:
    """With no world, this replays a journal and stops where the journal does.

    A `budget` that other runs share must already count this run's earlier calls.
    """

    def __init__(
        self, steps: Steps, bounds: Bounds, world: World | None, budget: Budget | None = None
    ) -> None:
        self._steps, self._bounds, self._world = steps, bounds, world
        self.budget = budget or Budget(bounds.max_cost)
        for call in () if budget else self.made():
            self.budget.spend(call.usage)
        self._running: dict[str, asyncio.Lock] = {}

    def made(self) -> list[Call]:
        return self._steps.all("call/", Call)

    async def complete(
        self, seat: str, step: str, spec: SeatSpec, prompt: Prompt, on_retry: Callable[[str], None]
    ) -> Call:
        """The last of up to three attempts. Only a transient failure is sent again."""
        wait = 0.0
        for attempt in range(_RETRIES + 1):
            key = f"call/{seat}/{step}/{attempt}"
            call = self._steps.get(key, Call) or self._keep(
                key, await self._call(seat, spec, prompt, wait)
            )
            outcome = call.outcome
            if isinstance(outcome, Reply) or not outcome.transient:
                break
            wait = 0.5 * 2**attempt if outcome.retry_after is None else outcome.retry_after
            if is_too_long(wait, self._bounds.timeout):
                break
            if attempt < _RETRIES:
                on_retry(outcome.detail)
        return call

    async def execute(
        self,
        material: Mapping[str, str],
        argv: Sequence[str],
        needed: Mapping[str, str],
        turn: int,
    ) -> Ran:
        async def run() -> Ran:
            sandbox = await self.sandbox()
            execution = await sandbox.run(argv, {**material, **needed})
            return Ran(execution=execution, runtime=sandbox.runtime)

        return await self.once("execution", [argv, needed, turn], Ran, run)

    async def sandbox(self) -> Sandbox:
        if self._world is None:
            raise CannotRun(tr("The run stopped before this check."))
        # Later prompts were built on checks that did not run, so this holds for the whole run.
        if known := self._steps.get("no sandbox", _Unavailable):
            raise CannotRun(known.why)
        sandbox = await self._world.sandbox()
        if isinstance(sandbox, NoSandbox):
            why = tr("No sandbox works here. {detail}", detail=f"{sandbox.reason} {sandbox.fix}")
            self._steps.put("no sandbox", _Unavailable(why=why))
            raise CannotRun(why)
        return sandbox

    async def once(
        self, kind: str, inputs: object, shape: type[Value], make: Callable[[], Awaitable[Value]]
    ) -> Value:
        """Seats often propose the same check at the same time, and it then runs once."""
        key = f"{kind}/{_digest(inputs)}"
        async with self._running.setdefault(key, asyncio.Lock()):
            return self._steps.get(key, shape) or self._keep(key, await make())

    def remember(
        self, kind: str, inputs: object, shape: type[Value], make: Callable[[], Value]
    ) -> Value:
        key = f"{kind}/{_digest(inputs)}"
        return self._steps.get(key, shape) or self._keep(key, make())

    def _keep(self, key: str, value: Value) -> Value:
        if self._world:
            self._steps.put(key, value)
        return value

    async def _call(self, seat: str, spec: SeatSpec, prompt: Prompt, wait: float) -> Call:
        if self._world is None:
            raise interrupted()
        await asyncio.sleep(wait)
        started = time.monotonic()
        send = partial(self._world.complete, spec, prompt, self._bounds.timeout)
        outcome = await self.budget.pay_for(spec, prompt, send)
        texts = [prompt.system, *(message.text for message in prompt.messages)]
        call = Call(seat=seat, prompt_hash=_digest(texts), seconds=time.monotonic() - started)
        if isinstance(outcome, Reply):
            masked = {"reply": outcome.model_copy(update={"text": mask(outcome.text)})}
            call = call.model_copy(update=masked)
        else:
            failure = outcome.model_copy(update={"detail": mask(outcome.detail)})
            call = call.model_copy(update={"failure": failure})
        return call


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]
