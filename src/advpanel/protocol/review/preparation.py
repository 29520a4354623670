"""From a target to a request: read the change, cut it into parts, and recall earlier reviews."""

import asyncio
from dataclasses import replace
from pathlib import Path

from advpanel.config import Config
from advpanel.errors import NoPanelError, UsageError
from advpanel.journal import Journal
from advpanel.language import language_of, speaking
from advpanel.material.change import Change, Part
from advpanel.material.git import find_repository
from advpanel.material.parts import split
from advpanel.material.targets import read_target
from advpanel.material.text import size_of
from advpanel.options import Options, Target
from advpanel.protocol.preparation import check_usable, prepare_for, smallest_seat
from advpanel.protocol.prompts import render
from advpanel.protocol.request import Request, Review
from advpanel.protocol.review.memory import gone
from advpanel.seats.api.loading import importing_for
from advpanel.seats.roster import choose_roster, fell_back

# A seat that is given less to read misses less, and the parts are reviewed at once.
_PART_BYTES, _SMALL_PART_BYTES, _LEAST_PART_BYTES = 150_000, 5_000, 2_000
_MOST_PARTS = 60


async def prepare_review(
    target: Target, options: Options, config: Config, journal: Journal
) -> Request:
    if options.challenge or options.recorded or options.follow:
        raise UsageError("A review takes no --challenge, --follow or recorded answers.")
    check_usable(options)
    roster = await choose_roster(options, config)
    lang = language_of(options.lang, target.focus)
    with speaking(lang), importing_for(roster.seats):
        change = await asyncio.to_thread(read_target, target)
    if lang == "und" and not options.lang:
        documents = (file.text or "" for file in change.files)
        lang = language_of(None, "\n".join(documents)) if change.kind == "plan" else "en"
    question = render("review_question", change=change, focus=target.focus)
    request = await prepare_for(roster, question, replace(options, auto=False))
    if fell_back(roster, options, config):
        raise NoPanelError(
            "Could not review: no agent CLI, API key or Ollama was found. `advpanel doctor` "
            "shows where it looked, and `-m local` asks for the embedded model."
        )
    project = change.root or str((target.folder or Path.cwd()).resolve())
    branch = _branch(target, change, project)
    earlier = journal.findings.open(project, branch)
    review = Review(
        change=change,
        parts=_parts(change, request),
        fail_on=target.fail_on,
        project=project,
        branch=branch,
        lang=lang,
        dismissed=journal.findings.dismissed(project),
        earlier=earlier,
        # One patch says nothing of what became of another.
        gone=tuple(gone(earlier, change)) if target.patch is None else (),
    )
    return request.model_copy(update={"review": review})


def _parts(change: Change, request: Request) -> tuple[Part, ...]:
    brief, (seat, room) = request.brief, smallest_seat(request.roster)
    assert seat
    if seat.kind == "local":
        room = min(room, _SMALL_PART_BYTES + size_of(brief.question))
    sent = [text for name, text in brief.files.items() if name not in brief.unsent]
    room -= sum(map(size_of, [brief.question, brief.context, *sent]))
    if room < _LEAST_PART_BYTES:
        raise UsageError(f"The context and attached files leave {seat.name} no room to review.")
    parts = split(change, min(room, _PART_BYTES))
    if len(parts) > _MOST_PARTS:
        raise UsageError(
            f"For {seat.name} this makes {len(parts)} parts, and the limit is {_MOST_PARTS}. "
            "Name fewer paths, or a larger model."
        )
    return tuple(parts)


def _branch(target: Target, change: Change, project: str) -> str:
    """Code that another branch, a patch or the index lacks has not been fixed."""
    if target.patch is not None:
        return "a patch"
    repository = find_repository(Path(project))
    return f"{change.snapshot} of {repository.branch() if repository else ''}"
