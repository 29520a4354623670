"""A worker: takes rows for as long as its seats answer, and hands them back when it stops."""

import asyncio
import os
import secrets
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from advpanel.engine import Engine
from advpanel.errors import JournalError, NoPanelError
from advpanel.options import Options
from advpanel.queue.address import OutageError, connect, run_of, variable_in
from advpanel.queue.attempt import Attempt, ScreenedEngine, drop_leftovers
from advpanel.queue.messages import Ending
from advpanel.queue.screen import Screen
from advpanel.seats.roster import Roster, fell_back
from advpanel.tasks import cancel_once

if TYPE_CHECKING:
    from advpanel.queue.database import Database

_BEAT_SECONDS = 1
_REST_SECONDS = 15


@dataclass(frozen=True)
class Settings:
    options: Options
    config: Path | None
    jobs: int
    lease: int  # the seconds of silence after which other workers take its rows
    say: Callable[[str], None]


async def work(address: str, settings: Settings) -> NoReturn:
    """Run until cancelled. Raises NoPanelError once a seat has a fault such as a bad key."""
    worker, say = secrets.token_hex(4), settings.say
    with closing(await connect(address)) as database:
        if variable := variable_in(address):
            del os.environ[variable]  # a cmd seat inherits the environment
        roster = await _choose(settings)
        screen = Screen(roster, worker, database.passwords, say)
        async with ScreenedEngine(settings.config, screen) as engine:
            with engine.journal.hold(worker):
                drop_leftovers(engine.journal)
                say(f"Worker {worker} seats {', '.join(seat.name for seat in roster.seats)}.")
                while True:
                    await Shift(database, engine, worker, settings).run()
                    while screen.is_broken.is_set() and (trouble := await screen.trouble()):
                        say(f"{trouble} Taking no rows, and trying again in {_REST_SECONDS} s.")
                        await asyncio.sleep(_REST_SECONDS)


async def _choose(settings: Settings) -> Roster:
    """A machine that has lost its keys must not answer a queue with the embedded model."""
    async with Engine(settings.config) as engine:
        roster = (await engine.prepare("?", settings.options)).roster
    if fell_back(roster, settings.options, engine.config):
        raise NoPanelError("No model is ready for this worker. `advpanel doctor` shows why.")
    return roster


@dataclass
class Shift:
    """One spell of taking rows. It ends when a seat stops answering."""

    database: "Database"
    engine: ScreenedEngine
    worker: str
    settings: Settings
    _turns: dict[str, tuple[Attempt, "asyncio.Task[Ending]"]] = field(default_factory=dict)
    _fault: JournalError | None = None
    _is_over: bool = False

    async def run(self) -> None:
        from advpanel.queue import executor

        screen, loop = self.engine.screen, asyncio.get_running_loop()
        screen.is_broken.clear()
        start = (self.database, self.worker, self.settings.jobs, self._take, loop)
        launch = None
        try:
            await self._report()
            await asyncio.to_thread(self.database.sweep)  # or it would start on abandoned rows
            launch = asyncio.ensure_future(asyncio.to_thread(executor.launch, *start))
            await asyncio.shield(launch)
            self.settings.say(f"Taking up to {self.settings.jobs} rows at once. Ctrl-C stops.")
            async with asyncio.TaskGroup() as group:
                chores = [group.create_task(self._keep_lease()), group.create_task(self._sweep())]
                await screen.is_broken.wait()
                for chore in chores:
                    chore.cancel()
        except OutageError as outage:
            self.settings.say(f"{outage} Trying again in {_REST_SECONDS} s.")
            await asyncio.sleep(_REST_SECONDS)
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            await self._hand_back(launch)
        if self._fault:
            raise self._fault

    async def _take(self, row: str, job: object) -> Ending:
        """A row that is lost or handed back ends in cancellation, so DBOS records nothing."""
        await self._stall_if_over()
        if row in self._turns:  # taken away and given again
            cancel_once(self._turns[row][1])
        attempt = Attempt(self.engine, self.settings.options, self.worker, self.settings.say)
        task = asyncio.create_task(self._attempt(attempt, row, job))
        turn = self._turns[row] = attempt, task
        await asyncio.wait([task])
        await self._stall_if_over()
        if self._turns.get(row) is turn:
            del self._turns[row]
        ending = task.result()
        outcome = ending.outcome if isinstance(ending.outcome, str) else ending.outcome.status
        self.settings.say(f"Run {run_of(row)}, {len(ending.work.calls)} calls: {outcome}")
        return ending

    async def _stall_if_over(self) -> None:
        """Until DBOS halts, it would fill each place that came free with another row."""
        if self._is_over:
            await asyncio.Future()

    async def _attempt(self, attempt: Attempt, row: str, job: object) -> Ending:
        while True:
            try:
                progress = await asyncio.to_thread(self.database.work_on, row)
                return await attempt.make(row, job, progress)
            except OutageError:
                await asyncio.sleep(_BEAT_SECONDS)
            except JournalError as fault:
                self._fault = fault
                self.engine.screen.is_broken.set()
                await asyncio.Future()

    async def _report(self) -> None:
        turns, lease, now = dict(self._turns), self.settings.lease, time.time()
        news = {row: work for row, (attempt, _) in turns.items() if (work := attempt.news())}
        owned = await asyncio.to_thread(self.database.report, self.worker, lease, news)
        for row, (attempt, task) in turns.items():
            if row not in owned:
                cancel_once(task)
            elif row in news:
                attempt.saved_steps = len(news[row].steps)
        self.engine.screen.lease_ends = now + lease

    async def _keep_lease(self) -> None:
        """Each finished call is saved at once, and those that end meanwhile are saved together."""
        has_news, is_down = self.engine.screen.has_news, False
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_BEAT_SECONDS):
                    await has_news.wait()
            has_news.clear()
            try:
                await self._report()
            except OutageError as outage:
                if not is_down:
                    self.settings.say(f"{outage} Waiting for it to return.")
                is_down = True
            else:
                if is_down:
                    self.settings.say("The queue is back.")
                is_down = False

    async def _sweep(self) -> None:
        from advpanel.queue import executor

        while True:
            with suppress(OutageError):
                for dead in await asyncio.to_thread(executor.take_over, self.database):
                    self.settings.say(f"Worker {dead} is gone. Its rows are back in the queue.")
            await asyncio.sleep(_BEAT_SECONDS)

    async def _hand_back(self, launch: "asyncio.Future[None] | None") -> None:
        """With its lease ended, the next sweep of any worker puts the rows back."""
        from advpanel.queue import executor

        self._is_over = True
        tasks = [task for _, task in self._turns.values()]
        for task in tasks:
            cancel_once(task)
        await asyncio.gather(*tasks, *filter(None, [launch]), return_exceptions=True)
        with suppress(OutageError):
            await self._report()
        await asyncio.to_thread(executor.halt)
        with suppress(OutageError):
            await asyncio.to_thread(self.database.leave, self.worker)
