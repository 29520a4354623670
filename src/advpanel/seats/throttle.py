"""The pace of calls to one provider, which every run of an engine shares."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_UNNAMED_PAUSE = 0.5
# Each reply makes room for this much of another call, so a slowed provider regains a quarter of
# its pace in the time of one call.
_RECOVERY = 0.25


class Throttle:
    def __init__(self, at_once: int, per_minute: int | None) -> None:
        self._most = at_once
        self._room: float = at_once
        self._gap = 60 / per_minute if per_minute else 0
        self._active = 0
        self._next_start = 0.0
        self._line = asyncio.Lock()  # first come, first served
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        async with self._line:
            await self._wait()
            self._active += 1
            self._next_start = time.monotonic() + self._gap
        try:
            yield
        finally:
            self._active -= 1
            self._freed.set()

    def served(self) -> None:
        self._room = min(self._most, self._room + _RECOVERY)

    def refused(self, retry_after: float | None) -> None:
        """Pause every caller, and keep to as many calls at once as the provider has accepted."""
        self._room = max(1, min(self._room, self._active))
        pause = _UNNAMED_PAUSE if retry_after is None else retry_after
        self._next_start = max(self._next_start, time.monotonic() + pause)

    async def _wait(self) -> None:
        while True:
            wait = self._next_start - time.monotonic()
            if wait > 0:
                await asyncio.sleep(wait)
            elif self._active + 1 > self._room:
                self._freed.clear()
                await self._freed.wait()
            else:
                return
