"""What the project says that the accused code should do. That code is no witness to it."""

import re

from advpanel.evidence.quotes import is_quoted
from advpanel.material import kinds
from advpanel.material.change import Change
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
_ERROR = re.compile(r"\b\w+(?:Error|Exception)\b")
_KEYWORDS = terms("assert equal import return require const function self None null else")
_SHORTEST_PASSAGE = 12


def read_intent(finding: replies.Finding, place: Place, library: Library, change: Change) -> Intent:
    bases = {file.path: file.base_text or "" for file in change.files if change.kind == "change"}
    text = bases[place.file] if place.removed else library.text_of(place.file) or ""
    lines = lines_of(text)
    scope = scope_of(lines, place.first - 1)
    accused = "\n".join(lines[scope.start : max(scope.end, place.last)])
    intent = Intent(errors=_documented_errors(accused, place.function, change))
    basis = finding.basis
    near = is_quoted(basis, library.text_of(place.file) or "")
    source = place.file if near else library.locate(basis) if basis else None
    rows = lines_of(library.text_of(source) or "") if source else []
    if not source or not (span := span_of(rows, basis)):
        return intent
    if source == place.file and is_quoted(basis, accused):
        speaks = _is_remark(basis, accused)
    else:
        tested = finding.check.code if finding.check else ""
        subject = terms(f"{place.file}\n{accused}\n{tested}") - _KEYWORDS
        is_prose = kinds.is_prose(source) or _is_remark(basis, "\n".join(rows))
        speaks = _is_about(basis, place.function, subject) if is_prose else False
        speaks |= not is_prose and _uses(basis, place.function, rows, span[0])
    whole = "\n".join(rows[slice(*span)])
    is_new = source in bases and not is_quoted(whole, bases[source])
    return intent.model_copy(update={"source": source if speaks else None, "is_new": is_new})


def _is_remark(passage: str, text: str) -> bool:
    remarks = "\n".join(_REMARK.findall(text))
    pieces = [*passage.splitlines(), *_REMARK.findall(passage)]
    return any(
        len(piece.strip()) >= _SHORTEST_PASSAGE and is_quoted(piece, remarks) for piece in pieces
    )


def _is_about(prose: str, function: str, subject: set[str]) -> bool:
    related = is_quoted(function, prose) or bool(terms(prose) & subject)
    return related and len(prose) >= _SHORTEST_PASSAGE


def _uses(code: str, function: str, rows: list[str], at: int) -> bool:
    """Whether it is a statement of a test or a caller. A signature or an import says nothing."""
    statements = "".join(row.strip() for row in code.splitlines() if not _DECLARATION.match(row))
    scope = scope_of(rows, at)
    around = "\n".join([code, *rows[scope.start : scope.end]])
    # A test often reaches a helper or a constant through the function that it does name.
    related = is_quoted(function, around) or bool(re.search(r"\b(assert|expect)", code))
    return related and len(statements) >= _SHORTEST_PASSAGE


def _documented_errors(accused: str, function: str, change: Change) -> tuple[str, ...]:
    """Those named in the function's comments, or on a line added beside a mention of it."""
    hunks = (hunk for file in change.files for hunk in file.diff.split("\n@@"))
    near = [hunk for hunk in hunks if change.kind == "change" and function and function in hunk]
    added = [row for hunk in near for row in hunk.splitlines() if row.startswith("+")]
    return tuple(sorted(set(_ERROR.findall("\n".join([*_REMARK.findall(accused), *added])))))
