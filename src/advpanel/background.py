"""Runs that outlive the request that began them, and that a later server can take up."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from advpanel import paths
from advpanel.engine import Engine
from advpanel.errors import JournalError, UsageError
from advpanel.events import Event, Listener, Seated, Turn
from advpanel.result import Result
from advpanel.tasks import cancel_once

Job = Callable[[Listener], Awaitable[Result]]

MOST_AT_ONCE = 16
_TICK_SECONDS = 1


@dataclass(frozen=True)
class Running:
    run: str
    progress: str


class _Run:
    def __init__(self, job: Job, stored_id: str | None) -> None:
        self.id = stored_id
        # The engine names a run once its material is read, which can outlast a request.
        self.ticket = f"starting-{secrets.token_hex(4)}"
        self.progress = "reading the material"
        self.begun = asyncio.Event()
        self.task = asyncio.create_task(self._work(job))
        self.task.add_done_callback(lambda _: self.begun.set())

    @property
    def name(self) -> str:
        return self.id or self.ticket

    async def _work(self, job: Job) -> None:
        await job(self._listen)
        paths.unfinished_marker(self.name).unlink(missing_ok=True)

    def _listen(self, event: Event) -> None:
        if isinstance(event, Seated):
            self.id, self.progress = event.run, f"seated {', '.join(event.seats)}"
            _mark_unfinished(event.run)
            self.begun.set()
        elif isinstance(event, Turn):
            self.progress = f"{event.round} round, {event.seat}: {event.state}"


class Runs:
    def __init__(self, engine: Engine, deadline: float | None) -> None:
        self._engine, self._deadline = engine, deadline
        self._runs: list[_Run] = []

    def start(self, job: Job, stored_id: str | None = None) -> str:
        if sum(not run.task.done() for run in self._runs) >= MOST_AT_ONCE:
            raise UsageError(f"{MOST_AT_ONCE} runs are going already. Wait for one, or cancel one.")
        self._runs.append(_Run(job, stored_id))
        return self._runs[-1].name

    async def begun(self, name: str) -> str:
        """The run's id, once its material is read. Raises whatever kept it from beginning."""
        if run := self._find(name):
            await run.begun.wait()
        state = await self.look(name)
        return state.run if isinstance(state, Running) else state.id

    async def wait(
        self, name: str, seconds: float, report: Callable[[Running], Awaitable[None]]
    ) -> Result | Running:
        """Cancelling this leaves the run going."""
        name = name or self._latest()
        end = time.monotonic() + seconds
        while isinstance(state := await self._state(name), Running):
            await report(state)
            if (left := end - time.monotonic()) <= 0:
                break
            if run := self._find(name):
                await asyncio.wait([run.task], timeout=min(left, _TICK_SECONDS))
            else:
                await asyncio.sleep(min(left, _TICK_SECONDS))
        return state

    async def cancel(self, name: str) -> Result | None:
        """What the run had, or None if it had not begun."""
        name = name or self._latest()
        if run := self._find(name):
            await _stop([run])
            if run.id is None:
                return None
            name = run.id
        result = await self._engine.show(name)
        if result.stopped_by == "still_running":
            raise UsageError(f"Run {name} belongs to another session. Cancel it there.")
        paths.unfinished_marker(result.id).unlink(missing_ok=True)
        return result

    async def close(self) -> None:
        await _stop(self._runs)

    async def look(self, name: str) -> Result | Running:
        """How a run stands. Unlike `wait`, this never resumes one."""
        if run := self._find(name):
            if not run.task.done():
                return Running(run.name, run.progress)
            if not run.task.cancelled() and (error := run.task.exception()):
                self._runs.remove(run)  # the cause may pass, so a later call looks afresh
                raise error
            if run.id is None:
                raise UsageError("That run was cancelled before its first call.")
        result = await self._engine.show(run.name if run else name)
        if result.stopped_by == "still_running":
            return Running(result.id, "going on in another session")
        return result

    async def _state(self, name: str) -> Result | Running:
        own, result = self._find(name), await self.look(name)
        if own or isinstance(result, Running):
            return result
        if result.stopped_by != "interruption" or not paths.unfinished_marker(result.id).exists():
            return result
        if not self._find(result.id):  # another call may have resumed it meanwhile
            resume, deadline = self._engine.resume, self._deadline
            self.start(lambda listener: resume(result.id, listener, deadline=deadline), result.id)
        return Running(result.id, "resuming")

    def _find(self, name: str) -> _Run | None:
        return next((run for run in reversed(self._runs) if name in (run.id, run.ticket)), None)

    def _latest(self) -> str:
        if not self._runs:
            raise UsageError("No run has begun since this server started. Give the run's id.")
        return self._runs[-1].name


async def _stop(runs: list[_Run]) -> None:
    going = [run.task for run in runs if not run.task.done()]
    for task in going:
        cancel_once(task)
    if going:
        await asyncio.wait(going)


def _mark_unfinished(run: str) -> None:
    marker = paths.unfinished_marker(run)
    try:
        marker.parent.mkdir(mode=0o700, exist_ok=True)
        marker.touch(mode=0o600)
    except OSError as error:
        raise JournalError(f"Cannot write {marker}: {error.strerror}.") from error
