"""The function that a line belongs to, told by indentation so that any language will do."""

import re
from dataclasses import dataclass

_DEFINITION = re.compile(
    r"\b(?:def|class|function|func|fn)\s+(?:\([^()]*\)\s*)?(\w+)"
    r"|\b(\w+)\s*[=:]\s*(?:async\s+)?(?:function\b|\([^()]*\)\s*=>|\w+\s*=>)"
    r"|^\s*(?:[\w<>\[\]*:]+\s+)*(?!(?:if|for|while|switch|catch)\b)(\w+)\s*\([^;]*\)[^;]*\{\s*$"
)
_PREAMBLE = ("#", "//", "/*", "*", "@")
_CLOSERS = (")", "]", "}")
_LONGEST_HEADER = 300


@dataclass(frozen=True)
class Scope:
    names: tuple[str, ...]  # from the outermost definition to the innermost
    start: int  # the innermost one's lines, with the comment above it, as a slice
    end: int


def scope_of(lines: list[str], at: int) -> Scope:
    headers: list[tuple[int, str]] = []
    depth = _indent(lines[at]) + 1
    for number in range(at, -1, -1):
        if _is_statement(lines[number]) and _indent(lines[number]) < depth:
            depth = _indent(lines[number])
            if found := _DEFINITION.search(lines[number][:_LONGEST_HEADER]):
                headers.insert(0, (number, found[found.lastindex or 0]))
    if not headers:
        return Scope((), _with_preamble(lines, at), at + 1)
    header = headers[-1][0]
    later = (n for n in range(header + 1, len(lines)) if lines[n].strip())
    outside = (
        n
        for n in later
        if _indent(lines[n]) <= _indent(lines[header])
        and not lines[n].lstrip().startswith(_CLOSERS)
    )
    names = tuple(name for _, name in headers)
    return Scope(names, _with_preamble(lines, header), next(outside, len(lines)))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_statement(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith(_PREAMBLE + _CLOSERS)


def _with_preamble(lines: list[str], at: int) -> int:
    while at and lines[at - 1].lstrip().startswith(_PREAMBLE):
        at -= 1
    return at
