"""The union of the seats' findings, with those that are one issue made one entry."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

from advpanel import result
from advpanel.protocol.request import Review
from advpanel.protocol.review.findings import Judged
from advpanel.protocol.review.memory import is_same
from advpanel.protocol.substance import likeness

_STATES = ("confirmed", "upheld", "contested", "unverified", "refuted")
_SEVERITIES = get_args(result.Severity)
_NEARBY_LINES = 3
# How much of their wording two accounts share, from 0 to 1.
_RELATED, _ALIKE, _REPEATED = 0.2, 0.5, 0.8


def merged(judged: Sequence[Judged], review: Review) -> list[result.Finding]:
    groups: list[list[Judged]] = []
    for each in sorted(judged, key=_rank):
        group = next((group for group in groups if _belongs(each, group)), None)
        if group is None:
            groups.append(group := [])
        group.append(each)
    used: Counter[str] = Counter()
    findings = []
    for group in groups:
        first = group[0].finding
        mark = first.place.fingerprint if first.place else first.id.lower()
        used[mark] += 1
        entry = _entry(mark if used[mark] == 1 else f"{mark}-{used[mark]}", group)
        findings.append(_gated(entry, group, review))
    return sorted(findings, key=lambda f: (_STATES.index(f.state), _SEVERITIES.index(f.severity)))


def _rank(judged: Judged) -> tuple[int, int]:
    return _STATES.index(judged.state), _SEVERITIES.index(judged.finding.severity)


def _belongs(judged: Judged, group: list[Judged]) -> bool:
    one, other = judged.finding, group[0].finding
    a, b = one.place, other.place
    if a is None or b is None or (a.file, a.removed) != (b.file, b.removed):
        return False
    gap = max(a.first, b.first) - min(a.last, b.last)
    least = _RELATED if gap <= 0 else _ALIKE
    # A seat that lists two findings means two things by them.
    if any(each.finding.seat == one.seat and not one.late for each in group):
        least = _REPEATED
    return gap <= _NEARBY_LINES and likeness(one.problem, other.problem) >= least


def _entry(mark: str, group: list[Judged]) -> result.Finding:
    # A proof that stands contested as intended does so whoever raised it.
    disputed = (each for each in group if each.state == "contested" and each.reproduction)
    best = next(disputed, group[0])
    first, place = best.finding, best.finding.place
    standing = [each.finding for each in group if each.can_block] or [first]
    # Merging must not lose another seat's account, where it may be of something else.
    others = [each for each in standing if likeness(each.problem, first.problem) < _ALIKE]
    return result.Finding(
        id=mark,
        state=best.state,
        severity=min((each.severity for each in standing), key=_SEVERITIES.index),
        file=first.file,
        line=place.first if place else None,
        removed=bool(place and place.removed),
        quote=first.quote,
        problem="\n".join([first.problem, *(f"({each.seat}) {each.problem}" for each in others)]),
        fix=first.fix,
        seats=tuple(dict.fromkeys(each.finding.seat for each in group)),
        evidence=best.evidence,
        why=best.why,
        blocking=False,
        reproduction=best.reproduction,
        checks=tuple(dict.fromkeys(check.id for each in group for check in each.checks)),
        attacks=tuple(attack.id for each in group for attack in each.attacks),
    )


def _gated(finding: result.Finding, group: list[Judged], review: Review) -> result.Finding:
    # A dismissal was a judgement on what was known then. A proof is news.
    dismissed = any(
        is_same(earlier, finding) and (earlier.reproduction or finding.state != "confirmed")
        for earlier in review.dismissed
    )
    gate = review.fail_on
    serious = gate is not None and _SEVERITIES.index(finding.severity) <= _SEVERITIES.index(gate)
    known = (*review.dismissed, *review.earlier)
    return finding.model_copy(
        update={
            "dismissed": dismissed,
            "seen_before": any(is_same(earlier, finding) for earlier in known),
            "blocking": serious and not dismissed and any(each.can_block for each in group),
        }
    )
