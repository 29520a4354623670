"""A unified diff as numbered lines, and the place of a finding among them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from advpanel.result import Finding

CONTEXT_LINES = 3

Kind = Literal["added", "removed", "kept", "gap"]
_HUNK = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)")


@dataclass(frozen=True)
class Line:
    kind: Kind
    number: int | None  # in the reviewed file
    text: str
    marked: bool = False


def numbered(diff: str, *, changed: bool) -> list[Line]:
    """Unless `changed`, the diff only adds a whole file, which is shown as it stands."""
    lines: list[Line] = []
    number = None
    for row in diff.replace("\r\n", "\n").split("\n"):
        if hunk := _HUNK.match(row):
            number = int(hunk[1])
            lines += [Line("gap", None, "⋯")] if lines else []
        elif number is not None and row.startswith("-"):
            lines.append(Line("removed", None, row[1:]))
        elif number is not None and row.startswith(("+", " ")):
            lines.append(Line("added" if changed and row[0] == "+" else "kept", number, row[1:]))
            number += 1
    return lines


def excerpt(lines: Sequence[Line], finding: Finding) -> list[Line]:
    """The quoted lines, marked, among their neighbours. Empty if the diff does not reach them."""
    if finding.line is None:
        return []
    quoted = range(finding.line, finding.line + finding.quote.strip().count("\n") + 1)
    places = [at for at, line in enumerate(lines) if line.number and line.number in quoted]
    if not places:
        return []
    near = lines[max(places[0] - CONTEXT_LINES, 0) : places[-1] + CONTEXT_LINES + 1]
    return [replace(line, marked=line.number in quoted) for line in near]


def shows(lines: Sequence[Line], quote: str) -> bool:
    marked = "".join(line.text for line in lines if line.marked)
    return "".join(quote.split()) in "".join(marked.split())
