"""Every call and check of a run, journalled before it is used and never made twice."""

import asyncio
import hashlib
import json
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from advpanel.evidence.runs import CannotRun, Ran
from advpanel.evidence.sandbox import NoSandbox, Sandbox
from advpanel.journal import Steps
from advpanel.material.secrets import mask
from advpanel.protocol.budget import Budget, Stopped
from advpanel.protocol.request import Bounds
from advpanel.record import Record
from advpanel.seats.base import Failure, Prompt, Reply, SeatSpec, Usage

_RETRIES = 2
_LONGEST_WAIT = 120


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


class CheckRun(Record):
    ran: Ran | None = None
    not_run: str = ""


class Calls:
    """With no world, this replays a journal and stops where the journal does."""

    def __init__(self, steps: Steps, bounds: Bounds, world: World | None) -> None:
        self._steps, self._bounds, self._world = steps, bounds, world
        self._budget = Budget(bounds.max_cost, [call.usage for call in self.made()])
        self._running: dict[str, asyncio.Lock] = {}

    def made(self) -> list[Call]:
        return self._steps.all("call/", Call)

    async def complete(
        self, seat: str, step: str, spec: SeatSpec, prompt: Prompt, on_retry: Callable[[str], None]
    ) -> Reply | Failure:
        wait = 0.0
        for attempt in range(_RETRIES + 1):
            key = f"call/{seat}/{step}/{attempt}"
            call = self._steps.get(key, Call)
            if call is None:
                call = await self._call(seat, spec, prompt, wait)
                self._steps.put(key, call)
            outcome = call.outcome
            if isinstance(outcome, Reply) or not outcome.transient:
                break
            wait = 0.5 * 2**attempt if outcome.retry_after is None else outcome.retry_after
            if wait > min(_LONGEST_WAIT, self._bounds.timeout):
                break
            if attempt < _RETRIES:
                on_retry(outcome.detail)
        return outcome

    async def execute(
        self,
        material: Mapping[str, str],
        argv: Sequence[str],
        needed: Mapping[str, str],
        turn: int,
    ) -> Ran:
        """Seats often propose the same check, which then runs once."""
        key = f"check/{_digest([argv, needed, turn])}"
        async with self._running.setdefault(key, asyncio.Lock()):
            run = self._steps.get(key, CheckRun)
            if run is None:
                run = await self._run(argv, {**material, **needed})
                self._steps.put(key, run)
        if run.ran is None:
            raise CannotRun(run.not_run)
        return run.ran

    async def _call(self, seat: str, spec: SeatSpec, prompt: Prompt, wait: float) -> Call:
        if self._world is None:
            raise Stopped("It was interrupted.")
        await asyncio.sleep(wait)
        started = time.monotonic()
        async with self._budget.reserve(spec, prompt):
            outcome = await self._world.complete(spec, prompt, self._bounds.timeout)
        texts = [prompt.system, *(message.text for message in prompt.messages)]
        call = Call(seat=seat, prompt_hash=_digest(texts), seconds=time.monotonic() - started)
        if isinstance(outcome, Reply):
            masked = {"reply": outcome.model_copy(update={"text": mask(outcome.text)})}
            call = call.model_copy(update=masked)
        else:
            failure = outcome.model_copy(update={"detail": mask(outcome.detail)})
            call = call.model_copy(update={"failure": failure})
        self._budget.spend(call.usage)
        return call

    async def _run(self, argv: Sequence[str], files: Mapping[str, str]) -> CheckRun:
        if self._world is None:
            raise CannotRun("The run stopped before this check.")
        sandbox = await self._world.sandbox()
        if isinstance(sandbox, NoSandbox):
            return CheckRun(not_run=f"No sandbox works here. {sandbox.reason} {sandbox.fix}")
        return CheckRun(ran=Ran(execution=await sandbox.run(argv, files), runtime=sandbox.runtime))


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]
