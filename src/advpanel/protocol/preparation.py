"""From what a user typed to a request. Everything wrong with it is found here, before any call."""

import asyncio
import math
import os
import re
from dataclasses import dataclass, replace

from advpanel.config import Config
from advpanel.errors import UsageError
from advpanel.material.secrets import mask
from advpanel.material.text import size_of
from advpanel.options import Options
from advpanel.protocol.brief import Brief, write_brief
from advpanel.protocol.prompts import render
from advpanel.protocol.request import Bounds, Request
from advpanel.result import Result
from advpanel.seats.api.loading import importing_for
from advpanel.seats.base import SeatSpec
from advpanel.seats.local import MOST_BRIEF_BYTES
from advpanel.seats.roster import Roster, choose_roster

_MOST_OUTSIDERS = 20
# About 100,000 tokens, which leaves room for the debate in any current hosted model.
_MOST_HOSTED_BYTES = 400_000


@dataclass(frozen=True)
class Earlier:
    """The run that a question follows up."""

    request: Request
    result: Result


async def prepare(
    question: str, options: Options, config: Config, earlier: Earlier | None = None
) -> Request:
    check_usable(options)
    if earlier and not (options.seats or options.critics or options.facilitator):
        # The earlier material comes along, so it stays with the vendors that have seen it.
        roster = earlier.request.roster
        if not roster.seats:
            raise UsageError(f"Run {earlier.result.id} has no seat to ask here. Name some with -m.")
    else:
        roster = await choose_roster(options, config)
    return await prepare_for(roster, question, options, earlier)


async def prepare_for(
    roster: Roster, question: str, options: Options, earlier: Earlier | None = None
) -> Request:
    # Reading a large file or a page must not hold up a server's other runs.
    with importing_for(roster.seats):
        brief = await asyncio.to_thread(write_brief, question, options)
    if earlier:
        brief = _following(brief, earlier)
    return Request(
        brief=fitted(brief, roster),
        roster=roster,
        challenge=options.challenge and mask(options.challenge),
        recorded=tuple(replace(each, text=mask(each.text)) for each in options.recorded),
        quick=options.quick,
        checks=options.checks,
        require_tier=options.require_tier,
        bounds=bounds_of(options),
        # Each of these asks for a panel in so many words.
        auto=options.auto and not (options.challenge or options.recorded or options.require_tier),
        follows=earlier.result.id if earlier else None,
    )


def bounds_of(options: Options) -> Bounds:
    return bounds(options.timeout, options.deadline, options.max_cost)


def bounds(timeout: float, deadline: float | None, max_cost: float) -> Bounds:
    for name, seconds in (("--timeout", timeout), ("--deadline", deadline)):
        if seconds is not None and not 0 < seconds < math.inf:
            raise UsageError(f"{name} must be a positive number of seconds.")
    if not 0 <= max_cost < math.inf:
        raise UsageError("--max-cost must be zero or a positive number of dollars.")
    return Bounds(timeout=timeout, deadline=deadline, max_cost=max_cost)


def smallest_seat(roster: Roster) -> tuple[SeatSpec | None, int]:
    """The seat that can read the least, and how many bytes that is."""

    def room(spec: SeatSpec) -> int:
        if spec.kind == "local":
            return MOST_BRIEF_BYTES
        # Three bytes a token, with a third of the window left for the debate.
        return 2 * spec.context_tokens if spec.context_tokens else _MOST_HOSTED_BYTES

    seat = min((*roster.seats, *roster.critics), key=room, default=None)
    return seat, room(seat) if seat else _MOST_HOSTED_BYTES


def check_usable(options: Options) -> None:
    bounds_of(options)
    if os.environ.get("ADVPANEL_SEAT"):
        raise UsageError("A seat of one panel cannot open a panel of its own.")
    for name in ("seats", "critics", "files"):
        if isinstance(getattr(options, name), str):
            raise UsageError(f"The option `{name}` takes a list, not a string.")
    if options.challenge is not None and not options.challenge.strip():
        raise UsageError("The answer given to --challenge is empty.")
    if size_of(options.challenge or "") > _MOST_HOSTED_BYTES // 4:
        raise UsageError("The answer given to --challenge is over 100 KB. Attach it with -f.")
    if options.require_tier not in (None, 1, 2, 3):
        raise UsageError("--require-tier must be 1, 2 or 3.")
    if len(options.recorded) + len(options.critics) > _MOST_OUTSIDERS:
        raise UsageError(f"A panel takes at most {_MOST_OUTSIDERS} recorded answers and critics.")


def without_verdicts(context: str) -> str:
    """A follow-up's context less what models wrote, which must not pass for the user's own."""
    return re.sub(r"(?m)^\[panel\] .*\n?", "", context)


def _following(brief: Brief, earlier: Earlier) -> Brief:
    before, review = earlier.request.brief, earlier.request.review
    reviewed = {f.path: f.text for f in review.change.files if f.text} if review else {}
    recap = render("follow", before=before, result=earlier.result)
    context = "\n\n".join(filter(None, [before.context, recap, brief.context]))
    files = reviewed | before.files | brief.files
    # With the same files, the prompts then begin as the provider has cached them.
    boundary = before.boundary if files and files == before.files else brief.boundary
    return brief.model_copy(update={"context": context, "files": files, "boundary": boundary})


def fitted(brief: Brief, roster: Roster) -> Brief:
    """Hold back the largest files, for seats to read and search, until the rest fits."""
    seat, room = smallest_seat(roster)
    total = size = sum(map(size_of, brief.texts))
    unsent = []
    if seat and seat.kind != "local":
        for name in sorted(brief.files, key=lambda name: -len(brief.files[name])):
            if size > room:
                unsent.append(name)
                size -= size_of(brief.files[name])
    if seat and size > room:
        raise UsageError(
            f"The question and material come to {total:,} bytes, and {seat.name} can read "
            f"{room:,}. Attach less, or name a larger model with -m."
            if unsent or seat.kind == "local"
            else f"The question comes to {size:,} bytes, and {seat.name} can read {room:,}. "
            "Attach the material with -f, so that seats can read and search it."
        )
    return brief.model_copy(update={"unsent": tuple(unsent)})
