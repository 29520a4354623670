"""The one view of a run. Every output format renders it, and JSON is its plain form.

Answers go by their anonymous labels ("A", "B"), attacks by ids such as "K1", and checks by ids
such as "C1". Any string here may hold a model's words.
"""

from typing import Literal

from pydantic import Field

from advpanel.record import Record
from advpanel.seats.base import Usage

FORMAT_VERSION = 1

Status = Literal["complete", "degraded", "single", "incomplete", "failed"]
StopCause = Literal["budget", "deadline", "interruption", "still_running"]
Level = Literal["high", "medium", "low", "unresolved"]
Evidence = Literal[
    "direct", "recomputation", "quote", "modelled", "argument", "inconclusive", "not_run"
]
AttackState = Literal["accepted", "rejected", "held", "contested", "unanswered", "misquoted"]
ConflictState = Literal["settled", "ruled", "unresolved", "unruled"]  # settled: by evidence
MinorityState = Literal["refuted", "overruled", "unresolved", "unruled"]
ChallengeState = Literal["upheld", "refuted", "untested"]
Severity = Literal["critical", "high", "medium", "low"]
FindingState = Literal["confirmed", "upheld", "contested", "refuted", "unverified"]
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


class Reproduction(Record):
    check: str
    command: str  # to paste into a shell at the root of the project
    output: str  # what it printed on the reviewed code
    base_output: str | None  # None where there is no base to run it on
    basis: str  # why the output is wrong: the crash, or a verified quote of what was intended


class Finding(Record):
    id: str  # stays the same when its lines move
    state: FindingState
    severity: Severity
    file: str
    line: int | None  # None where the quote is not in the code
    quote: str
    problem: str
    fix: str
    seats: tuple[str, ...]  # everyone who raised it
    evidence: Evidence
    why: str  # why it is in that state
    blocking: bool
    removed: bool = False  # it quotes code that the change takes out, and its line is the base's
    dismissed: bool = False  # by the user, so it is kept quiet and does not block
    seen_before: bool = False
    reproduction: Reproduction | None = None
    checks: tuple[str, ...] = ()
    attacks: tuple[str, ...] = ()  # ids in the audit trail


class Skipped(Record):
    path: str
    reason: str
    source: bool  # it ought to have been reviewed, so the run is incomplete


class Review(Record):
    kind: Literal["change", "files", "plan"]
    target: str  # in words, with the resolved base and head
    fail_on: Severity | None
    covered: tuple[str, ...]
    skipped: tuple[Skipped, ...]
    parts: int
    # Each file with a finding, as the seats saw it: a unified diff, with context.
    diffs: dict[str, str]
    fixed: tuple[Finding, ...] = ()  # found by the last review, and their code has since changed
    meets_required_tier: bool = False  # a tier was required, and was met


class Exchange(Record):
    """One call, as it came back."""

    seat: str
    step: str
    seconds: float
    reply: str | None  # None where the call failed, or the gate rejected its reply
    admitted: bool
    error: str | None


class Result(Record):
    format_version: int = FORMAT_VERSION
    id: str
    created: str  # ISO 8601, in UTC
    status: Status
    status_reason: str | None  # why the status is anything but complete
    stopped_by: StopCause | None = None  # set where the run can be resumed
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
    review: Review | None = None
    findings: tuple[Finding, ...] = ()  # confirmed first, then by state and severity
    follows: str | None = None  # the run that this one follows up
    triaged: bool = False  # --auto chose one direct answer in place of a panel
    notices: tuple[str, ...] = ()  # limits of this run, such as checks that could not be run
    usage: Usage
    seconds: float
    lang: str = "en"  # a language tag; "und" where it is not known
    transcript: tuple[Exchange, ...] = Field(default=(), exclude=True)

    @property
    def exit_code(self) -> int:
        if self.status == "single" and self.triaged:
            return 0
        if self.status not in ("complete", "degraded"):
            return 4 if self.status == "incomplete" else 3
        if any(finding.blocking for finding in self.findings):
            return 1
        unsure = self.review and self.status == "degraded" and not self.review.meets_required_tier
        return 4 if unsure else 0


class RunSummary(Record):
    id: str
    created: str
    status: Status | Literal["running", "interrupted"]
    question: str
    answer: str | None
    level: Level | None
