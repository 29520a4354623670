"""What a run was asked to do. With its journalled calls, this is enough to rebuild it."""

from advpanel.material.change import Change, Part
from advpanel.options import Recorded
from advpanel.protocol.brief import Brief
from advpanel.record import Record
from advpanel.result import Finding, Severity
from advpanel.seats.roster import Roster


class Bounds(Record):
    timeout: float
    deadline: float | None
    max_cost: float


class Review(Record):
    change: Change
    parts: tuple[Part, ...]
    fail_on: Severity | None
    project: str  # what its findings are remembered under
    branch: str
    lang: str = "en"  # it has no question of the user's to take its language from
    dismissed: tuple[Finding, ...] = ()
    earlier: tuple[Finding, ...] = ()  # still open from earlier reviews of the project
    gone: tuple[Finding, ...] = ()  # those of them whose code has since changed


class Request(Record):
    brief: Brief
    roster: Roster
    challenge: str | None
    recorded: tuple[Recorded, ...]
    quick: bool
    checks: bool
    require_tier: int | None
    bounds: Bounds
    auto: bool = False
    follows: str | None = None
    review: Review | None = None

    @property
    def reviews_code(self) -> bool:
        return self.review is not None and self.review.change.kind != "plan"

    @property
    def offers_lookups(self) -> bool:
        return bool(self.brief.unsent or self.review)
