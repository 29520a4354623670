"""The submitter's side: asks like an engine, and has the queue's workers answer."""

import hashlib
import secrets
from dataclasses import replace
from typing import Self

from advpanel.engine import fresh_starts
from advpanel.errors import UsageError
from advpanel.events import Listener
from advpanel.journal import Journal
from advpanel.material.secrets import mask
from advpanel.options import Options
from advpanel.protocol.brief import Brief, write_brief
from advpanel.protocol.preparation import bounds_of, check_usable
from advpanel.queue.address import connect
from advpanel.queue.courier import Courier, Ticket
from advpanel.queue.messages import Job, Work, check_options
from advpanel.result import Result


class Remote:
    """Each run is stored whole in the local history, under the id that `run_of` gives."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._material: dict[tuple[object, ...], Brief] = {}

    async def __aenter__(self) -> Self:
        self._journal = Journal()
        try:
            self._courier = await Courier.start(await connect(self._url), self._journal)
        except BaseException:
            self._journal.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._courier.stop()
        self._journal.close()

    def run_of(self, question: str, options: Options, study: str) -> str:
        """The id of the run that `ask` makes. A change of limits does not make it another."""
        return _run_id(self._job(question, options), study)

    async def ask(
        self,
        question: str,
        options: Options | None = None,
        on_event: Listener | None = None,
        study: str | None = None,
    ) -> Result:
        """Have a worker put a question to its panel. `options.max_cost` caps the whole row.

        With a `study` key, asking again returns the verdict, or carries on towards one.
        If this is cancelled, the worker stops, and the calls that it finished are stored.
        """
        job = self._job(question, options or Options())
        run = _run_id(job, secrets.token_hex() if study is None else study)
        result = self._journal.recall(run)
        while result is None or result.exit_code:
            work = Work.read(self._journal, run)
            if result and result.status != "incomplete":
                work = work.without(fresh_starts(result))
            ticket = Ticket(run, job, work, on_event, listed=study is None)
            result = await self._courier.deliver(ticket)
            # A row that an earlier submitter left in the queue ran under that one's limits.
            if result and ticket.is_new:
                break
        return result

    def _job(self, question: str, options: Options) -> Job:
        check_options(options)
        check_usable(options)
        limits = bounds_of(options)
        brief = write_brief(question, replace(options, files=()))
        material = self._attached(options) if options.files else brief
        try:
            return Job(
                question=brief.question,
                context=brief.context,
                files=material.files,
                left_out=material.left_out,
                challenge=options.challenge and mask(options.challenge),
                lang=options.lang,
                boundary=material.boundary,
                quick=options.quick,
                auto=options.auto,
                checks=options.checks,
                require_tier=options.require_tier,
                **dict(limits),
            )
        except ValueError:
            raise UsageError("The question and material are too large for a queue.") from None

    def _attached(self, options: Options) -> Brief:
        """Read once for all the rows."""
        key = (options.lang, *options.files)
        if key not in self._material:
            self._material[key] = write_brief("?", Options(files=options.files, lang=options.lang))
        return self._material[key]


def _run_id(job: Job, study: str) -> str:
    asked = job.model_dump_json(exclude={"boundary", "timeout", "deadline", "max_cost"})
    return hashlib.sha256(f"queue\n{study}\n{asked}".encode()).hexdigest()[:16]
