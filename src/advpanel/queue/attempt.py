"""Running one row on a worker's engine. The worker's history holds it only while it runs."""

import hashlib
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from advpanel.engine import Engine, study_id
from advpanel.errors import JournalError, UsageError
from advpanel.journal import Journal, Steps
from advpanel.journal.transfer import keys_of, put_run, runs_with
from advpanel.options import Options
from advpanel.protocol.budget import SharedBudget
from advpanel.protocol.preparation import fitted
from advpanel.protocol.request import Request
from advpanel.queue.address import run_of
from advpanel.queue.messages import OWNER, Ending, Job, Origin, Owner, Work
from advpanel.queue.screen import Screen
from advpanel.result import Result


class ScreenedEngine(Engine):
    def __init__(self, config: Path | None, screen: Screen) -> None:
        super().__init__(config)
        self._pool = self.screen = screen

    @property
    def journal(self) -> Journal:
        return self._journal


class Attempt:
    """One worker's turn at one row."""

    def __init__(
        self, engine: ScreenedEngine, options: Options, worker: str, say: Callable[[str], None]
    ) -> None:
        self._engine, self._options, self._worker, self._say = engine, options, worker, say
        self._run: str | None = None
        self._work = Work()
        self.saved_steps = 0

    def news(self) -> Work | None:
        """The work so far, if the queue does not have it all."""
        journal = self._engine.journal
        if self._run and set(keys_of(journal, self._run)) != {OWNER, *self._work.steps}:
            self._work = Work.read(journal, self._run)
        return self._work if self._work.calls and len(self._work.steps) > self.saved_steps else None

    async def make(self, row: str, message: object, progress: str | None) -> Ending:
        """Only a fault of this worker's own history is raised. Any other is the row's."""
        try:
            job = Job.model_validate(message)
            self._work = Work.model_validate_json(progress or "{}")
            result = await self._sit(row, job)
        except ValidationError:
            why = "The worker found the row not valid."
        except UsageError as error:
            why = str(error)
        except Exception as error:
            if isinstance(error, JournalError) and not isinstance(error.__cause__, ValidationError):
                raise
            self._say(f"Run {run_of(row)} met an error: {error!r}")
            why = f"The row met an error. The log of worker {self._worker} has the details."
        else:
            return Ending(work=self._work, outcome=result, transcript=result.transcript)
        return Ending(work=self._work, outcome=why)

    async def _sit(self, row: str, job: Job) -> Result:
        engine, own = self._engine, _under(self._options, job)
        request = own.request(engine.screen.roster, self._work.origin.boundary)
        request = request.model_copy(update={"brief": fitted(request.brief, request.roster)})
        origin = Origin(panel=_digest(request), boundary=request.brief.boundary)
        self._work = self._work.taken_by(origin)
        budget = SharedBudget(own.max_cost)
        for call in self._work.calls.values():
            budget.spend(call.usage)
        # A paused worker on this machine may still hold its own run of the same row.
        study = secrets.token_hex()
        run = study_id(study, request)
        owner = {OWNER: Owner(worker=self._worker)}
        put_run(engine.journal, run, job.question, request, self._work.steps | owner)
        self._run = run
        try:
            result = await engine.run(request, None, study, budget)
        finally:
            self.news()
            self._run = None
            engine.journal.delete(run)
        if result.stopped_by == "budget" and own.max_cost < job.max_cost:
            # A larger cap from the submitter would not help, so this is not left open.
            why = f"The next call could pass the worker's own --max-cost {own.max_cost:g}."
            changed = {"status": "failed", "stopped_by": None, "status_reason": why}
            return result.model_copy(update=changed)
        reason = result.status_reason and result.status_reason.replace(run, run_of(row))
        return result.model_copy(update={"status_reason": reason})


def drop_leftovers(journal: Journal) -> None:
    """Delete the runs of workers that were killed on this machine. The queue has their work."""
    for run in runs_with(journal, OWNER):
        owner = Steps(journal, run).get(OWNER, Owner)
        if owner and not journal.is_held(owner.worker):
            journal.delete(run)


def _under(options: Options, job: Job) -> Job:
    """Where both the row and the worker set a limit, the stricter holds."""
    tiers = filter(None, [job.require_tier, options.require_tier])
    return job.model_copy(
        update={
            "max_cost": min(job.max_cost, options.max_cost),
            "timeout": min(job.timeout, options.timeout),
            "require_tier": min(tiers, default=None),
            "checks": job.checks and options.checks,
            "quick": job.quick or options.quick,
            "lang": job.lang or options.lang,
        }
    )


def _digest(request: Request) -> str:
    """Equal where two workers would send the same prompts to the same models."""
    seat = {"name", "family", "context_tokens"}
    seats = {"__all__": seat}
    roster: Any = {"seats": seats, "critics": seats, "bench": seats, "facilitator": seat}
    panel = request.roster.model_dump_json(include=roster)
    options = (request.brief.lang, request.quick, request.checks, request.auto)
    return hashlib.sha256(f"{panel}{options}".encode()).hexdigest()[:16]
