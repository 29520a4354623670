"""When a check that really ran proves a finding, and when it disproves one."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from advpanel.evidence.checks import Outcome
from advpanel.evidence.quotes import is_quoted
from advpanel.language import tr
from advpanel.protocol.ledger import Attack, Check, Finding
from advpanel.result import Reproduction

if TYPE_CHECKING:
    from advpanel.evidence.reproduction import Reproduced

_FAILURE = re.compile(r"Error|Exception|panic|FAIL")
_CATCHES = re.compile(r"\b(except|catch|suppress|raises|assertRaises|throws|rejects)\b|\|\|")
_LITERAL = re.compile(r"'[^']*'|\"[^\"]*\"|\w+\s*[=:]|\b(None|True|False|null|true|false)\b")


@dataclass(frozen=True)
class ReviewOutcome(Outcome):
    reproduced: "Reproduced | None" = None


def ran(check: Check | None, state: str) -> "Reproduced | None":
    """What a check showed, if it ran the project's own code and ended in this state."""
    outcome = check.outcome if check else None
    done = outcome.reproduced if isinstance(outcome, ReviewOutcome) else None
    return done if done and done.evidence == "direct" and done.state == state else None


def proof_in(check: Check, finding: Finding) -> Reproduction | None:
    done = ran(check, "fails")
    if done is None or short_of_proof(check, finding):
        return None
    quoted = f"{finding.intent.source}: {finding.basis}"
    return Reproduction(
        check=check.id,
        command=done.command,
        output=done.output,
        base_output=done.base_output,
        basis=tr("The code crashes.") if _is_accident(done, finding) else quoted,
    )


def short_of_proof(check: Check, finding: Finding) -> str | None:
    """Why a check that failed does not prove its finding."""
    done = ran(check, "fails")
    assert done
    if done.on_base == "fails":
        return tr("Check {check} fails, but on the base too.", check=check.id)
    if not done.as_predicted:
        return tr("Check {check} fails, but not as predicted.", check=check.id)
    if _is_accident(done, finding):
        return None
    if not finding.intent.source:
        return tr(
            "Check {check} fails, but nothing quoted shows that this is not intended.",
            check=check.id,
        )
    if finding.intent.restated and done.on_base == "passes":
        return tr(
            "Check {check} expects the old behaviour, and the change describes a new one.",
            check=check.id,
        )
    return None


def disproof(finding: Finding, attacks: list[Attack]) -> Check | None:
    """Passing is not enough, since a check can print the wrong value, or assert it."""
    own, done = finding.check, ran(finding.check, "passes")
    if own and done and done.on_base != "fails" and _awaits_failure(own, own.proposal.expect):
        return own
    calls = _concrete_calls(finding)
    for check in (attack.check for attack in attacks if attack.outcome == "refuted"):
        done = ran(check, "passes")
        rows = check.proposal.code.splitlines() if check else []
        tried = [row for row in rows if any(is_quoted(call, row) for call in calls)]
        if check and done and tried and done.on_base == "passes":
            pinned = re.search(r"==|[eE]qual", "\n".join(tried))
            if pinned or _awaits_failure(check, finding.problem):
                return check
    return None


def _is_accident(done: "Reproduced", finding: Finding) -> bool:
    return done.crash and not any(is_quoted(name, done.output) for name in finding.intent.errors)


def _awaits_failure(check: Check, prediction: str | None) -> bool:
    """An error was predicted, and the check would have let it through."""
    hidden = _CATCHES.search(check.proposal.code) or _FAILURE.search(check.outcome.output)
    return bool(_FAILURE.search(prediction or "")) and not hidden


def _concrete_calls(finding: Finding) -> list[str]:
    """The calls of the accused function, on plain values, that the finding spells out."""
    name = finding.place.function if finding.place else ""
    found = re.findall(rf"\b({name}\(((?:[^()]|\([^()]*\))+)\))", finding.problem) if name else []
    return [call for call, values in found if not re.search(r"[^\W\d]", _LITERAL.sub("", values))]
