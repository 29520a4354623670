"""What each address of the page does. Only a POST starts, stops or deletes anything."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import datetime
from pathlib import Path

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from advpanel.background import Job, Running, Runs
from advpanel.engine import Engine
from advpanel.errors import AdvpanelError
from advpanel.events import Event, Listener
from advpanel.language import speaking
from advpanel.report import render
from advpanel.report.html.layout import lay_out
from advpanel.report.html.templates import Templates, digest
from advpanel.result import Result
from advpanel.web.board import Board
from advpanel.web.form import Asked, Menu, uploaded

HISTORY_ROWS = 50
MOST_FILES = 100

_FOLDER = Path(__file__).parent


class Site:
    def __init__(self, engine: Engine, runs: Runs, menu: Menu, root: str) -> None:
        self._engine, self._runs, self._menu, self._root = engine, runs, menu, root
        self._boards: dict[str, Board] = {}
        self._script = (_FOLDER / "live.js").read_text(encoding="utf-8")
        allow = f"form-action 'self'; connect-src 'self'; script-src {digest(self._script)}"
        self.templates = Templates(_FOLDER, allow=allow)

    def routes(self) -> list[Route]:
        reads = {"/": self.home, "/runs/{run}": self.run}
        reads |= {"/runs/{run}/progress": self.progress, "/runs/{run}/report": self.report}
        acts: dict[str, Callable[[Request], Awaitable[Response]]] = {
            "/": self.ask,
            "/runs/{run}/cancel": self.cancel,
            "/runs/{run}/resume": self.resume,
            "/runs/{run}/forget": self.forget,
        }
        return [Route(path, read) for path, read in reads.items()] + [
            Route(path, act, methods=["POST"]) for path, act in acts.items()
        ]

    async def home(self, request: Request) -> Response:
        return self._home(Asked(), search=request.query_params.get("search", ""))

    async def ask(self, request: Request) -> Response:
        async with request.form(max_files=MOST_FILES) as form:
            asked = Asked.read(form)
            try:
                with uploaded(form) as files:
                    options = asked.options(self._menu, files)
                    return await self._start(
                        lambda listener: self._engine.ask(asked.question, options, listener)
                    )
            except AdvpanelError as error:
                return self._home(asked, error=str(error))

    async def run(self, request: Request) -> Response:
        state = await self._runs.look(request.path_params["run"])
        if isinstance(state, Result):
            self._boards.pop(state.id, None)
            with speaking(state.lang):
                return self._page("run", page=lay_out(state))
        return self._page("live", **await self._live(state), script=self._script)

    async def progress(self, request: Request) -> Response:
        """The board, or 204 if it is as the page last saw it, or 205 once the run is over."""
        state = await self._runs.look(request.path_params["run"])
        if isinstance(state, Result):
            return Response(status_code=205)
        board = self._boards.get(state.run)
        if board is None:  # another process has the run, and each look replays its journal
            await asyncio.sleep(1)
        if board is None or request.query_params.get("seen") == str(board.version):
            return Response(status_code=204)
        return self._page("board", **await self._live(state))

    async def report(self, request: Request) -> Response:
        result = await self._engine.show(request.path_params["run"])
        saved = {"Content-Disposition": f'attachment; filename="advpanel-{result.id}.html"'}
        return HTMLResponse(render(result, "html"), headers=saved)

    async def cancel(self, request: Request) -> Response:
        run = await self._id(request)
        await self._runs.cancel(run)
        return self._redirect(f"runs/{run}")

    async def resume(self, request: Request) -> Response:
        state = await self._runs.look(await self._id(request))
        if isinstance(state, Running):
            return self._redirect(f"runs/{state.run}")
        resume, deadline = self._engine.resume, self._menu.options.deadline
        return await self._start(
            lambda listener: resume(state.id, listener, deadline=deadline), state.id
        )

    async def forget(self, request: Request) -> Response:
        self._boards.pop(self._engine.forget(request.path_params["run"]), None)
        return self._redirect("")

    async def failed(self, request: Request, error: Exception) -> Response:
        return self._page("error", 400, error=str(error))

    async def _start(self, job: Job, stored_id: str | None = None) -> Response:
        board = Board()

        def watched(listener: Listener) -> Awaitable[Result]:
            def listen(event: Event) -> None:
                listener(event)
                board.record(event)

            return job(listen)

        run = await self._runs.begun(self._runs.start(watched, stored_id))
        self._boards[run] = board
        return self._redirect(f"runs/{run}")

    async def _id(self, request: Request) -> str:
        return (await self._engine.show(request.path_params["run"])).id

    async def _live(self, state: Running) -> dict[str, object]:
        board = self._boards.get(state.run)
        version = board and board.version  # taken first, so that nothing newer is marked as seen
        so_far = await self._engine.show(state.run)
        return {"board": board, "version": version, "so_far": so_far}

    def _home(self, asked: Asked, *, search: str = "", error: str = "") -> Response:
        history = [
            (run, datetime.fromisoformat(run.created).astimezone())
            for run in self._engine.runs(HISTORY_ROWS, search)
        ]
        values = {"asked": asked, "history": history, "search": search, "error": error}
        return self._page("home", 400 if error else 200, menu=self._menu, **values)

    def _page(self, name: str, status: int = 200, /, **values: object) -> Response:
        return HTMLResponse(self.templates.render(name, root=self._root, **values), status)

    def _redirect(self, path: str) -> Response:
        return RedirectResponse(f"{self._root}/{path}", 303)
