"""The backends and the sandbox that runs share, each opened when it is first needed."""

import asyncio

from advpanel.events import Listener
from advpanel.evidence.sandbox import NoSandbox, Sandbox, find_sandbox
from advpanel.seats.backends import open_backend
from advpanel.seats.base import Backend, Failure, Prompt, Reply, SeatSpec, Usage
from advpanel.seats.local import LocalBackend
from advpanel.seats.prices import estimate

# Each call of these is a process of a few hundred megabytes.
_AT_ONCE = dict.fromkeys(("claude", "codex", "gemini", "opencode", "cmd"), 10)


class Pool:
    def __init__(self) -> None:
        self.listener: Listener = lambda event: None
        self._backends: dict[object, Backend] = {}
        self._turns: dict[object, asyncio.Semaphore] = {}
        self._sandbox: asyncio.Task[Sandbox | NoSandbox] | None = None

    async def complete(self, spec: SeatSpec, prompt: Prompt, timeout: float) -> Reply | Failure:
        """The time limit starts when the call does, after any wait for a turn or a download."""
        embedded = spec.kind == "local"
        identity = spec.model if embedded else spec
        if identity not in self._backends:
            self._backends[identity] = open_backend(spec, lambda event: self.listener(event))
        backend = self._backends[identity]
        # An embedded model needs every core, so no two run at once.
        at_once = 1 if embedded else spec.concurrency or _AT_ONCE.get(spec.kind, 64)
        route = spec.kind, spec.url, spec.command, at_once
        async with self._turns.setdefault(route, asyncio.Semaphore(at_once)):
            if isinstance(backend, LocalBackend) and (failure := await backend.load()):
                return failure
            try:
                async with asyncio.timeout(timeout):
                    return await backend.complete(prompt)
            except TimeoutError:
                # The provider may have gone on working, and billed for it.
                usage = Usage(calls=1, cost_usd=0 if estimate(spec, 1, 1) == 0 else None)
                return Failure(
                    cause="timeout", detail=f"no reply within {timeout:g} s", usage=usage
                )

    async def sandbox(self) -> Sandbox | NoSandbox:
        self._sandbox = self._sandbox or asyncio.create_task(find_sandbox())
        return await asyncio.shield(self._sandbox)

    async def close(self) -> None:
        if self._sandbox:
            self._sandbox.cancel()
            await asyncio.wait([self._sandbox])
        await asyncio.gather(*(backend.close() for backend in self._backends.values()))
