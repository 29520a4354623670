"""The union of the seats' findings, with those that are one issue made one entry."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

from advpanel import result
from advpanel.protocol.request import Review
from advpanel.protocol.review.findings import Judged
from advpanel.protocol.substance import likeness

_STATES = ("confirmed", "upheld", "contested", "unverified", "refuted")
_SEVERITIES = get_args(result.Severity)
_NEARBY_LINES = 3
# How much of their wording two accounts share, from 0 to 1.
_RELATED, _ALIKE = 0.2, 0.5


def merged(judged: Sequence[Judged], review: Review) -> list[result.Finding]:
    groups: list[list[Judged]] = []
    for each in sorted(judged, key=_rank):
        group = next((group for group in groups if _one_issue(group[0], each)), None)
        if group is None:
            groups.append(group := [])
        group.append(each)
    used: Counter[str] = Counter()
    findings = []
    for group in groups:
        first = group[0].finding
        mark = first.place.fingerprint if first.place else first.id.lower()
        used[mark] += 1
        findings.append(_entry(mark if used[mark] == 1 else f"{mark}-{used[mark]}", group, review))
    return findings


def is_same(earlier: result.Finding, now: result.Finding) -> bool:
    """Two reviews word a finding differently, but another problem on its line is a new one."""
    same_line = earlier.id.partition("-")[0] == now.id.partition("-")[0]
    overlap = earlier.file == now.file and (
        earlier.quote in now.quote or now.quote in earlier.quote
    )
    alike = likeness(earlier.problem, now.problem)
    return (same_line and alike >= _RELATED) or (overlap and not same_line and alike > 0.8)


def _rank(judged: Judged) -> tuple[int, int]:
    return _STATES.index(judged.state), _SEVERITIES.index(judged.finding.severity)


def _one_issue(one: Judged, other: Judged) -> bool:
    a, b = one.finding.place, other.finding.place
    if a is None or b is None or (a.file, a.removed) != (b.file, b.removed):
        return False
    gap = max(a.first, b.first) - min(a.last, b.last)
    alike = likeness(one.finding.problem, other.finding.problem)
    # A seat that lists two findings on one line means two things by them.
    if gap <= 0 and one.finding.seat != other.finding.seat:
        return True
    return gap <= _NEARBY_LINES and alike >= (
        0.8 if one.finding.seat == other.finding.seat else _ALIKE
    )


def _entry(mark: str, group: list[Judged], review: Review) -> result.Finding:
    best = group[0]
    first, place = best.finding, best.finding.place
    standing = [each for each in group if each.state != "refuted"] or group
    severity = min((each.finding.severity for each in standing), key=_SEVERITIES.index)
    # Merging must not lose a second seat's account of the same lines, if it is another one.
    others = [
        e.finding.problem for e in standing if likeness(e.finding.problem, first.problem) < _RELATED
    ]
    finding = result.Finding(
        id=mark,
        state=best.state,
        severity=severity,
        file=first.file,
        line=place.first if place else None,
        quote=first.quote,
        problem="\n".join(dict.fromkeys([first.problem, *others])),
        fix=first.fix,
        seats=tuple(dict.fromkeys(each.finding.seat for each in group)),
        evidence=best.evidence,
        why=best.why,
        blocking=False,
        reproduction=best.reproduction,
        checks=tuple(dict.fromkeys(check.id for each in group for check in each.checks)),
        attacks=tuple(attack.id for each in group for attack in each.attacks),
    )
    # A dismissal was a judgement on what was known then. A proof is news.
    dismissed = any(
        is_same(earlier, finding) and (best.state != "confirmed" or earlier.state == "confirmed")
        for earlier in review.dismissed
    )
    gate = review.fail_on
    serious = gate is not None and _SEVERITIES.index(severity) <= _SEVERITIES.index(gate)
    return finding.model_copy(
        update={
            "dismissed": dismissed,
            "seen_before": dismissed or any(is_same(each, finding) for each in review.earlier),
            "blocking": serious and bool(place) and best.state != "refuted" and not dismissed,
        }
    )
