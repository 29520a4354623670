"""Conflicts, minority opinions, and the fate of an outside answer. None is ever left out."""

from advpanel import result
from advpanel.language import tr
from advpanel.protocol.answers import same_answer
from advpanel.protocol.audit import ruling_on
from advpanel.protocol.ledger import CONFLICT, Answer, Ledger
from advpanel.protocol.substance import likeness
from advpanel.protocol.tally import Camp, Tally

_SAME_POINT = 0.6


def conflicts(count: Tally, ledger: Ledger) -> list[result.Conflict]:
    # An attack on the conclusion is part of the conflict on it, or ended with a concession.
    central = {attack.id for attack in ledger.attacks if attack.central}
    defended = [
        entry
        for entry in count.audit
        if (entry.stance, entry.claimed) == ("defend", "refuted")
        and not (entry.id in central and entry.critic in ledger.answers)
    ]
    return [
        *_on_the_conclusion(count, ledger),
        *(_on_a_claim(entry, ledger) for entry in defended if entry.state == "contested"),
    ]


def minority(count: Tally) -> list[result.Minority]:
    return [
        _minority(camp, count) for camp in count.camps[1:] if camp.seats and camp.state != "same"
    ]


def challenge(
    outside: Answer, count: Tally, ledger: Ledger, level: result.Level | None
) -> result.Challenge:
    state, evidence, reason = _fate(outside, count, ledger, level)
    return result.Challenge(
        label=outside.label, text=outside.position, state=state, evidence=evidence, reason=reason
    )


def _minority(camp: Camp, count: Tally) -> result.Minority:
    state: result.MinorityState = "unruled"
    reason = camp.why or tr("No facilitator ruled on it.")
    if camp.state == "refuted" or camp.state == "overruled":
        state = camp.state
    elif camp.state == "standing" and count.decision != "unruled":
        state, reason = "unresolved", tr("Nothing decides against it.")
    return result.Minority(
        seats=tuple(camp.seats),
        answer=camp.answer,
        position=camp.position,
        state=state,
        reason=reason,
    )


def _fate(
    outside: Answer, count: Tally, ledger: Ledger, level: result.Level | None
) -> tuple[result.ChallengeState, result.Evidence, str]:
    if ledger.truth and outside.answer is not None:
        state: result.ChallengeState = (
            "upheld" if ledger.truth.matches(outside.answer) else "refuted"
        )
        return state, "direct", ledger.how_settled
    against = [entry for entry in count.audit if entry.target == outside.label]
    central = {attack.id for attack in ledger.attacks if attack.central}
    for entry in against:
        if entry.state == "accepted" and entry.claimed == "refuted" and entry.id in central:
            ran = entry.evidence in ("direct", "recomputation")
            return "refuted", entry.evidence if ran else "argument", entry.reason
    leading, firm = count.leader.answer, level in ("high", "medium")
    if against and firm and outside.answer is not None and leading is not None:
        if not same_answer(outside.answer, leading):
            if any(entry.claimed == "refuted" and entry.state != "rejected" for entry in against):
                return (
                    "refuted",
                    "argument",
                    tr("Answering blind, the panel reached {answer}.", answer=leading),
                )
            return (
                "untested",
                "argument",
                tr("The panel reached {answer}, but did not refute it.", answer=leading),
            )
        if not any(entry.state == "accepted" for entry in against):
            return "upheld", "argument", tr("The panel reached the same answer blind.")
    # Seats that concluded otherwise, and failed to refute it, have not thereby upheld it.
    marks = [ledger.same_conclusion[s] for s in count.leader.blind if s in ledger.same_conclusion]
    shared = not marks or any(outside.label in marked for marked in marks)
    if against and firm and shared and all(each.state in ("held", "rejected") for each in against):
        return "upheld", "argument", tr("It survived every attack, which does not verify it.")
    return "untested", "argument", tr("No evidence and no firm verdict decides it.")


def _on_the_conclusion(count: Tally, ledger: Ledger) -> list[result.Conflict]:
    others = [c for c in count.camps[1:] if c.seats and c.state not in ("same", "uncompared")]
    if not others:
        return []
    rulings = ruling_on(CONFLICT, ledger)
    would_resolve = None
    if count.rivals:
        state: result.ConflictState = "unruled" if count.decision == "unruled" else "unresolved"
        views = dict.fromkeys(
            tr("A judge's view ({decision}): {reason}", decision=r.decision, reason=r.reason)
            for r in rulings
        )
        ruling = " ".join(views) or tr("No facilitator ruled on it.")
        falsifiers = (f for camp in count.rivals for f in falsifiers_of(camp, ledger))
        would_resolve = next((r.would_resolve for r in rulings if r.would_resolve), None)
        would_resolve = would_resolve or next(falsifiers, None)
    else:
        state = "ruled" if count.decision == "ruled" else "settled"
        ruling = " ".join(dict.fromkeys(camp.why for camp in others))
    sides = tuple(_side(camp, count, ledger) for camp in [count.leader, *others])
    return [
        result.Conflict(
            id=CONFLICT, sides=sides, state=state, ruling=ruling, would_resolve=would_resolve
        )
    ]


def falsifiers_of(camp: Camp, ledger: Ledger) -> list[str]:
    finals = [ledger.finals[seat].falsifier for seat in camp.seats if seat in ledger.finals]
    blind = [claim.falsifier for seat in camp.blind for claim in ledger.answers[seat].claims]
    distinct: list[str] = []
    for falsifier in filter(None, finals + blind):
        if all(likeness(falsifier, earlier) < _SAME_POINT for earlier in distinct):
            distinct.append(falsifier)
    return distinct


def _side(camp: Camp, count: Tally, ledger: Ledger) -> result.Side:
    quoted = any(claim.basis for seat in camp.blind for claim in ledger.answers[seat].claims)
    state: result.Tested = "refuted" if camp.state == "refuted" else "untested"
    evidence: result.Evidence = "quote" if quoted else "argument"
    checks = camp.programs
    if checks:
        evidence = checks[0].outcome.evidence
    if ledger.truth and camp is count.leader:
        state, evidence, checks = "reproduced", "direct", [ledger.results[0][1]]
    return result.Side(
        seats=tuple(camp.seats),
        claim=camp.position if camp.answer is None else camp.answer,
        evidence=evidence,
        state=state,
        checks=tuple(check.id for check in checks),
    )


def _on_a_claim(entry: result.AuditEntry, ledger: Ledger) -> result.Conflict:
    rulings, defence = ruling_on(entry.id, ledger), ledger.responses[entry.id].check
    defender = result.Side(
        seats=(entry.target or "",),
        claim=entry.quote,
        evidence=defence.outcome.evidence if defence else "argument",
        state="untested",
        checks=(defence.id,) if defence else (),
    )
    critic = result.Side(
        seats=(entry.critic,),
        claim=entry.reason,
        evidence=entry.evidence,
        state="untested",
        checks=(entry.check,) if entry.check else (),
    )
    return result.Conflict(
        id=entry.id,
        sides=(defender, critic),
        state="unresolved" if rulings else "unruled",
        ruling=entry.why,
        would_resolve=next((r.would_resolve for r in rulings if r.would_resolve), None),
    )
