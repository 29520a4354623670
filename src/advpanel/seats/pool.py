"""The backends and the sandbox that runs share, each opened when it is first needed."""

import asyncio
from collections import Counter
from typing import NamedTuple

from advpanel.events import Listener
from advpanel.evidence.sandbox import NoSandbox, Sandbox, find_sandbox
from advpanel.seats.backends import open_backend
from advpanel.seats.base import Backend, Failure, Kind, Prompt, Reply, SeatSpec, Usage
from advpanel.seats.local import LocalBackend
from advpanel.seats.prices import estimate
from advpanel.seats.throttle import Throttle

# Calls at once for what runs on this machine. A call of a program is a process of a few hundred
# megabytes, and a call that waits in Ollama's own queue is using up its time limit.
SMALL_LIMITS: dict[Kind, int] = {
    "claude": 10, "codex": 10, "gemini": 10, "opencode": 10, "cmd": 10, "ollama": 4,
}  # fmt: skip
_HOSTED_LIMIT = 64
_LONGEST_WAIT = 120
_MOST_REFUSALS = 5


class Route(NamedTuple):
    """A provider and its limits, which all the seats on it share."""

    kind: Kind
    url: str | None
    command: tuple[str, ...]
    at_once: int
    per_minute: int | None


def route_of(spec: SeatSpec) -> Route:
    usual = SMALL_LIMITS.get(spec.kind, _HOSTED_LIMIT)
    # An embedded model needs every core, so no two run at once.
    at_once = 1 if spec.kind == "local" else spec.concurrency or usual
    return Route(spec.kind, spec.url, spec.command, at_once, spec.rate)


def is_too_long(wait: float, timeout: float) -> bool:
    """A provider that asks for such a wait is out of reach for now."""
    return wait > min(_LONGEST_WAIT, timeout)


class Pool:
    def __init__(self) -> None:
        self.listener: Listener = lambda event: None
        self._backends: dict[object, Backend] = {}
        self._throttles: dict[Route, Throttle] = {}
        self._replies: Counter[str] = Counter()  # by seat
        self._sandbox: asyncio.Task[Sandbox | NoSandbox] | None = None

    async def complete(self, spec: SeatSpec, prompt: Prompt, timeout: float) -> Reply | Failure:
        """A rate limit is no failure of the seat while its other calls are getting through."""
        route = route_of(spec)
        if route not in self._throttles:
            self._throttles[route] = Throttle(route.at_once, route.per_minute)
        throttle = self._throttles[route]
        for _ in range(_MOST_REFUSALS):
            replies = self._replies[spec.name]
            async with throttle.turn():
                outcome = await self._call(spec, prompt, timeout)
            if isinstance(outcome, Reply):
                self._replies[spec.name] += 1
                throttle.served()
                break
            if outcome.cause != "rate_limit" or is_too_long(outcome.retry_after or 0, timeout):
                break
            throttle.refused(outcome.retry_after)
            if not outcome.transient or self._replies[spec.name] == replies:
                break
        return outcome

    async def _call(self, spec: SeatSpec, prompt: Prompt, timeout: float) -> Reply | Failure:
        """The time limit starts when the call does, after any wait for a turn or a download."""
        identity = spec.model if spec.kind == "local" else spec
        if identity not in self._backends:
            self._backends[identity] = open_backend(spec, lambda event: self.listener(event))
        backend = self._backends[identity]
        if isinstance(backend, LocalBackend) and (failure := await backend.load()):
            return failure
        try:
            async with asyncio.timeout(timeout):
                return await backend.complete(prompt)
        except TimeoutError:
            # The provider may have gone on working, and billed for it.
            usage = Usage(calls=1, cost_usd=0 if estimate(spec, 1, 1) == 0 else None)
            return Failure(cause="timeout", detail=f"no reply within {timeout:g} s", usage=usage)

    async def sandbox(self) -> Sandbox | NoSandbox:
        self._sandbox = self._sandbox or asyncio.create_task(find_sandbox())
        return await asyncio.shield(self._sandbox)

    async def close(self) -> None:
        if self._sandbox:
            self._sandbox.cancel()
            await asyncio.wait([self._sandbox])
        await asyncio.gather(*(backend.close() for backend in self._backends.values()))
