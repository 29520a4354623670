"""What became of each attack, and of each claim. Evidence is asked first, and opinion last."""

from advpanel import result
from advpanel.evidence.quotes import is_quoted
from advpanel.language import tr
from advpanel.protocol import replies
from advpanel.protocol.ledger import Answer, Attack, Claim, Ledger
from advpanel.result import AttackState, AuditEntry, Evidence

_Finding = tuple[AttackState, Evidence, str]


def audit(ledger: Ledger) -> list[AuditEntry]:
    entries = []
    for attack in ledger.attacks:
        state, evidence, why = _by_evidence(attack, ledger) or _by_argument(attack, ledger)
        if attack.outcome == "held" and state in ("rejected", "unanswered"):
            state = "held"
        response = ledger.responses.get(attack.id)
        entries.append(
            AuditEntry(
                id=attack.id,
                critic=attack.critic,
                target=attack.target,
                quote=_quote(attack, ledger),
                kind=attack.kind,
                reason=attack.reason,
                claimed=attack.outcome,
                evidence=evidence,
                check=attack.check.id if attack.check else None,
                stance=response.stance if response else None,
                response=response.reason if response else None,
                state=state,
                why=why,
            )
        )
    return entries


def ruling_on(item: str, ledger: Ledger) -> list[replies.Ruling]:
    """Each judge's ruling on an item. A ruling without a reason is none."""
    return [
        rulings[0]
        for synthesis in ledger.syntheses.values()
        if (rulings := [r for r in synthesis.rulings if r.id.upper() == item and r.reason])
    ]


def tested(claim: Claim, answer: Answer, entries: list[AuditEntry]) -> result.Claim:
    own = claim.check
    against = [
        entry.evidence
        for entry in entries
        if entry.target == answer.label
        and entry.state == "accepted"
        and entry.evidence in ("direct", "recomputation")
        and is_quoted(entry.quote, claim.text)
    ]
    state: result.Tested = "untested"
    evidence: Evidence = own.outcome.evidence if own else "quote" if claim.basis else "argument"
    if against:
        state, evidence = "refuted", against[0]
    elif own and own.outcome.confirms is not None:
        state = "reproduced" if own.outcome.confirms else "refuted"
    elif own and own.outcome.result and answer.answer and is_quoted(answer.answer, claim.text):
        state = "reproduced" if own.outcome.result.matches(answer.answer) else "refuted"
    elif own and own.decisive:
        state = "reproduced"
    return result.Claim(
        text=claim.text,
        kind=claim.kind,
        confidence=claim.confidence,
        falsifier=claim.falsifier,
        state=state,
        evidence=evidence,
        check=own.id if own else None,
    )


def _quote(attack: Attack, ledger: Ledger) -> str:
    """Seats are shown a short answer under an English label, which they often quote with it."""
    target = ledger.on_the_table.get(attack.target or "")
    if target and attack.quote == target.headline:
        return tr("Short answer: {answer}", answer=target.answer)
    return attack.quote


def _by_evidence(attack: Attack, ledger: Ledger) -> _Finding | None:
    if attack.target is None:
        return "misquoted", "argument", tr("No answer holds the quoted words.")
    target, check = ledger.on_the_table[attack.target], attack.check
    gives_result = check is not None and check.outcome.result is not None
    if ledger.truth and target.answer is not None and (attack.central or gives_result):
        state: AttackState = "rejected" if ledger.truth.matches(target.answer) else "accepted"
        return state, "direct", ledger.how_settled
    if check and check.outcome.confirms is not None:
        state = "rejected" if check.outcome.confirms else "accepted"
        return (
            state,
            "recomputation",
            tr("Check {check} gave {result}.", check=check.id, result=check.outcome.output),
        )
    response = ledger.responses.get(attack.id)
    defences = [claim.check for claim in target.claims if is_quoted(attack.quote, claim.text)]
    defences += [response.check] if response and response.stance == "defend" else []
    defence = next((each for each in defences if each and each.decisive), None)
    if check and check.decisive and attack.outcome != "held":
        # One run that shows a fault is not undone by other runs that were made before it.
        if response and defence and defence is response.check:
            return None
        return (
            "accepted",
            check.outcome.evidence,
            tr("Check {check} ran as the critic predicted.", check=check.id),
        )
    if defence and defence.outcome.evidence == "direct":
        return "rejected", "direct", tr("Check {check} reproduced the claim.", check=defence.id)
    return None


def _by_argument(attack: Attack, ledger: Ledger) -> _Finding:
    ran = attack.check.outcome.evidence if attack.check else None
    evidence: Evidence = (
        "quote" if attack.basis else "modelled" if ran == "modelled" else "argument"
    )
    response = ledger.responses.get(attack.id)
    if attack.outcome == "held":
        return "held", evidence, tr("The critic's attempt failed.")
    if response and response.stance == "concede":
        return "accepted", evidence, tr("Its target conceded.")
    rulings = ruling_on(attack.id, ledger)
    decisions = {ruling.decision.lower() for ruling in rulings}
    if len(rulings) >= ledger.judges_needed and decisions in ({"accepted"}, {"rejected"}):
        ruled: AttackState = "accepted" if "accepted" in decisions else "rejected"
        return ruled, evidence, tr("Ruled on argument: {reason}", reason=rulings[0].reason)
    if response:
        return "contested", evidence, tr("Its target defended, and nothing decides between them.")
    return "unanswered", evidence, tr("No evidence decides it, and its target did not reply.")
