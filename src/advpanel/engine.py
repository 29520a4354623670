"""Runs from start to stored result: new ones, resumed ones, and ones rebuilt from the journal."""

import asyncio
import hashlib
import secrets
import time
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from advpanel.config import Config, load_config
from advpanel.errors import UsageError
from advpanel.events import Listener, Notice, Seated
from advpanel.journal import Journal, Steps, StoredRun
from advpanel.language import translatable
from advpanel.options import Options, Target
from advpanel.protocol.budget import Budget, Stopped, interrupted, is_priced
from advpanel.protocol.calls import Call, Calls
from advpanel.protocol.preparation import Earlier, bounds, prepare
from advpanel.protocol.request import Request
from advpanel.protocol.sitting import failed_starts, sit
from advpanel.result import Finding, Result, RunSummary
from advpanel.seats.base import Usage
from advpanel.seats.hub import is_downloaded
from advpanel.seats.pool import Pool


class Engine:
    """Keeps the history, the connections and any loaded model open from one run to the next."""

    def __init__(self, config: Path | None = None, *, download: bool = True) -> None:
        self._config_path, self._download = config, download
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
        return Journal()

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
        request = await self.prepare(question, options or Options())
        return await self.run(request, on_event, study)

    async def review(
        self,
        target: Target | None = None,
        options: Options | None = None,
        on_event: Listener | None = None,
    ) -> Result:
        """Review a change, some files or a plan. By default, the uncommitted work."""
        request = await self.prepare(target or Target(), options or Options())
        return await self.run(request, on_event)

    async def prepare(self, matter: str | Target, options: Options) -> Request:
        """Read the material and choose the panel, with no call made."""
        if isinstance(matter, Target):
            from advpanel.protocol.review.preparation import prepare_review

            return await prepare_review(matter, options, self.config, self._journal)
        earlier = None
        if options.follow is not None:
            stored = self._journal.find(options.follow)
            earlier = Earlier(self._request(stored), await self.show(stored.id))
        return await prepare(matter, options, self.config, earlier)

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
            begun = self._request(stored)
            if not (begun.roster.seats or begun.recorded):
                raise UsageError(f"Run {stored.id} came from a queue. Run its batch again.")
            old = begun.bounds
            timeout = old.timeout if timeout is None else timeout
            limits = bounds(timeout, deadline, old.max_cost if max_cost is None else max_cost)
            request = begun.model_copy(update={"bounds": limits})
            return await self._continue(stored, request, on_event, None)

    async def show(self, run: str) -> Result:
        """A stored result. For a run that never ended, the result of what it had."""
        stored = self._journal.find(run)
        # Asked first: a run that ends between the two looks would otherwise seem interrupted.
        is_held = self._journal.is_held(stored.id)
        stored = self._journal.find(stored.id)
        if result := self._journal.result(stored):
            return result
        why = interrupted()
        if is_held or self._journal.is_held(stored.id):
            why = Stopped("still_running", translatable("It is still running."))
        return await self._replay(stored, self._request(stored), why, stored.seconds)

    def runs(self, limit: int = 20, search: str = "") -> list[RunSummary]:
        """The latest runs, or those whose question or verdict holds every word of `search`."""
        return self._journal.summaries(limit, search)

    def forget(self, run: str) -> str:
        """Delete a run and overwrite its text on disk. Returns its full id."""
        return self._journal.forget(run)

    def dismiss(self, finding: str, *, undo: bool = False) -> Finding:
        """Keep a finding quiet in later reviews of its project."""
        return self._journal.findings.dismiss(finding, undo=undo)

    def status(self, run: str) -> str | None:
        """How far the run with this full id has come, or None if it has not begun."""
        stored = self._journal.get(run)
        return stored.status if stored else None

    def recall(self, run: str) -> Result | None:
        """The stored result under this full id, if there is one."""
        return self._journal.recall(run)

    def spent(self, run: str) -> list[Usage]:
        """Each call that is journalled under this full id, in the order that they ended."""
        return [call.usage for call in Steps(self._journal, run).all("call/", Call)]

    async def run(
        self,
        request: Request,
        listener: Listener | None = None,
        study: str | None = None,
        budget: Budget | None = None,
    ) -> Result:
        """Carry out a prepared request, on its own budget or on one that other runs share."""
        self._refuse_download(request)
        run = secrets.token_hex(4) if study is None else study_id(study, request)
        with self._journal.hold(run):
            if stored := self._journal.get(run):
                request = _as_begun(request, self._request(stored))
                return await self._continue(stored, request, listener, budget)
            review = request.review
            title = f"Review of {review.change.target}" if review else request.brief.question
            stored = self._journal.begin(run, title, request, listed=study is None)
            return await self._sit(stored, request, listener, budget)

    def _refuse_download(self, request: Request) -> None:
        for spec in () if self._download else (*request.roster.seats, *request.roster.critics):
            if spec.kind == "local" and not is_downloaded(spec.model or ""):
                raise UsageError(
                    f"No panel is ready: {spec.model} is not downloaded. Run `advpanel doctor` "
                    'in a terminal, or fetch the model with `advpanel ask -m local "QUESTION"`.'
                )

    async def _continue(
        self, stored: StoredRun, request: Request, listener: Listener | None, budget: Budget | None
    ) -> Result:
        steps = Steps(self._journal, stored.id)
        self._refuse_download(request)
        if stored.status in ("failed", "single", "degraded"):
            ended = await self.show(stored.id)
            if ended.triaged:
                request = request.model_copy(update={"auto": False})
            for label in fresh_starts(ended):
                steps.set_aside(f"call/{label}/")
        elif request.review:
            for prefix in await failed_starts(request, Calls(steps, request.bounds, world=None)):
                steps.set_aside(prefix)
        steps.put("request", request)
        self._journal.reopen(stored.id)
        return await self._sit(stored, request, listener, budget)

    async def _sit(
        self, stored: StoredRun, request: Request, listener: Listener | None, budget: Budget | None
    ) -> Result:
        self._pool.listener = listener = listener or (lambda event: None)
        started = time.monotonic() - stored.seconds
        calls = Calls(Steps(self._journal, stored.id), request.bounds, self._pool, budget)
        _announce(stored.id, request, calls.budget, listener)

        def clock() -> float:
            return time.monotonic() - started

        try:
            async with asyncio.timeout(request.bounds.deadline):
                result = await sit(stored, request, calls, listener, clock)
        except TimeoutError:
            reason = translatable("It reached --deadline {limit:g}.")
            why = Stopped("deadline", reason, limit=request.bounds.deadline)
            result = await self._replay(stored, request, why, clock())
        except asyncio.CancelledError:
            self._finish(await self._replay(stored, request, interrupted(), clock()), request)
            raise
        self._finish(result, request)
        return result

    def _finish(self, result: Result, request: Request) -> None:
        with self._journal.transaction():
            self._journal.finish(result)
            if review := request.review:
                self._journal.findings.note(review.project, review.branch, result)

    async def _replay(
        self, stored: StoredRun, request: Request, why: Stopped, seconds: float
    ) -> Result:
        calls = Calls(Steps(self._journal, stored.id), request.bounds, world=None)
        return await sit(stored, request, calls, lambda event: None, lambda: seconds, why)

    def _request(self, stored: StoredRun) -> Request:
        return Steps(self._journal, stored.id).require("request", Request)


def _announce(run: str, request: Request, budget: Budget, listener: Listener) -> None:
    roster = request.roster
    seats, critics, bench = (
        tuple(spec.name for spec in specs) for specs in (roster.seats, roster.critics, roster.bench)
    )
    facilitator = roster.facilitator.name if roster.facilitator else None
    listener(Seated(run, seats, critics, facilitator, bench))
    if unpriced := dict.fromkeys(spec.name for spec in roster.sitting if not is_priced(spec)):
        limit = budget.unpriced_rule
        listener(Notice(f"The price of {' and '.join(unpriced)} is unknown. {limit}"))


def fresh_starts(ended: Result) -> list[str]:
    """The seats that another sitting tries again, since a key or a quota may be put right."""
    return [
        seat.label
        for seat in ended.panel.seats
        for unheard in [seat.role == "critic" and not seat.usage.output_tokens]
        if seat.error and (unheard or ended.status != "degraded")
    ]


def _as_begun(request: Request, begun: Request) -> Request:
    """A study's run goes on as it began, but under today's limits."""
    roster = request.roster.model_copy(update={"bench": begun.roster.bench})
    return begun.model_copy(update={"bounds": request.bounds, "roster": roster})


def study_id(study: str, request: Request) -> str:
    """The id of a study's run. A change of limits or of stand-ins does not make it another."""
    pace = {"concurrency", "rate"}
    each = {"__all__": pace}
    roster: Any = {"seats": each, "critics": each, "facilitator": pace, "bench": True}
    asked = request.model_dump_json(
        exclude={"bounds": True, "brief": {"boundary"}, "roster": roster}, exclude_defaults=True
    )
    return hashlib.sha256(f"{study}\n{asked}".encode()).hexdigest()[:16]
