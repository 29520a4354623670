"""What a run was asked to do. With its journalled calls, this is enough to rebuild it."""

import math
import os
from dataclasses import replace

from advpanel.config import Config
from advpanel.errors import UsageError
from advpanel.material.secrets import mask
from advpanel.options import Options, Recorded
from advpanel.protocol.brief import Brief, write_brief
from advpanel.record import Record
from advpanel.seats.local import MOST_BRIEF_BYTES
from advpanel.seats.roster import Roster, choose_roster

_MOST_ANSWERS = 20


class Bounds(Record):
    timeout: float
    deadline: float | None
    max_cost: float


class Request(Record):
    brief: Brief
    roster: Roster
    challenge: str | None
    recorded: tuple[Recorded, ...]
    quick: bool
    checks: bool
    require_tier: int | None
    bounds: Bounds


async def prepare(question: str, options: Options, config: Config) -> Request:
    """Everything that can be wrong with the input is found here, before any call."""
    if os.environ.get("ADVPANEL_SEAT"):
        raise UsageError("A seat of one panel cannot open a panel of its own.")
    if options.challenge is not None and not options.challenge.strip():
        raise UsageError("The answer given to --challenge is empty.")
    if options.require_tier not in (None, 1, 2, 3):
        raise UsageError("--require-tier must be 1, 2 or 3.")
    if len(options.recorded) + len(options.critics) > _MOST_ANSWERS:
        raise UsageError(f"A panel takes at most {_MOST_ANSWERS} recorded answers and critics.")
    limits = bounds(options.timeout, options.deadline, options.max_cost)
    brief = write_brief(question, options)
    roster = await choose_roster(options, config)
    _refuse_what_cannot_fit(brief, roster)
    return Request(
        brief=brief,
        roster=roster,
        challenge=options.challenge and mask(options.challenge),
        recorded=tuple(replace(each, text=mask(each.text)) for each in options.recorded),
        quick=options.quick,
        checks=options.checks,
        require_tier=options.require_tier,
        bounds=limits,
    )


def bounds(timeout: float, deadline: float | None, max_cost: float) -> Bounds:
    for name, seconds in (("--timeout", timeout), ("--deadline", deadline)):
        if seconds is not None and not 0 < seconds < math.inf:
            raise UsageError(f"{name} must be a positive number of seconds.")
    if not 0 <= max_cost < math.inf:
        raise UsageError("--max-cost must be zero or a positive number of dollars.")
    return Bounds(timeout=timeout, deadline=deadline, max_cost=max_cost)


def _refuse_what_cannot_fit(brief: Brief, roster: Roster) -> None:
    size = sum(len(text.encode()) for text in brief.texts)
    for spec in (*roster.seats, *roster.critics):
        # Even plain English seldom packs more than five bytes into a token.
        most = MOST_BRIEF_BYTES if spec.kind == "local" else 5 * (spec.context_tokens or size)
        if size > most:
            raise UsageError(
                f"The question and material come to {size:,} bytes, and {spec.name} can read "
                f"{most:,}. Send less, or name a larger model with -m."
            )
