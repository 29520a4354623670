"""What became of each attack, and of each claim. Evidence is asked first, and opinion last."""

from advpanel import result
from advpanel.evidence.quotes import is_quoted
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
                quote=attack.quote,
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


def _by_evidence(attack: Attack, ledger: Ledger) -> _Finding | None:
    if attack.target is None:
        return "misquoted", "argument", "No answer holds the quoted words."
    target, check = ledger.on_the_table[attack.target], attack.check
    gives_result = check is not None and check.outcome.result is not None
    if ledger.truth and target.answer is not None and (attack.central or gives_result):
        state: AttackState = "rejected" if ledger.truth.matches(target.answer) else "accepted"
        return state, "direct", f"Check {ledger.results[0][1].id} gave {ledger.truth.text}."
    if check and check.outcome.confirms is not None:
        state = "rejected" if check.outcome.confirms else "accepted"
        return state, "recomputation", f"Check {check.id} gave {check.outcome.output}."
    response = ledger.responses.get(attack.id)
    defences = [claim.check for claim in target.claims if is_quoted(attack.quote, claim.text)]
    defences += [response.check] if response and response.stance == "defend" else []
    defence = next((each for each in defences if each and each.decisive), None)
    if check and check.decisive and attack.outcome != "held":
        # One run that shows a fault is not undone by other runs that were made before it.
        if response and defence and defence is response.check:
            return None
        return "accepted", check.outcome.evidence, f"Check {check.id} ran as the critic predicted."
    if defence and defence.outcome.evidence == "direct":
        return "rejected", "direct", f"Check {defence.id} reproduced the claim."
    return None


def _by_argument(attack: Attack, ledger: Ledger) -> _Finding:
    ran = attack.check.outcome.evidence if attack.check else None
    evidence: Evidence = (
        "quote" if attack.basis else "modelled" if ran == "modelled" else "argument"
    )
    response = ledger.responses.get(attack.id)
    if attack.outcome == "held":
        return "held", evidence, "The critic's attempt failed."
    if response and response.stance == "concede":
        return "accepted", evidence, "Its target conceded."
    rulings = ruling_on(attack.id, ledger)
    decisions = {ruling.decision.lower() for ruling in rulings}
    if len(rulings) >= ledger.judges_needed and decisions in ({"accepted"}, {"rejected"}):
        ruled: AttackState = "accepted" if "accepted" in decisions else "rejected"
        return ruled, evidence, f"Ruled on argument: {rulings[0].reason}"
    if response:
        return "contested", evidence, "Its target defended, and nothing decides between them."
    return "unanswered", evidence, "No evidence decides it, and its target did not reply."
