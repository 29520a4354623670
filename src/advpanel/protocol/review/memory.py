"""Telling this review's findings from an earlier one's, and which of those are fixed."""

from collections.abc import Sequence
from pathlib import Path

from advpanel.evidence.quotes import is_quoted
from advpanel.material.change import Change
from advpanel.material.library import Library
from advpanel.protocol.substance import likeness
from advpanel.result import Finding

# How much of their wording two accounts share, from 0 to 1.
_RELATED, _ALIKE = 0.3, 0.5


def is_same(earlier: Finding, now: Finding) -> bool:
    """Two reviews word a finding differently, but another problem on its line is a new one."""
    within = [is_quoted(earlier.quote, now.quote), is_quoted(now.quote, earlier.quote)]
    if earlier.file != now.file or not any(within):
        return False
    alike = likeness(earlier.problem, now.problem)
    if earlier.id.partition("-")[0] == now.id.partition("-")[0]:
        return alike >= _RELATED
    # Equal quotes under different ids are in different functions.
    return alike >= _ALIKE and not all(within)


def gone(earlier: Sequence[Finding], change: Change) -> list[Finding]:
    """A finding that was merely not raised again is not fixed. Its code has to have changed."""
    library = Library({}, change)

    def has_changed(finding: Finding) -> bool:
        if (text := library.text_of(finding.file)) is not None:
            return is_quoted(finding.quote, text) == finding.removed
        deleted = change.root is not None and not Path(change.root, finding.file).exists()
        moved = any(is_quoted(finding.quote, file.text or "") for file in change.files)
        return deleted and not moved and not finding.removed

    return list(filter(has_changed, earlier))


def fixed(changed: Sequence[Finding], raised: Sequence[Finding]) -> tuple[Finding, ...]:
    """Code that was rewritten with the same fault in it is not fixed."""
    standing = [finding for finding in raised if finding.state != "refuted"]
    return tuple(
        old
        for old in changed
        if not any(
            old.file == now.file and likeness(old.problem, now.problem) >= _ALIKE
            for now in standing
        )
    )
