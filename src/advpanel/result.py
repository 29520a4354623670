"""The one view of a run. Every output format renders it, and JSON is its plain form.

Answers go by their anonymous labels ("A", "B"), attacks by ids such as "K1", and checks by ids
such as "C1". Any string here may hold a model's words.
"""

from typing import Literal

from advpanel.record import Record
from advpanel.seats.base import Usage

FORMAT_VERSION = 1

Status = Literal["complete", "degraded", "single", "incomplete", "failed"]
Level = Literal["high", "medium", "low", "unresolved"]
Evidence = Literal[
    "direct", "recomputation", "quote", "modelled", "argument", "inconclusive", "not_run"
]
AttackState = Literal["accepted", "rejected", "held", "contested", "unanswered", "misquoted"]
ConflictState = Literal["settled", "ruled", "unresolved", "unruled"]  # settled: by evidence
MinorityState = Literal["refuted", "overruled", "unresolved", "unruled"]
ChallengeState = Literal["upheld", "refuted", "untested"]
Tested = Literal["reproduced", "refuted", "untested"]
FlagKind = Literal[
    "rejected_reply", "no_attempt", "sycophantic", "generic_falsifier",
    "invented_quote", "unread_source", "invalid_ruling",
]  # fmt: skip


class Confidence(Record):
    level: Level | None  # None where no panel gave a verdict
    basis: str
    would_change: tuple[str, ...] = ()
    calibrated: bool = True  # False for an open question, or an answer from an unread source


class Seat(Record):
    label: str
    role: Literal["panelist", "critic", "facilitator", "recorded"]
    requested: str
    served: str | None  # None reads "requested, not confirmed"
    family: str | None
    method: str | None
    state: Literal["ok", "lost", "replaced", "failed", "unused"]  # lost keeps its blind answer
    error: str | None  # the cause and the remedy
    replaces: str | None = None  # the label of the seat that this one stands in for
    notes: tuple[str, ...] = ()
    usage: Usage


class Panel(Record):
    tier: int | None
    seats: tuple[Seat, ...]


class Claim(Record):
    text: str
    kind: Literal["fact", "speculation"]
    confidence: float | None  # the model's own number; None when missing or with no falsifier
    falsifier: str | None  # None when missing or generic
    state: Tested
    evidence: Evidence
    check: str | None = None


class Position(Record):
    """One blind answer, and where its author ended."""

    seat: str
    blind_answer: str | None
    blind_position: str
    answer: str | None
    position: str
    change: Literal["kept", "conceded", "sycophantic"]
    claims: tuple[Claim, ...]
    uncertainties: tuple[str, ...] = ()


class Agreement(Record):
    text: str
    seats: tuple[str, ...]
    argument: str
    strength: Literal["strong", "weak"]
    why: str  # what makes it strong or weak


class Side(Record):
    seats: tuple[str, ...]
    claim: str
    evidence: Evidence
    state: Tested
    checks: tuple[str, ...] = ()


class Conflict(Record):
    id: str
    sides: tuple[Side, ...]  # the winner or the leader comes first
    state: ConflictState
    ruling: str
    would_resolve: str | None = None


class Minority(Record):
    seats: tuple[str, ...]
    answer: str | None
    position: str
    state: MinorityState
    reason: str


class AuditEntry(Record):
    """One attack on one answer, and what became of it."""

    id: str
    critic: str
    target: str | None  # None when nobody wrote the quoted words
    quote: str
    kind: str
    reason: str
    claimed: Literal["refuted", "doubted", "held"]  # the critic's own word
    evidence: Evidence
    check: str | None
    stance: Literal["concede", "defend"] | None
    response: str | None
    state: AttackState
    why: str


class Flag(Record):
    """Something that the engine caught a seat doing."""

    seat: str
    kind: FlagKind
    detail: str


class Check(Record):
    id: str
    author: str
    language: Literal["python", "shell"]
    code: str
    expect: str | None
    output: str  # what it really printed, or its error
    evidence: Evidence
    why: str  # why it is of that class
    as_predicted: bool
    answer: str | None = None  # set where its result is the very thing asked
    runtime: str | None = None  # the interpreter and the sandbox


class Challenge(Record):
    label: str
    text: str
    state: ChallengeState
    evidence: Evidence
    reason: str


class Result(Record):
    format_version: int = FORMAT_VERSION
    id: str
    created: str  # ISO 8601, in UTC
    status: Status
    status_reason: str | None  # why the status is anything but complete
    question: str
    answer: str | None  # the short answer; for an unresolved verdict, only the leading one
    conclusion: str
    confidence: Confidence
    panel: Panel
    positions: tuple[Position, ...] = ()
    agreements: tuple[Agreement, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    minority: tuple[Minority, ...] = ()
    facilitator_view: tuple[str, ...] = ()
    audit: tuple[AuditEntry, ...] = ()
    flags: tuple[Flag, ...] = ()
    checks: tuple[Check, ...] = ()
    challenge: Challenge | None = None
    findings: tuple[()] = ()
    notices: tuple[str, ...] = ()  # limits of this run, such as checks that could not be run
    usage: Usage
    seconds: float

    @property
    def exit_code(self) -> int:
        return {"complete": 0, "degraded": 0, "incomplete": 4}.get(self.status, 3)


class RunSummary(Record):
    id: str
    created: str
    status: Status | Literal["running", "interrupted"]
    question: str
    answer: str | None
    level: Level | None
