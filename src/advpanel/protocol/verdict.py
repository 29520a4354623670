"""The verdict: a ledger in, a result out. Nothing here calls a model or reads the world."""

from dataclasses import dataclass

from advpanel import result
from advpanel.language import tr
from advpanel.material.secrets import MASK
from advpanel.protocol import dissent
from advpanel.protocol.audit import tested
from advpanel.protocol.budget import Stopped
from advpanel.protocol.confidence import blind_support, confidence
from advpanel.protocol.facilitation import Facilitation, facilitation
from advpanel.protocol.ledger import Answer, Check, Final, Ledger, Seat
from advpanel.protocol.request import Request
from advpanel.protocol.status import measured_tier, status
from advpanel.protocol.substance import rests_on
from advpanel.protocol.tally import Tally, families, tally
from advpanel.result import Result
from advpanel.seats.base import Usage

_MOST_FALSIFIERS = 3


@dataclass(frozen=True)
class Sitting:
    id: str
    created: str
    seconds: float
    stopped: Stopped | None  # why the run did not reach its end
    spent: list[tuple[str, Usage]]  # each call, by the label of its seat


def record_of(ledger: Ledger, request: Request, sitting: Sitting) -> Result:
    """What ran, with no judgement yet."""
    state, reason = status(ledger, request, sitting.id, str(sitting.stopped or ""))
    order = list(ledger.seats)
    return Result(
        id=sitting.id,
        created=sitting.created,
        seconds=round(sitting.seconds, 2),
        status=state,
        status_reason=reason,
        stopped_by=sitting.stopped.cause if sitting.stopped else None,
        question=request.brief.question,
        answer=None,
        conclusion="",
        confidence=result.Confidence(
            level=None, basis=tr("No panel gave a verdict."), calibrated=False
        ),
        panel=result.Panel(
            tier=measured_tier(ledger),
            seats=tuple(_seat(seat, sitting) for seat in ledger.seats.values()),
        ),
        flags=tuple(sorted(dict.fromkeys(ledger.flags), key=lambda flag: order.index(flag.seat))),
        checks=tuple(map(_check, ledger.checks)),
        notices=tuple(_notices(ledger, request)),
        usage=sum((usage for _, usage in sitting.spent), Usage()),
        follows=request.follows,
        triaged=ledger.triaged,
    )


def verdict(ledger: Ledger, request: Request, sitting: Sitting) -> Result:
    report = record_of(ledger, request, sitting)
    state = report.status
    if not ledger.answers:
        return report
    count = tally(ledger)
    found: dict[str, object] = {
        "positions": tuple(
            position(answer, count.audit, ledger) for answer in ledger.answers.values()
        )
    }
    level = None
    if state != "failed":
        found |= _conclusion(count, ledger)
    if state != "failed" and len(ledger.answers) > 1:
        rating = confidence(count, ledger)
        if state == "incomplete" and rating.level in ("high", "medium") and not ledger.truth:
            rating = result.Confidence(
                level="low", basis=tr("The panel did not finish its review.")
            )
        found |= _debate(count, ledger, rating, facilitation(count, ledger, report.question))
        level = rating.level
    if ledger.challenge:
        found["challenge"] = dissent.challenge(ledger.challenge, count, ledger, level)
    return report.model_copy(update=found)


def _conclusion(count: Tally, ledger: Ledger) -> dict[str, object]:
    leader = count.leader
    if ledger.truth:
        # A seat's own account may be wrong even where its answer is right.
        return {"answer": ledger.truth.text, "conclusion": ledger.truth.text}
    if leader.state == "refuted":
        return {"conclusion": tr("No answer stands. {why}", why=leader.why)}
    return {"answer": leader.answer, "conclusion": leader.position}


def _debate(
    count: Tally, ledger: Ledger, rating: result.Confidence, prose: Facilitation
) -> dict[str, object]:
    falsifiers = [] if ledger.truth else dissent.falsifiers_of(count.leader, ledger)
    would_change = prose.would_change or tuple(falsifiers[:_MOST_FALSIFIERS])
    if ledger.truth:
        would_change = (tr("Different code or inputs, or another version of Python."),)
    found: dict[str, object] = {
        "confidence": rating.model_copy(update={"would_change": would_change}),
        "agreements": tuple(_agreements(count, ledger, prose)),
        "conflicts": tuple(dissent.conflicts(count, ledger)),
        "minority": tuple(dissent.minority(count)),
        "facilitator_view": prose.view,
        "audit": tuple(count.audit),
    }
    if prose.conclusion and count.leader.answer is None and rating.level != "unresolved":
        found["conclusion"] = " ".join(prose.conclusion)
    return found


def _agreements(count: Tally, ledger: Ledger, prose: Facilitation) -> list[result.Agreement]:
    leader, agreements = count.leader, []
    seats = leader.seats + [s for camp in count.camps if camp.state == "same" for s in camp.seats]
    itemised = leader.answer is None and prose.agreements
    if len(seats) > 1 and leader.state != "refuted" and not itemised:
        claims = [claim for seat in leader.blind for claim in ledger.answers[seat].claims]
        best = max(
            claims, key=lambda c: (bool(c.check and c.check.decisive), bool(c.basis)), default=None
        )
        text = leader.position if leader.answer is None else leader.answer
        argument = best.text if best else leader.position
        agreements.append(_agreement(text, seats, argument, blind_support(leader, ledger), ledger))
    for point in prose.agreements:
        blind = [seat for seat in point.ids if seat not in ledger.no_attempt]
        blind = [seat for seat in blind if rests_on(point.text, ledger.answers[seat].text)]
        agreements.append(_agreement(point.text, point.ids, point.argument, blind, ledger))
    return agreements


def _agreement(
    text: str, seats: list[str], argument: str, blind: list[str], ledger: Ledger
) -> result.Agreement:
    strong = families(blind, ledger) > 1
    weak = tr("Not known to cross families.") if len(blind) > 1 else tr("Not established blind.")
    return result.Agreement(
        text=text,
        seats=tuple(seats),
        argument=argument,
        strength="strong" if strong else "weak",
        why=tr("Reached blind, across families.") if strong else weak,
    )


def position(blind: Answer, audit: list[result.AuditEntry], ledger: Ledger) -> result.Position:
    final = ledger.finals.get(blind.label) or Final(blind.position, blind.answer, "kept")
    return result.Position(
        seat=blind.label,
        blind_answer=blind.answer,
        blind_position=blind.position,
        answer=final.answer,
        position=final.position,
        change=final.change,
        claims=tuple(tested(claim, blind, audit) for claim in blind.claims),
        uncertainties=final.uncertainties,
    )


def _seat(seat: Seat, sitting: Sitting) -> result.Seat:
    return result.Seat(
        label=seat.label,
        role=seat.role,
        requested=seat.name,
        served=seat.served,
        family=seat.identity.family,
        method=seat.method,
        state=seat.state,
        error=seat.error,
        replaces=seat.replaces,
        notes=tuple(seat.notes),
        usage=sum((usage for label, usage in sitting.spent if label == seat.label), Usage()),
    )


def _check(check: Check) -> result.Check:
    proposal, outcome = check.proposal, check.outcome
    return result.Check(
        id=check.id,
        author=check.author,
        language=proposal.language,
        code=proposal.code,
        expect=proposal.expect,
        output=outcome.output,
        evidence=outcome.evidence,
        why=outcome.why,
        as_predicted=outcome.as_predicted,
        answer=outcome.result.text if outcome.result else None,
        runtime=outcome.runtime,
    )


def _notices(ledger: Ledger, request: Request) -> list[str]:
    notices = [tr("Checks were not run. {why}", why=why) for why in sorted(ledger.unrun)]
    if request.quick and any(a.target and a.outcome != "held" for a in ledger.attacks):
        notices.append(tr("This was a quick run, so attacks went unanswered."))
    brief = request.brief
    if brief.unsent:
        names = ", ".join(brief.unsent[:5]) + (tr(" and more") if brief.unsent[5:] else "")
        notices.append(
            tr("Too large to send, so seats saw only what they looked up: {names}.", names=names)
        )
    notices += [
        tr("Not attached: {path} ({reason}).", path=each.path, reason=each.reason)
        for each in brief.left_out[:10]
    ]
    notices += (
        [tr("Also not attached: {count} files.", count=len(brief.left_out) - 10)]
        if brief.left_out[10:]
        else []
    )
    reviewed = [file.diff for file in request.review.change.files] if request.review else []
    if masked := sum(text.count(MASK) for text in [*brief.texts, *reviewed]):
        notices.append(tr("Secrets masked before anything was sent: {count}.", count=masked))
    return notices
