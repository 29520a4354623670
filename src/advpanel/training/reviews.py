"""The lesson of a review: the findings that a check reproduced, and those that one disproved."""

import re
from collections.abc import Iterator, Sequence

from advpanel.protocol.request import Request
from advpanel.protocol.review.memory import is_same
from advpanel.result import Finding, Result
from advpanel.training.grading import Unusable
from advpanel.training.lesson import (
    Critique,
    Graded,
    Lesson,
    fenced,
    model_of,
    paragraphs,
    prompt_of,
    shown_check,
    speaks_of_panel,
)

_NEARBY_LINES = 3


def review_lesson(request: Request, result: Result, dismissed: Sequence[Finding]) -> Lesson:
    assert request.review
    change = request.review.change
    files = {f.path: f.diff if change.kind == "change" else f.text or "" for f in change.files}
    confirmed = [finding for finding in result.findings if finding.state == "confirmed"]
    settled = [
        finding
        for finding in result.findings
        if finding.evidence == "direct"
        and (finding.state == "confirmed" or _is_disproved(finding, confirmed))
        and finding.file in files
        and not (finding.dismissed or any(is_same(each, finding) for each in dismissed))
        and not speaks_of_panel(_problem(finding), result, request.brief)
    ]
    if not settled:
        raise Unusable("no check settled a finding")
    answers = [
        Graded(f.state == "confirmed", _stated(f), None, "panelist", model_of(f.seats[0], result))
        for f in settled
    ]
    return Lesson(
        # Every review asks the same, so what sets one apart is the files that it is about.
        question="\n".join(sorted(files)),
        prompt=prompt_of(request.brief, request.brief.files | files),
        verdict=None,
        answers=answers,
        critiques=[each for finding in settled for each in _critiques(finding, request, result)],
    )


def _is_disproved(finding: Finding, confirmed: list[Finding]) -> bool:
    """Beside a confirmed finding, it may be the same defect with a worse check."""
    return finding.state == "refuted" and not any(
        other.file == finding.file and abs((other.line or 0) - (finding.line or 0)) <= _NEARBY_LINES
        for other in confirmed
    )


def _critiques(finding: Finding, request: Request, result: Result) -> Iterator[Critique]:
    checks = {check.id: check for check in result.checks}
    if finding.reproduction:
        text = paragraphs(_stated(finding), shown_check(checks[finding.reproduction.check]))
        yield Critique(None, text, model_of(finding.seats[0], result), "direct")
        return
    deciding = re.findall(r"C\d+", finding.why)
    for attack in result.audit:
        won = attack.id in finding.attacks and attack.claimed == "refuted"
        plain = attack.reason and not speaks_of_panel(attack.reason, result, request.brief)
        if won and plain and attack.check and attack.check in deciding:
            text = paragraphs(attack.reason, shown_check(checks[attack.check]))
            yield Critique(_stated(finding), text, model_of(attack.critic, result), "direct")


def _stated(finding: Finding) -> str:
    """Without its fix, which nothing has tested."""
    return paragraphs(f"In {finding.file}:\n{fenced(finding.quote)}", _problem(finding))


def _problem(finding: Finding) -> str:
    """Without the other seats' accounts, which follow under their labels and are not proven."""
    labels = "|".join(map(re.escape, finding.seats))
    return re.split(rf"\n\((?:{labels})\) ", finding.problem)[0]
