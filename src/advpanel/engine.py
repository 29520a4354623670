"""Runs from start to stored result: new ones, resumed ones, and ones rebuilt from the journal."""

import asyncio
import hashlib
import secrets
import time
from functools import cached_property
from pathlib import Path
from typing import Self

from advpanel import paths
from advpanel.config import Config, load_config
from advpanel.events import Listener, Notice, Seated
from advpanel.journal import Journal, Steps, StoredRun
from advpanel.options import Options
from advpanel.protocol.budget import UNPRICED_TOKENS, Stopped
from advpanel.protocol.calls import Calls
from advpanel.protocol.panel import Panel
from advpanel.protocol.request import Bounds, Request, bounds, prepare
from advpanel.protocol.rounds import deliberate
from advpanel.protocol.verdict import Sitting, verdict
from advpanel.result import Result, RunSummary
from advpanel.seats.pool import Pool
from advpanel.seats.prices import estimate

_INTERRUPTED = "It was interrupted."


class Engine:
    """Keeps the history, the connections and any loaded model open from one run to the next."""

    def __init__(self, config: Path | None = None) -> None:
        self._config_path = config
        self._pool = Pool()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._pool.close()
        if "_journal" in vars(self):
            self._journal.close()

    @cached_property
    def config(self) -> Config:
        return load_config(self._config_path)

    @cached_property
    def _journal(self) -> Journal:
        return Journal(paths.history_folder())

    async def ask(
        self,
        question: str,
        options: Options | None = None,
        on_event: Listener | None = None,
        study: str | None = None,
    ) -> Result:
        """Put a question to a panel.

        With a `study` key, asking again continues the same run, or rebuilds it from its calls.
        If this is cancelled, the run is stored as incomplete, ready to resume.
        """
        request = await prepare(question, options or Options(), self.config)
        run = secrets.token_hex(4) if study is None else _study_id(study, request)
        with self._journal.hold(run):
            if stored := self._journal.get(run):
                return await self._continue(stored, request.bounds, on_event)
            stored = self._journal.begin(run, request.brief.question, request, listed=study is None)
            return await self._sit(stored, request, on_event)

    async def resume(
        self,
        run: str,
        on_event: Listener | None = None,
        *,
        timeout: float | None = None,
        deadline: float | None = None,
        max_cost: float | None = None,
    ) -> Result:
        """Carry a run on with no finished call repeated. A limit left out stays as it was."""
        stored = self._journal.find(run)
        with self._journal.hold(stored.id):
            stored = self._journal.find(stored.id)
            if stored.status in ("complete", "degraded"):
                return await self.show(stored.id)
            old = self._request(stored).bounds
            timeout = old.timeout if timeout is None else timeout
            limits = bounds(timeout, deadline, old.max_cost if max_cost is None else max_cost)
            return await self._continue(stored, limits, on_event)

    async def show(self, run: str) -> Result:
        """A stored result. For a run that never ended, the result of what it had."""
        stored = self._journal.find(run)
        result = Steps(self._journal, stored.id).get("result", Result)
        if result and stored.status != "running":
            return result
        why = "It is still running." if self._journal.is_held(stored.id) else _INTERRUPTED
        return await self._replay(stored, self._request(stored), why, stored.seconds)

    def runs(self, limit: int = 20) -> list[RunSummary]:
        return self._journal.summaries(limit)

    async def _continue(
        self, stored: StoredRun, limits: Bounds, listener: Listener | None
    ) -> Result:
        request = self._request(stored).model_copy(update={"bounds": limits})
        steps = Steps(self._journal, stored.id)
        if stored.status in ("failed", "single", "degraded"):
            # The key or the quota may have been put right since, so these seats start afresh.
            ended = await self.show(stored.id)
            for seat in ended.panel.seats:
                unheard = seat.role == "critic" and not seat.usage.output_tokens
                if seat.error and (unheard or stored.status != "degraded"):
                    steps.set_aside(f"call/{seat.label}/")
        steps.put("request", request)
        self._journal.reopen(stored.id)
        return await self._sit(stored, request, listener)

    async def _sit(self, stored: StoredRun, request: Request, listener: Listener | None) -> Result:
        self._pool.listener = listener = listener or (lambda event: None)
        _announce(stored.id, request, listener)
        started = time.monotonic() - stored.seconds
        calls = Calls(Steps(self._journal, stored.id), request.bounds, self._pool)
        try:
            async with asyncio.timeout(request.bounds.deadline):
                panel, stopped = await _deliberate(request, calls, listener)
            result = _result(panel, calls, stored, time.monotonic() - started, stopped)
        except TimeoutError:
            why = f"It reached --deadline {request.bounds.deadline:g}."
            result = await self._replay(stored, request, why, time.monotonic() - started)
        except asyncio.CancelledError:
            partial = await self._replay(stored, request, _INTERRUPTED, time.monotonic() - started)
            self._journal.finish(partial)
            raise
        self._journal.finish(result)
        return result

    async def _replay(
        self, stored: StoredRun, request: Request, why: str, seconds: float
    ) -> Result:
        calls = Calls(Steps(self._journal, stored.id), request.bounds, world=None)
        panel, _ = await _deliberate(request, calls, lambda event: None)
        return _result(panel, calls, stored, seconds, why)

    def _request(self, stored: StoredRun) -> Request:
        request = Steps(self._journal, stored.id).get("request", Request)
        assert request is not None  # a run and its request are stored in one transaction
        return request


async def _deliberate(
    request: Request, calls: Calls, listener: Listener
) -> tuple[Panel, str | None]:
    panel = Panel(request, calls, listener)
    try:
        await deliberate(panel)
    except Stopped as stop:
        return panel, str(stop)
    return panel, None


def _result(
    panel: Panel, calls: Calls, stored: StoredRun, seconds: float, stopped: str | None
) -> Result:
    spent = [(call.seat, call.usage) for call in calls.made()]
    sitting = Sitting(stored.id, stored.created, seconds, stopped, spent)
    return verdict(panel.ledger, panel.request, sitting)


def _announce(run: str, request: Request, listener: Listener) -> None:
    roster = request.roster
    seats, critics, bench = (
        tuple(spec.name for spec in specs) for specs in (roster.seats, roster.critics, roster.bench)
    )
    facilitator = roster.facilitator.name if roster.facilitator else None
    listener(Seated(run, seats, critics, facilitator, bench))
    everyone = filter(None, [*roster.seats, *roster.critics, roster.facilitator])
    if unpriced := dict.fromkeys(spec.name for spec in everyone if estimate(spec, 1, 1) is None):
        limit = f"In place of --max-cost, a limit of {UNPRICED_TOKENS:,} tokens holds."
        listener(Notice(f"The price of {' and '.join(unpriced)} is unknown. {limit}"))


def _study_id(study: str, request: Request) -> str:
    asked = request.model_dump_json(
        exclude={"bounds": True, "brief": {"boundary"}}, exclude_defaults=True
    )
    return hashlib.sha256(f"{study}\n{asked}".encode()).hexdigest()[:16]
