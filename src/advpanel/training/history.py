"""Reading lessons from the journal, one run at a time."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time

from pydantic import ValidationError

from advpanel.errors import JournalError, UsageError
from advpanel.journal import Journal, Steps
from advpanel.protocol.request import Request
from advpanel.result import Result
from advpanel.training.grading import FirmLevel, Unusable, require_whole
from advpanel.training.lesson import Lesson
from advpanel.training.questions import question_lesson
from advpanel.training.reviews import review_lesson

_PAGE = 500


def chosen_runs(journal: Journal, names: Sequence[str], since: date | None) -> Iterator[str]:
    """Oldest first, so that of two equal rows the same one is kept as the history grows."""
    named = {journal.find(name).id for name in names}
    start = _in_utc(since) if since else ""
    query = "SELECT number, id FROM runs WHERE number > ? AND created >= ? ORDER BY number LIMIT ?"
    last = 0
    while page := journal.execute(query, last, start, _PAGE):
        yield from (run for _, run in page if not named or run in named)
        last = page[-1][0]


def read_lesson(journal: Journal, run: str, level: FirmLevel) -> tuple[Lesson, Result]:
    """Raises Unusable for a run that teaches nothing."""
    stored, steps = journal.get(run), Steps(journal, run)
    # A run that is being resumed still holds the result of its last sitting.
    require_whole(stored.status if stored else "forgotten")
    try:
        request, result = steps.get("request", Request), steps.get("result", Result)
    except JournalError as error:
        if not isinstance(error.__cause__, ValidationError):
            raise
        request = result = None
    if request is None or result is None:
        raise Unusable("its record is damaged")
    if request.review:
        dismissed = journal.findings.dismissed(request.review.project)
        return review_lesson(request, result, dismissed), result
    return question_lesson(request, result, level), result


def _in_utc(since: date) -> str:
    moment = since if isinstance(since, datetime) else datetime.combine(since, time())
    try:
        return moment.astimezone(UTC).isoformat(timespec="seconds")
    except (ValueError, OverflowError, OSError):
        raise UsageError(f"--since {since} is out of range.") from None
