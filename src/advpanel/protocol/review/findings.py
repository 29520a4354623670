"""What became of each finding. Argument can contest a finding, but never clear it."""

import ast
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from advpanel.evidence.quotes import is_quoted
from advpanel.material.code import parse
from advpanel.protocol.audit import audit
from advpanel.protocol.desk import ReviewOutcome
from advpanel.protocol.ledger import Attack, Check, Finding, Ledger
from advpanel.protocol.substance import is_specific
from advpanel.result import Evidence, FindingState, Reproduction

if TYPE_CHECKING:
    from advpanel.evidence.reproduction import Reproduced

_SIGNATURE = re.compile(r"\s*(export |async )*(def|class|function|func|fn|import|from)\b[^\n]*\s*")
_SHORTEST_BASIS = 12


@dataclass(frozen=True)
class Judged:
    finding: Finding
    state: FindingState
    evidence: Evidence
    why: str
    attacks: list[Attack]
    checks: list[Check]
    reproduction: Reproduction | None = None


def judge(finding: Finding, ledger: Ledger) -> Judged:
    attacks = [attack for attack in ledger.attacks if attack.finding == finding.id]
    responses = [ledger.responses.get(attack.id) for attack in attacks]
    brought = [finding.check, *(each.check for each in (*attacks, *responses) if each)]
    checks = list({check.id: check for check in brought if check}.values())
    proof = next(filter(None, (_proof(finding, check) for check in checks)), None)
    state, evidence, why = _state(finding, attacks, checks, proof, ledger)
    return Judged(finding, state, evidence, why, attacks, checks, proof)


def open_attacks(ledger: Ledger) -> list[Attack]:
    """The attacks on findings that a reply from the author could still make a difference to."""
    judged = [judge(finding, ledger) for finding in ledger.findings if finding.place]
    return [
        attack
        for each in judged
        if each.state != "confirmed"
        for attack in each.attacks
        if attack.outcome != "held"
    ]


def _state(
    finding: Finding,
    attacks: list[Attack],
    checks: list[Check],
    proof: Reproduction | None,
    ledger: Ledger,
) -> tuple[FindingState, Evidence, str]:
    if finding.place is None:
        return "unverified", "argument", "Its quote is not in the material."
    states = {entry.id: entry.state for entry in audit(ledger)}
    standing = [a for a in attacks if a.outcome != "held" and states[a.id] != "rejected"]
    failed = next((check for check in checks if _ran(check, "fails")), None)
    if proof:
        standing = [attack for attack in standing if attack.intended]
        if not standing:
            return "confirmed", "direct", f"Check {proof.check} reproduces it."
    elif not failed and (cleared := _cleared(finding, attacks)):
        return "refuted", "direct", f"Check {cleared.id} ran the case described, and passed."
    for attack in standing:
        if _withdrawn(finding, attack, ledger):
            reason = ledger.responses[attack.id].reason
            return "refuted", "argument", f"Its author withdrew it: {reason}"
    short = f" {_short_of_proof(failed)}" if failed and not proof else ""
    if standing:
        meant = "as intended" if standing[0].intended else "on argument"
        return "contested", "direct" if proof else "argument", f"It is contested {meant}.{short}"
    if attacks:
        return "upheld", "argument", f"It survived attack, but was not reproduced.{short}"
    return "unverified", "argument", f"No other seat examined it.{short}"


def _ran(check: Check | None, state: str) -> "Reproduced | None":
    outcome = check.outcome if check else None
    done = outcome.reproduced if isinstance(outcome, ReviewOutcome) else None
    return done if done and done.evidence == "direct" and done.state == state else None


def _proof(finding: Finding, check: Check) -> Reproduction | None:
    """It fails as predicted, not on the base, and something says that it should not fail."""
    done = _ran(check, "fails")
    if done is None or not done.as_predicted or done.on_base == "fails":
        return None
    basis = "The code crashes." if done.crash else _intent(finding)
    if basis is None:
        return None
    return Reproduction(
        check=check.id,
        command=done.command,
        output=done.output,
        base_output=done.base_output,
        basis=basis,
    )


def _intent(finding: Finding) -> str | None:
    """The accused code cannot be the witness to what it should do, and nor can a bare name."""
    basis = finding.basis or ""
    empty = len(basis) < _SHORTEST_BASIS or _SIGNATURE.fullmatch(basis)
    return None if empty or is_quoted(basis, finding.quote) else basis


def _short_of_proof(check: Check) -> str:
    done = _ran(check, "fails")
    assert done
    if done.on_base == "fails":
        return f"Check {check.id} fails, but on the base too."
    if not done.as_predicted:
        return f"Check {check.id} fails, but not as predicted."
    return f"Check {check.id} fails, but nothing quoted shows that this is not intended."


def _cleared(finding: Finding, attacks: list[Attack]) -> Check | None:
    """A passing check refutes a finding only if it tried what the finding says goes wrong."""
    if _ran(finding.check, "passes"):
        return finding.check
    for attack in attacks:
        check = attack.check
        if check and attack.outcome == "refuted" and _ran(check, "passes"):
            tree = parse(check.proposal.code) or ast.Module([], [])
            calls = [ast.unparse(n) for n in ast.walk(tree) if isinstance(n, ast.Call) and n.args]
            calls += re.findall(r"\w+\([^()]+\)", check.proposal.code)
            if any(is_quoted(call, finding.problem) for call in calls):
                return check
    return None


def _withdrawn(finding: Finding, attack: Attack, ledger: Ledger) -> bool:
    """Giving way to a bare denial is no ground."""
    response = ledger.responses.get(attack.id)
    if response is None or response.stance != "concede":
        return False
    shown = attack.basis or _ran(attack.check, "passes")
    return bool(shown or is_specific(attack.reason, finding.text))
