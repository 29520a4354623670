"""One pass through a run, live or from the journal: its panels, and then its verdict."""

from collections.abc import Callable

from advpanel.events import Listener
from advpanel.journal import StoredRun
from advpanel.language import language_of, speaking
from advpanel.protocol.budget import Stopped
from advpanel.protocol.calls import Calls
from advpanel.protocol.desk import Desk
from advpanel.protocol.panel import Panel
from advpanel.protocol.request import Request
from advpanel.protocol.review.verdict import review_verdict
from advpanel.protocol.rounds import deliberate
from advpanel.protocol.verdict import Sitting, verdict
from advpanel.result import Result
from advpanel.tasks import together


async def sit(
    run: StoredRun,
    request: Request,
    calls: Calls,
    listener: Listener,
    clock: Callable[[], float],
    stopped: Stopped | None = None,
) -> Result:
    """`stopped` is why the run ended early, where that is known already."""
    desk = Desk(request, calls)
    review = request.review
    lang = review.lang if review else language_of(request.brief.lang, desk.subject.prose)
    with speaking(lang):
        panels = [
            Panel(each, calls, desk, listener, part) for part, each in enumerate(_parts(request))
        ]
        try:
            stops = await together([_deliberate(panel) for panel in panels])
        finally:
            await desk.close()
        spent = [(call.seat, call.usage) for call in calls.made()]
        stopped = stopped or next(filter(None, stops), None)
        sitting = Sitting(run.id, run.created, clock(), stopped, spent)
        ledgers = [panel.ledger for panel in panels]
        if review:
            result = review_verdict(ledgers, request, sitting)
        else:
            result = verdict(ledgers[0], request, sitting)
    transcript = tuple(exchange for ledger in ledgers for exchange in ledger.transcript)
    return result.model_copy(update={"transcript": transcript, "lang": lang})


async def failed_starts(request: Request, calls: Calls) -> list[str]:
    """The keys of the calls that left a part of a review with no panel, found by a replay."""
    desk, keys = Desk(request, calls), []
    for part, each in enumerate(_parts(request)):
        panel = Panel(each, calls, desk, lambda event: None, part)
        if not await _deliberate(panel) and len(panel.ledger.answers) < 2:
            failed = [seat.label for seat in panel.ledger.seats.values() if seat.error]
            keys += [f"call/{label}/{f'{part}/' if part else ''}answer/" for label in failed]
    return keys


def _parts(request: Request) -> list[Request]:
    """Each part of a review gets a panel of its own, with that part first in its brief."""
    brief = request.brief
    if request.review is None:
        return [request]
    return [
        request.model_copy(update={"brief": brief.model_copy(update={"files": files})})
        for part in request.review.parts
        for files in [part.views | {n: t for n, t in brief.files.items() if n not in part.views}]
    ]


async def _deliberate(panel: Panel) -> Stopped | None:
    try:
        await deliberate(panel)
    except Stopped as stop:
        return stop
    return None
