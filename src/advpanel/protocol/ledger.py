"""The ledger: what each seat said, and what the engine found when it checked."""

from dataclasses import dataclass, field
from typing import Literal

from advpanel.evidence.checks import Outcome, Proposal
from advpanel.evidence.result import DirectResult
from advpanel.language import tr
from advpanel.protocol import replies
from advpanel.protocol.review.place import Intent, Place
from advpanel.result import Exchange, Flag, Severity
from advpanel.seats.base import SeatSpec
from advpanel.seats.families import Identity, identify

# The id of the conflict on the conclusion.
CONFLICT = "X1"


@dataclass
class Seat:
    label: str
    role: Literal["panelist", "critic", "facilitator", "recorded"]
    spec: SeatSpec | None  # None for a recorded answer
    method: str | None = None
    replaces: str | None = None
    served: str | None = None
    state: Literal["ok", "lost", "replaced", "failed", "unused"] = "unused"
    error: str | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.spec.name if self.spec else self.served or ""

    @property
    def identity(self) -> Identity:
        return identify(self.spec, self.served)


@dataclass(frozen=True)
class Check:
    id: str
    author: str
    proposal: Proposal
    outcome: Outcome

    @property
    def decisive(self) -> bool:
        """Whether it bears out its author, with evidence that outranks argument."""
        return self.outcome.as_predicted and self.outcome.evidence in ("direct", "recomputation")


@dataclass(frozen=True)
class Claim:
    text: str
    kind: Literal["fact", "speculation"] = "speculation"
    confidence: float | None = None
    falsifier: str | None = None
    basis: str | None = None  # a passage that is really in the material
    unread: str | None = None  # a source that the engine did not read
    check: Check | None = None

    @property
    def statement(self) -> str:
        lines = {
            f"Claim ({self.kind})": self.text,
            "  Would be disproved by": self.falsifier,
            "  Verified passage": self.basis,
        }
        return "\n".join(f"{label}: {text}" for label, text in lines.items() if text)


@dataclass(frozen=True)
class Finding:
    id: str
    seat: str
    file: str
    place: Place | None  # None when the quote is not in the material
    quote: str
    severity: Severity
    problem: str
    fix: str
    basis: str | None  # a passage that is really in the material
    intent: Intent
    check: Check | None
    late: bool = False  # a critic raised it in round 2

    @property
    def text(self) -> str:
        basis = f"\nBasis: {self.basis}" if self.basis else ""
        return f"Quote: {self.quote}\nProblem: {self.problem}\nFix: {self.fix}{basis}"


@dataclass(frozen=True)
class Answer:
    label: str
    position: str
    answer: str | None
    claims: tuple[Claim, ...] = ()
    findings: tuple[Finding, ...] = ()

    @property
    def headline(self) -> str:
        return "" if self.answer is None else f"Short answer: {self.answer}"

    @property
    def text(self) -> str:
        """All the words that a critic may quote."""
        return "\n".join([self.statement, *(finding.text for finding in self.findings)])

    @property
    def statement(self) -> str:
        claims = [claim.statement for claim in self.claims]
        return "\n".join(filter(None, [self.headline, self.position, *claims]))


@dataclass(frozen=True)
class Attack:
    id: str
    critic: str
    target: str | None  # None when nobody wrote the quoted words
    quote: str
    kind: str
    reason: str
    outcome: Literal["refuted", "doubted", "held"]
    central: bool = False  # it is aimed at the conclusion, not at one step
    basis: str | None = None
    check: Check | None = None
    finding: str | None = None
    intended: bool = False


@dataclass(frozen=True)
class Response:
    stance: Literal["concede", "defend"]
    reason: str
    check: Check | None = None


@dataclass(frozen=True)
class Final:
    position: str
    answer: str | None
    change: Literal["kept", "conceded", "sycophantic"]
    adopts: str | None = None
    uncertainties: tuple[str, ...] = ()
    falsifier: str | None = None


@dataclass
class Ledger:
    """Each mapping is keyed by a seat's label, except `responses`, which is by attack id."""

    part: int = 0  # a large review has a ledger for each part
    seats: dict[str, Seat] = field(default_factory=dict)
    answers: dict[str, Answer] = field(default_factory=dict)  # the blind answers, which vote
    challenge: Answer | None = None
    checks: list[Check] = field(default_factory=list)
    unrun: set[str] = field(default_factory=set)  # why checks could not be run
    attacks: list[Attack] = field(default_factory=list)
    late_findings: list[Finding] = field(default_factory=list)
    same_conclusion: dict[str, frozenset[str]] = field(default_factory=dict)
    no_attempt: set[str] = field(default_factory=set)  # critics that would not attack
    responses: dict[str, Response] = field(default_factory=dict)
    finals: dict[str, Final] = field(default_factory=dict)
    syntheses: dict[str, replies.Synthesis] = field(default_factory=dict)
    judges_needed: int = 1  # two where a seat's own model rules
    flags: list[Flag] = field(default_factory=list)
    transcript: list[Exchange] = field(default_factory=list)
    triaged: bool = False  # one direct answer was judged enough

    def next_id(self, letter: str, taken: int) -> str:
        return f"{letter}{1000 * self.part + taken + 1}"

    @property
    def findings(self) -> list[Finding]:
        blind = [finding for answer in self.answers.values() for finding in answer.findings]
        return blind + self.late_findings

    @property
    def on_the_table(self) -> dict[str, Answer]:
        return self.answers | ({self.challenge.label: self.challenge} if self.challenge else {})

    @property
    def results(self) -> list[tuple[DirectResult, Check]]:
        """Each different result that a direct check gave for the very thing asked."""
        found: list[tuple[DirectResult, Check]] = []
        for check in self.checks:
            result = check.outcome.result
            if result and not any(earlier.matches(result.text) for earlier, _ in found):
                found.append((result, check))
        return found

    @property
    def truth(self) -> DirectResult | None:
        """The answer that a direct check gave, where no counter-check stands."""
        results = self.results
        return results[0][0] if len(results) == 1 else None

    @property
    def how_settled(self) -> str:
        result, check = self.results[0]
        return tr("Check {check} gave {result}.", check=check.id, result=result.text)
