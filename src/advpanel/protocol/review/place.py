"""Finding where in a file a finding's quote stands."""

import hashlib
import re
from bisect import bisect_left

from advpanel.evidence.quotes import is_quoted, normalise
from advpanel.material.text import lines_of
from advpanel.protocol.review.scope import scope_of
from advpanel.record import Record

_GUTTER = re.compile(r"^ *\d* ?[+-] |^ *\d+   |^[+-]", re.MULTILINE)
_REMOVED_ROW = re.compile(r"^ *-.*\n?", re.MULTILINE)
_ELISION = re.compile(r"\n[\s#/]*(?:\.\.\.|…)\s*\n")


class Place(Record):
    file: str
    first: int
    last: int
    quote: str
    function: str  # empty at the top level
    fingerprint: str  # stays the same when lines come and go above it
    removed: bool = False  # it quotes code that the change takes out


class Intent(Record):
    """What the project says about the code at a place."""

    source: str | None = None  # the file of the finding's basis, if that does show intent
    restated: bool = False  # the change wrote the basis, or rewrites a test or doc of the function
    errors: tuple[str, ...] = ()  # those that the code is said to raise


def find(file: str, text: str, quote: str, near: int | None) -> Place | None:
    """The quote decides. The line that a seat gave only chooses among its occurrences."""
    lines = lines_of(text)
    at, height = (near or 1) - 1, quote.count("\n") + 1
    windows = [(max(0, at - reach), at + height + reach) for reach in (0, 3, 30) if near]
    for words in _readings(quote, text):
        for start, end in [*windows, (0, len(lines))]:
            if span := span_of(lines[start:end], words):
                return _place(file, lines, start + span[0], start + span[1], words)
    return None


def span_of(lines: list[str], quote: str) -> tuple[int, int] | None:
    """The slice of the lines that first holds the quote."""

    def holds(start: int, end: int) -> bool:
        return is_quoted(quote, "\n".join(lines[start:end]))

    if not holds(0, len(lines)):
        return None
    end = bisect_left(range(len(lines)), True, key=lambda end: holds(0, end))
    return bisect_left(range(end), True, key=lambda start: not holds(start, end)) - 1, end


def _readings(quote: str, text: str) -> list[str]:
    """A real bug must not slip by because a seat copied the diff's marks, or left lines out."""
    readings = [quote, _GUTTER.sub("", quote), _GUTTER.sub("", _REMOVED_ROW.sub("", quote))]
    pieces = _ELISION.split(readings[-1])
    if all(is_quoted(piece, text) for piece in pieces):
        readings.append(max(pieces, key=len))
    return list(dict.fromkeys(readings))


def _place(file: str, lines: list[str], first: int, last: int, quote: str) -> Place:
    names = scope_of(lines, first).names
    mark = hashlib.sha256("\n".join([file, *names, normalise(lines[first])]).encode())
    return Place(
        file=file,
        first=first + 1,
        last=last,
        quote=quote,
        function=names[-1] if names else "",
        fingerprint=mark.hexdigest()[:8],
    )
