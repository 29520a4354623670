"""From a target to a request: read the change, cut it into parts, and recall earlier reviews."""

import asyncio
from dataclasses import replace

from advpanel.config import Config
from advpanel.errors import NoPanelError, UsageError
from advpanel.evidence.quotes import is_quoted
from advpanel.journal import Journal
from advpanel.material.change import Change
from advpanel.material.library import Library
from advpanel.material.parts import split
from advpanel.material.targets import read_target
from advpanel.material.text import size_of
from advpanel.options import Options, Target
from advpanel.protocol.preparation import prepare, smallest_seat
from advpanel.protocol.prompts import render
from advpanel.protocol.request import Request, Review
from advpanel.result import Finding

# A seat that is given less to read misses less, and the parts are reviewed at once.
_PART_BYTES, _SMALL_PART_BYTES, _LEAST_PART_BYTES = 150_000, 5_000, 2_000
_MOST_PARTS = 60


async def prepare_review(
    target: Target, options: Options, config: Config, journal: Journal
) -> Request:
    if options.challenge or options.recorded or options.follow:
        raise UsageError("A review takes no --challenge, --follow or recorded answers.")
    change = await asyncio.to_thread(read_target, target)
    question = render("review_question", change=change, focus=target.focus)
    request = await prepare(question, replace(options, auto=False), config)
    seat, room = smallest_seat(request.roster)
    assert seat
    if seat.kind == "local":
        if not options.seats and "default" not in config.panels:
            raise NoPanelError(
                "Could not review: no agent CLI, API key or Ollama was found. `advpanel doctor` "
                "shows where it looked, and `-m local` asks for the embedded model."
            )
        room = min(room, _SMALL_PART_BYTES + size_of(question))
    brief = request.brief
    sent = [text for name, text in brief.files.items() if name not in brief.unsent]
    room -= sum(map(size_of, [brief.question, brief.context, *sent]))
    if room < _LEAST_PART_BYTES:
        raise UsageError(
            f"The context and attached files leave {seat.name} no room for the change."
        )
    parts = split(change, min(room, _PART_BYTES))
    if len(parts) > _MOST_PARTS:
        raise UsageError(
            f"For {seat.name} this makes {len(parts)} parts, and the limit is {_MOST_PARTS}. "
            "Name fewer paths, or a larger model."
        )
    dismissed, earlier = journal.findings.recall(change.root or "")
    review = Review(
        change=change,
        parts=tuple(parts),
        fail_on=target.fail_on,
        dismissed=tuple(dismissed),
        earlier=tuple(earlier),
        gone=tuple(_gone(earlier, change)),
    )
    return request.model_copy(update={"review": review})


def _gone(earlier: list[Finding], change: Change) -> list[Finding]:
    """A finding that was merely not raised again is not fixed. Its code has to have changed."""
    library = Library({}, change)
    deleted = {file.path for file in change.files if file.text is None}
    removed = {file.path: file.base_text or "" for file in change.files}
    return [
        finding
        for finding in earlier
        if (text := library.text_of(finding.file)) is not None or finding.file in deleted
        if not is_quoted(finding.quote, text or "")
        # A finding on a deletion quotes code that was never in the reviewed side.
        and not is_quoted(finding.quote, removed.get(finding.file, ""))
    ]
