"""One loop that takes every waiting row to the queue, and brings each ending into the history."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from pydantic import ValidationError

from advpanel.errors import UsageError
from advpanel.events import Listener, Notice
from advpanel.journal import Journal
from advpanel.journal.transfer import put_run
from advpanel.queue.address import VERSION, OutageError, row_of
from advpanel.queue.messages import Ending, Job, Work
from advpanel.result import Confidence, Panel, Result
from advpanel.seats.roster import Roster

if TYPE_CHECKING:
    from advpanel.queue.database import Closed, Database

_POLL_SECONDS = 0.1
_ROLL_CALL_SECONDS = 2
_WITHDRAWAL_SECONDS = 5
_MOST_AT_ONCE = 50
_DEAD_LETTER = "MAX_RECOVERY_ATTEMPTS_EXCEEDED"


@dataclass
class Ticket:
    run: str
    job: Job
    work: Work
    listener: Listener | None
    listed: bool
    is_sent: bool = False
    is_new: bool = False  # the queue did not hold it already
    is_withdrawn: bool = False
    result: "asyncio.Future[Result | None]" = field(default_factory=asyncio.Future)


class Courier:
    def __init__(self, database: "Database", journal: Journal) -> None:
        self._database, self._journal = database, journal
        self._tickets: dict[str, Ticket] = {}
        self._trouble: str | None = None
        self._next_roll_call = 0.0
        self._task = asyncio.create_task(self._go_round())

    @classmethod
    async def start(cls, database: "Database", journal: Journal) -> Self:
        versions = await asyncio.to_thread(database.versions)
        if versions and VERSION not in versions:
            database.close()
            raise UsageError(_absence(versions))
        return cls(database, journal)

    async def stop(self) -> None:
        self._task.cancel()
        await asyncio.gather(self._task, return_exceptions=True)
        self._database.close()

    async def deliver(self, ticket: Ticket) -> Result | None:
        """None if the row was taken out of the queue before it ended."""
        row = row_of(ticket.run)
        if self._tickets.setdefault(row, ticket) is not ticket:
            raise UsageError(f"Run {ticket.run} is still going.")
        either: list[asyncio.Future[Any]] = [ticket.result, self._task]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            ticket.is_withdrawn = True
            await asyncio.wait(
                either, timeout=_WITHDRAWAL_SECONDS, return_when=asyncio.FIRST_COMPLETED
            )
            raise
        finally:
            del self._tickets[row]
        if not ticket.result.done():
            self._task.result()  # raises whatever ended the loop
        return ticket.result.result()

    async def _go_round(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                if tickets := {r: t for r, t in self._tickets.items() if not t.result.done()}:
                    await self._call_roll(tickets)
                    await self._send(tickets)
                    await self._collect(tickets)
            except OutageError as outage:
                self._tell(f"{outage} Waiting for it to return.")
                await asyncio.sleep(1)

    async def _call_roll(self, tickets: dict[str, Ticket]) -> None:
        if time.monotonic() < self._next_roll_call:
            return
        await asyncio.to_thread(self._database.want, list(tickets))
        versions = await asyncio.to_thread(self._database.versions)
        self._next_roll_call = time.monotonic() + _ROLL_CALL_SECONDS
        self._tell(None if VERSION in versions else _absence(versions))

    async def _send(self, tickets: dict[str, Ticket]) -> None:
        unsent = [row for row, t in tickets.items() if not (t.is_sent or t.is_withdrawn)]
        if rows := {row: (tickets[row].job, tickets[row].work) for row in unsent[:_MOST_AT_ONCE]}:
            new = await asyncio.to_thread(self._database.submit, rows)
            for row in rows:
                tickets[row].is_sent, tickets[row].is_new = True, row in new

    async def _collect(self, tickets: dict[str, Ticket]) -> None:
        """A row leaves the queue only once it is in the history."""
        if withdrawn := [row for row, ticket in tickets.items() if ticket.is_withdrawn]:
            await asyncio.to_thread(self._database.cancel, withdrawn)
        sent = [row for row, ticket in tickets.items() if ticket.is_sent]
        if closed := await asyncio.to_thread(self._database.closed, list({*sent, *withdrawn})):
            results = {row.id: self._store(tickets[row.id], row) for row in closed}
            await asyncio.to_thread(self._database.remove, list(results))
            for row, result in results.items():
                tickets[row].result.set_result(result)

    def _store(self, ticket: Ticket, closed: "Closed") -> Result | None:
        """The id and the request are the submitter's own, and the request seats nobody.

        So no worker can write over another run, or leave a command or an address to be resumed.
        """
        work, ending = _read(closed, ticket.work)
        if ending is None and work.calls == ticket.work.calls:
            return None
        if len(work.calls) < len(ticket.work.calls):  # no reply takes paid calls off the record
            work = ticket.work
        journal, question = self._journal, ticket.job.question
        request = ticket.job.request(Roster(seats=()), work.origin.boundary)
        put_run(journal, ticket.run, question, request, work.steps, listed=ticket.listed)
        if ending is None:
            return None
        stored = journal.find(ticket.run)
        own = {"id": stored.id, "created": stored.created, "question": question, "follows": None}
        result = _result(ending).model_copy(update=own)
        journal.finish(result)
        return result

    def _tell(self, trouble: str | None) -> None:
        """Once for all the rows, each time that it changes."""
        listener = next((t.listener for t in self._tickets.values() if t.listener), None)
        if listener and trouble and trouble != self._trouble:
            listener(Notice(trouble))
        self._trouble = trouble


def _read(closed: "Closed", work: Work) -> tuple[Work, Ending | None]:
    with suppress(ValidationError):
        if closed.status == "SUCCESS":
            ending = Ending.model_validate_json(closed.output or "")
            return ending.work, ending
    with suppress(ValidationError):
        work = Work.model_validate_json(closed.work or "")
    if closed.status in (None, "CANCELLED"):
        return work, None
    if closed.status == _DEAD_LETTER:
        return work, Ending(work=work, outcome="Each worker that took this row died.")
    return work, Ending(work=work, outcome="The worker's reply was not valid.")


def _result(ending: Ending) -> Result:
    if isinstance(ending.outcome, Result):
        return ending.outcome.model_copy(update={"transcript": ending.transcript})
    return Result(
        id="",
        created="",
        status="failed",
        status_reason=ending.outcome,
        question="",
        answer=None,
        conclusion="",
        confidence=Confidence(level=None, basis=ending.outcome),
        panel=Panel(tier=None, seats=()),
        usage=ending.work.usage,
        seconds=0,
    )


def _absence(versions: set[str]) -> str:
    if not versions:
        return "No worker is live on the queue. Rows wait until `advpanel worker` starts one."
    return (
        f"The queue's workers run advpanel {', '.join(sorted(versions))}, and this is {VERSION}. "
        "A worker takes only the rows of its own version."
    )
