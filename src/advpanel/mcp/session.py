"""What each tool does."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import replace
from itertools import count
from pathlib import Path

from advpanel.background import Job, Running, Runs
from advpanel.engine import Engine
from advpanel.mcp.limits import Workspace, narrowed
from advpanel.mcp.settings import Settings
from advpanel.mcp.summary import Json, running, summarise
from advpanel.mcp.tools import Arguments, Ask, Cancel, Review, Wait
from advpanel.options import Target
from advpanel.report import render
from advpanel.report.plain import inert_line

Progress = Callable[[float, float | None, str], Awaitable[None]]


class Session:
    """One host's engine and runs, which end when `cleanup` does."""

    def __init__(self, settings: Settings, cleanup: AsyncExitStack) -> None:
        self._settings = settings
        self._engine = Engine(settings.config, download=False)
        self._runs = Runs(self._engine, settings.options.deadline)
        cleanup.push_async_exit(self._engine)
        cleanup.push_async_callback(self._runs.close)

    async def call(self, arguments: Arguments, progress: Progress) -> Json | str:
        match arguments:
            case Ask():
                return await self._wait(self._runs.start(self._ask(arguments)), progress)
            case Review():
                return await self._wait(self._runs.start(self._review(arguments)), progress)
            case Wait():
                return await self._wait(arguments.run, progress, full=arguments.full)
            case _:
                assert isinstance(arguments, Cancel)
                result = await self._runs.cancel(arguments.run)
                return summarise(result) if result else "It was cancelled before its first call."

    def _ask(self, call: Ask) -> Job:
        options = replace(
            narrowed(self._settings.options, call, self._engine.config),
            files=self._paths(call.folder, call.files),
            challenge=call.challenge or None,
            follow=call.follow or None,
            auto=call.auto,
        )
        return lambda listener: self._engine.ask(call.question, options, listener)

    def _review(self, call: Review) -> Job:
        options = narrowed(self._settings.options, call, self._engine.config)
        target = Target(
            folder=Workspace.at(call.folder, self._settings.folder).to_review(),
            paths=self._paths(call.folder, call.paths),
            base=call.base or None,
            staged=call.staged,
            focus=call.focus,
        )
        return lambda listener: self._engine.review(target, options, listener)

    def _paths(self, folder: str, names: tuple[str, ...]) -> list[Path]:
        return [Workspace.at(folder, self._settings.folder).path(name) for name in names]

    async def _wait(self, run: str, progress: Progress, *, full: bool = False) -> Json | str:
        steps = count(1)

        async def report(state: Running) -> None:
            await progress(next(steps), None, inert_line(f"Run {state.run}: {state.progress}"))

        state = await self._runs.wait(run, self._settings.wait, report)
        if isinstance(state, Running):
            return running(state)
        return render(state, "markdown") if full else summarise(state)
