"""All that travels through the queue. No field can name a seat, a path to read or an address."""

import math
from collections.abc import Collection
from pathlib import PurePosixPath
from typing import Annotated, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from advpanel.errors import UsageError
from advpanel.journal import Journal, Steps
from advpanel.journal.transfer import FRAME, Step, keys_of
from advpanel.material.files import MOST_BYTES
from advpanel.options import Options
from advpanel.protocol.brief import Brief
from advpanel.protocol.calls import Call
from advpanel.protocol.request import Bounds, Request
from advpanel.record import Record
from advpanel.result import FORMAT_VERSION, Exchange, Result, Skipped
from advpanel.seats.base import Usage
from advpanel.seats.roster import Roster

ORIGIN, OWNER = "origin", "owner"  # the keys of these two steps

Boundary = Annotated[str, Field(pattern=r"^[0-9a-f]{12}$")]
Seconds = Annotated[float, Field(gt=0)]


def check_options(options: Options) -> None:
    """Raises UsageError for an option that cannot travel."""
    seating = {
        "-m": options.seats,
        "--critic": options.critics,
        "--facilitator": options.facilitator is not None,
        "--thorough": options.thorough,
    }
    for name in filter(seating.get, seating):
        raise UsageError(f"Workers choose their own seats. Give {name} to `advpanel worker`.")
    if options.recorded or options.follow is not None:
        raise UsageError("Recorded answers and follow-ups cannot go through a queue.")


class _Message(Record):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Job(_Message):
    """One row, with its material already read and masked."""

    question: Annotated[str, Field(pattern=r"\S")]
    context: str
    files: dict[str, str]
    left_out: tuple[Skipped, ...]
    challenge: Annotated[str, Field(pattern=r"\S")] | None
    lang: str | None
    boundary: Boundary
    quick: bool
    auto: bool
    checks: bool
    require_tier: Annotated[int, Field(ge=1, le=3)] | None
    timeout: Seconds
    deadline: Seconds | None
    max_cost: Annotated[float, Field(ge=0)]

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        texts = [self.question, self.context, self.challenge or "", *self.files.values()]
        if sum(map(len, texts)) > 2 * MOST_BYTES:  # masking can lengthen a text
            raise ValueError("too large")
        for path in map(PurePosixPath, self.files):
            if path.is_absolute() or ".." in path.parts:
                raise ValueError("a file's name leaves its folder")
        return self

    def request(self, roster: Roster, boundary: str | None) -> Request:
        brief = Brief(
            question=self.question,
            context=self.context,
            files=self.files,
            left_out=self.left_out,
            lang=self.lang,
            boundary=boundary or self.boundary,
        )
        return Request(
            brief=brief,
            roster=roster,
            challenge=self.challenge,
            recorded=(),
            quick=self.quick,
            checks=self.checks,
            require_tier=self.require_tier,
            auto=self.auto and not (self.challenge or self.require_tier),
            bounds=Bounds(timeout=self.timeout, deadline=self.deadline, max_cost=self.max_cost),
        )


class Origin(_Message):
    """What a worker must share with the last one, to carry on from its calls."""

    panel: str = ""  # a digest of the models and the options
    boundary: Boundary | None = None


class Owner(Record):
    """Marks a worker's passing copy of a run. It never travels."""

    worker: str


class Work(_Message):
    """What has been done on a row so far."""

    origin: Origin = Field(default_factory=Origin)
    calls: dict[Annotated[str, Field(pattern=r"^call/")], Call] = Field(default_factory=dict)
    others: dict[str, Step] = Field(default_factory=dict)  # checks and lookups

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if any(key in (*FRAME, ORIGIN, OWNER) or key.startswith("call/") for key in self.others):
            raise ValueError("a step has a reserved key")
        for call in self.calls.values():
            if (call.reply is None) == (call.failure is None):
                raise ValueError("a call has no one outcome")
            _check_usage(call.usage)
        return self

    @classmethod
    def read(cls, journal: Journal, run: str) -> Self:
        steps = Steps(journal, run)
        keys = [key for key in keys_of(journal, run) if key not in (ORIGIN, OWNER)]
        calls = {key: steps.get(key, Call) for key in keys if key.startswith("call/")}
        others = {key: steps.get(key, Step) for key in keys if key not in calls}
        origin = steps.get(ORIGIN, Origin) or Origin()
        return cls.model_validate({"origin": origin, "calls": calls, "others": others})

    @property
    def steps(self) -> dict[str, Record]:
        return {ORIGIN: self.origin, **self.calls, **self.others}

    @property
    def usage(self) -> Usage:
        return sum((call.usage for call in self.calls.values()), Usage())

    def without(self, seats: Collection[str]) -> Self:
        """These seats' calls still count as spent, under keys that no run looks for."""
        calls = {
            f"{key}#{place}" if call.seat in seats else key: call
            for place, (key, call) in enumerate(self.calls.items())
        }
        return self.model_copy(update={"calls": calls})

    def taken_by(self, origin: Origin) -> "Work":
        """Another panel starts afresh. The earlier calls stay on the bill, as no seat's."""
        if origin.panel == self.origin.panel:
            return self.model_copy(update={"origin": origin})
        calls = {
            f"call/earlier/{place}": call.model_copy(update={"seat": ""})
            for place, call in enumerate(self.calls.values())
        }
        return Work(origin=origin, calls=calls)


class Ending(_Message):
    """A worker's reply: a result, or in its place the reason why there is none."""

    work: Work
    outcome: Result | str
    transcript: tuple[Exchange, ...] = ()

    @field_validator("outcome")
    @classmethod
    def _answers_a_question(cls, outcome: Result | str) -> Result | str:
        if isinstance(outcome, Result):
            _check_usage(outcome.usage)
            if outcome.review or outcome.findings or outcome.format_version != FORMAT_VERSION:
                raise ValueError("not the result of a question")
        return outcome


def _check_usage(usage: Usage) -> None:
    """A negative figure would lift a limit on spending."""
    if not all(0 <= (figure or 0) < math.inf for _, figure in usage):
        raise ValueError("a usage is out of range")
