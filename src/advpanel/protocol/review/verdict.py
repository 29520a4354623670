"""The verdict of a review: the ledgers of its parts in, one result out."""

from collections.abc import Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

from advpanel import result
from advpanel.language import tr
from advpanel.protocol.audit import audit
from advpanel.protocol.ledger import Ledger
from advpanel.protocol.request import Request, Review
from advpanel.protocol.review.findings import Judged, judge_all
from advpanel.protocol.review.memory import fixed
from advpanel.protocol.review.merge import merged
from advpanel.protocol.verdict import Sitting, position, record_of
from advpanel.result import AuditEntry, Finding, Result, Skipped, Status

_SEAT_STATES = ("unused", "ok", "lost", "replaced", "failed")


def review_verdict(ledgers: Sequence[Ledger], request: Request, sitting: Sitting) -> Result:
    review = request.review
    assert review
    parts = [record_of(ledger, request, sitting) for ledger in ledgers]
    judged = [each for ledger in ledgers for each in judge_all(ledger)]
    findings = merged(judged, review)
    skipped = [*review.change.skipped, *_unreviewed(parts, ledgers, review)]
    status, reason = _status(parts, skipped)
    is_whole = status in ("complete", "degraded")
    unreviewed = {each.path for each in skipped}
    found = {finding.file for finding in findings}
    summary = result.Review(
        kind=review.change.kind,
        target=review.change.target,
        fail_on=review.fail_on,
        covered=tuple(f.path for f in review.change.files if f.path not in unreviewed),
        skipped=tuple(skipped),
        parts=len(parts),
        diffs={f.path: f.diff for f in review.change.files if f.path in found},
        fixed=fixed(review.gone, findings) if is_whole else (),
        meets_required_tier=bool(request.require_tier) and is_whole,
    )
    return parts[0].model_copy(
        update={
            "status": status,
            "status_reason": reason,
            "conclusion": _conclusion(status, findings),
            "confidence": result.Confidence(
                level=None, basis=tr("Each finding has its own state."), calibrated=False
            ),
            "panel": _panel(parts),
            "positions": tuple(
                position(answer, audit(ledger), ledger)
                for ledger in ledgers
                for answer in ledger.answers.values()
            ),
            "facilitator_view": tuple(
                text
                for ledger in ledgers
                for synthesis in ledger.syntheses.values()
                for text in synthesis.facilitator_view
            ),
            "audit": tuple(_in_the_light_of(e, judged) for each in ledgers for e in audit(each)),
            "flags": _all(parts, "flags"),
            "checks": _all(parts, "checks"),
            "notices": _all(parts, "notices"),
            "review": summary,
            "findings": tuple(findings),
        }
    )


def _panel(parts: Sequence[Result]) -> result.Panel:
    """The weakest tier of any part, and each seat in its worst state."""
    tiers = [part.panel.tier for part in parts if part.panel.tier]
    seats = sorted(_all(parts, "panel.seats"), key=lambda seat: _SEAT_STATES.index(seat.state))
    worst = {seat.label: seat for seat in seats}
    order = dict.fromkeys(seat.label for seat in _all(parts, "panel.seats"))
    return result.Panel(tier=max(tiers, default=None), seats=tuple(worst[label] for label in order))


def _all(parts: Sequence[Result], field: str) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(chain.from_iterable(map(attrgetter(field), parts))))


def _unreviewed(parts: list[Result], ledgers: Sequence[Ledger], review: Review) -> list[Skipped]:
    """A part is reviewed once two seats have read it."""
    reasons = {
        path: part.status_reason or ""
        for part, ledger, read in zip(parts, ledgers, review.parts, strict=True)
        if len(ledger.answers) < 2 or part.status == "failed"
        for path in read.views
    }
    return [Skipped(path=path, reason=reason, source=True) for path, reason in reasons.items()]


def _status(parts: list[Result], skipped: list[Skipped]) -> tuple[Status, str | None]:
    def first(*states: Status) -> Result | None:
        return next((part for state in states for part in parts if part.status == state), None)

    if stopped := first("incomplete"):
        return "incomplete", stopped.status_reason
    sat = first("degraded", "complete")
    if sat is None:
        best = first("single") or parts[0]
        return best.status, best.status_reason
    if missed := [each.path for each in skipped if each.source]:
        more = tr(" and {count} more", count=len(missed) - 1) if len(missed) > 1 else ""
        return "incomplete", tr("Not reviewed: {names}.", names=missed[0] + more)
    return sat.status, sat.status_reason


def _conclusion(status: Status, findings: list[Finding]) -> str:
    blocking = sum(finding.blocking for finding in findings)
    others = sum(f.state != "refuted" and not (f.blocking or f.dismissed) for f in findings)
    if status in ("failed", "single"):
        return tr("Could not review.")
    if blocking:
        return tr("Blocking findings: {count}.", count=blocking)
    if status == "incomplete":
        return tr("The review is not whole, so it cannot pass.")
    return tr("No finding blocks.") if others else tr("The panel raised no finding that stands.")


def _in_the_light_of(entry: AuditEntry, judged: list[Judged]) -> AuditEntry:
    """A check that settles a finding settles the attacks on it."""
    for each in judged:
        settled = each.evidence == "direct" and each.state in ("confirmed", "refuted")
        if settled and entry.claimed != "held" and entry.id in (a.id for a in each.attacks):
            state = "rejected" if each.state == "confirmed" else "accepted"
            return entry.model_copy(update={"state": state, "evidence": "direct", "why": each.why})
    return entry
