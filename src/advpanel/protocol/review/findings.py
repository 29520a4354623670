"""What became of each finding. Argument can contest a finding, but never clear it."""

from dataclasses import dataclass

from advpanel.language import tr
from advpanel.protocol.audit import audit
from advpanel.protocol.ledger import Attack, Check, Finding, Ledger
from advpanel.protocol.review.proof import disproof, proof_in, ran, short_of_proof
from advpanel.protocol.substance import terms
from advpanel.result import AuditEntry, Evidence, FindingState, Reproduction

# How many words of its own a reason needs to be more than a denial.
_FEWEST_NEW_TERMS = 4


@dataclass(frozen=True)
class Judged:
    finding: Finding
    state: FindingState
    evidence: Evidence
    why: str
    attacks: list[Attack]
    checks: list[Check]
    reproduction: Reproduction | None

    @property
    def can_block(self) -> bool:
        # A critic is told to oppose, so what it raises late needs more than its word.
        supported = not self.finding.late or self.reproduction is not None
        return self.finding.place is not None and self.state != "refuted" and supported


def judge_all(ledger: Ledger) -> list[Judged]:
    entries = {entry.id: entry for entry in audit(ledger)}
    return [_judge(finding, ledger, entries) for finding in ledger.findings]


def open_attacks(ledger: Ledger) -> list[Attack]:
    """The attacks on findings that a reply from the author could still make a difference to."""
    return [
        attack
        for each in judge_all(ledger)
        if each.finding.place and each.state != "confirmed"
        for attack in each.attacks
        if attack.outcome != "held"
    ]


def _judge(finding: Finding, ledger: Ledger, entries: dict[str, AuditEntry]) -> Judged:
    attacks = [attack for attack in ledger.attacks if attack.finding == finding.id]
    responses = [ledger.responses[a.id] for a in attacks if a.id in ledger.responses]
    # A check that was brought against a finding can fail for reasons of its own.
    support = [finding.check, *(a.check for a in attacks if a.outcome == "held")]
    support += [response.check for response in responses if response.stance == "defend"]
    failed = [check for check in support if check and ran(check, "fails")]
    proof = next(filter(None, (proof_in(check, finding) for check in failed)), None)
    standing = [a for a in attacks if _stands(a, entries[a.id]) and (a.intended or not proof)]
    evidence: Evidence = "direct" if proof else "argument"
    if closed := _closed(finding, attacks, standing, bool(failed), ledger):
        state, evidence, why = closed
    else:
        state, why = _open(finding, attacks, standing, proof)
        why += f" {short_of_proof(failed[0], finding)}" if failed and not proof else ""
    brought = [finding.check, *(a.check for a in attacks), *(r.check for r in responses)]
    checks = list({check.id: check for check in brought if check}.values())
    return Judged(finding, state, evidence, why, attacks, checks, proof)


def _stands(attack: Attack, entry: AuditEntry) -> bool:
    # No run can show that a behaviour is not meant, and no ruling outranks a passage that it is.
    if attack.intended and (attack.basis or entry.evidence != "argument"):
        return True
    return attack.outcome != "held" and entry.state != "rejected"


def _closed(
    finding: Finding, attacks: list[Attack], standing: list[Attack], failed: bool, ledger: Ledger
) -> tuple[FindingState, Evidence, str] | None:
    if finding.place is None:
        return "unverified", "argument", tr("Its quote is not in the material.")
    if not failed and (check := disproof(finding, attacks)):
        return (
            "refuted",
            "direct",
            tr("Check {check} ran the case described, and passed.", check=check.id),
        )
    for attack in standing:
        response = ledger.responses.get(attack.id)
        if response and response.stance == "concede" and _gives_grounds(attack, finding):
            return (
                "refuted",
                "argument",
                tr("Its author withdrew it: {reason}", reason=response.reason),
            )
    return None


def _open(
    finding: Finding, attacks: list[Attack], standing: list[Attack], proof: Reproduction | None
) -> tuple[FindingState, str]:
    if standing:
        if any(attack.intended for attack in standing):
            return "contested", tr("It is contested as intended.")
        return "contested", tr("It is contested on argument.")
    if finding.late:
        return "unverified", tr("A critic raised it in round 2, so no other seat examined it.")
    if proof:
        return "confirmed", tr("Check {check} reproduces it.", check=proof.check)
    if attacks:
        return "upheld", tr("It survived attack, but was not reproduced.")
    return "unverified", tr("No other seat examined it.")


def _gives_grounds(attack: Attack, finding: Finding) -> bool:
    """Giving way to a bare denial withdraws nothing."""
    if ran(attack.check, "passes") or (attack.basis and attack.basis not in finding.quote):
        return True
    reason, subject = terms(attack.reason), terms(f"{finding.quote}\n{finding.problem}")
    return bool(reason & subject) and len(reason - subject) >= _FEWEST_NEW_TERMS
