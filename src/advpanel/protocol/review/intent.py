"""What the project says that the accused code should do. That code is no witness to it."""

import re
from collections.abc import Sequence

from advpanel.evidence.quotes import is_quoted
from advpanel.material import kinds
from advpanel.material.change import Change, Reviewed
from advpanel.material.library import Library
from advpanel.material.text import lines_of
from advpanel.protocol import replies
from advpanel.protocol.review.place import Intent, Place, span_of
from advpanel.protocol.review.scope import scope_of
from advpanel.protocol.substance import terms

_REMARK = re.compile(r'(?s:""".*?"""|\'\'\'.*?\'\'\'|/\*.*?\*/)|(?<!\S)(?:#|//).*')
_DECLARATION = re.compile(
    r"\s*((export|async|pub)\s+)*(def|class|function|func|fn|import|from)\b|.*=\s*require\("
)
_TEST = re.compile(r"(^|[/._])(tests?|spec)[/._]")
_ERROR = re.compile(r"\b\w+(?:Error|Exception)\b")
_KEYWORDS = terms("assert equal import return require const function self None null else test")
_SHORTEST_PASSAGE = 12


def read_intent(finding: replies.Finding, place: Place, library: Library, change: Change) -> Intent:
    changed = change.files if change.kind == "change" else ()
    bases = {file.path: file.base_text or "" for file in changed}
    text = library.text_of(place.file) or ""
    lines = lines_of(bases[place.file] if place.removed else text)
    scope = scope_of(lines, place.first - 1)
    accused = "\n".join(lines[scope.start : max(scope.end, place.last)])
    errors = _documented_errors(accused, place.function, changed)
    basis = finding.basis
    source = place.file if is_quoted(basis, text) else basis and library.locate(basis)
    rows = lines_of(library.text_of(source) or "") if source else []
    if not source or not (span := span_of(rows, basis)):
        return Intent(errors=errors)
    home = scope_of(rows, span[0])
    # It stands in the accused function, or in the class around that.
    encloses = home.names and scope.names[: len(home.names)] == home.names
    if source == place.file and (encloses or is_quoted(basis, accused)):
        speaks = _is_remark(basis, text)
    else:
        tested = finding.check.code if finding.check else ""
        subject = terms(f"{place.file}\n{accused}\n{tested}") - _KEYWORDS
        if kinds.is_prose(source) or _is_remark(basis, "\n".join(rows)):
            speaks = _is_about(basis, place.function, subject)
        else:
            around = "\n".join([basis, *rows[home.start : home.end]])
            speaks = _is_use(basis, around, place.function, subject)
    is_new = source in bases and not is_quoted("\n".join(rows[slice(*span)]), bases[source])
    restated = is_new or _rewrites_an_account(place.function, changed)
    return Intent(source=source if speaks else None, restated=restated, errors=errors)


def _is_remark(passage: str, text: str) -> bool:
    remarks = "\n".join(_REMARK.findall(text))
    pieces = [*passage.splitlines(), *_REMARK.findall(passage)]
    return any(
        len(piece.strip()) >= _SHORTEST_PASSAGE and is_quoted(piece, remarks) for piece in pieces
    )


def _is_about(prose: str, function: str, subject: set[str]) -> bool:
    related = is_quoted(function, prose) or bool(terms(prose) & subject)
    return related and len(prose) >= _SHORTEST_PASSAGE


def _is_use(code: str, around: str, function: str, subject: set[str]) -> bool:
    """Whether it is a statement of a test or a caller. A signature or an import says nothing."""
    statements = "".join(row.strip() for row in code.splitlines() if not _DECLARATION.match(row))
    # A test often reaches a helper or a constant through another function.
    tests_it = re.search(r"\b(assert|expect)", code) and terms(code) & subject
    return bool(tests_it or is_quoted(function, around)) and len(statements) >= _SHORTEST_PASSAGE


def _rewrites_an_account(function: str, changed: Sequence[Reviewed]) -> bool:
    """Whether the change takes back what a test or a document said of the function."""
    accounts = (file for file in changed if kinds.is_prose(file.path) or _TEST.search(file.path))
    removed = (row for file in accounts for row in file.diff.splitlines() if row[:2] != "--")
    return any(row.startswith("-") and is_quoted(function, row) for row in removed)


def _documented_errors(accused: str, function: str, changed: Sequence[Reviewed]) -> tuple[str, ...]:
    """Those named in the function's comments, or on a line added beside a mention of it."""
    hunks = (hunk for file in changed for hunk in file.diff.split("\n@@"))
    near = (hunk for hunk in hunks if function and function in hunk)
    added = [row for hunk in near for row in hunk.splitlines() if row.startswith("+")]
    return tuple(sorted(set(_ERROR.findall("\n".join([*_REMARK.findall(accused), *added])))))
