"""Finding where in a file a finding's quote stands."""

import hashlib
import re
from bisect import bisect_left

from advpanel.evidence.quotes import is_quoted, normalise
from advpanel.material.text import lines_of
from advpanel.record import Record

_GUTTER = re.compile(r"^ *\d* ?[+-] |^ *\d+   |^[+-]", re.MULTILINE)


class Place(Record):
    file: str
    first: int
    last: int
    quote: str
    fingerprint: str  # stays the same when lines come and go above it
    removed: bool = False  # it quotes code that the change takes out


def find(file: str, text: str, quote: str, near: int | None) -> Place | None:
    """The quote decides. The line that a seat gave only chooses among its occurrences."""
    lines = lines_of(text)
    reaches = (0, 3, 30) if near else ()
    at, height = (near or 1) - 1, quote.count("\n") + 1
    windows = [(max(0, at - reach), at + height + reach) for reach in reaches]
    # A seat may have copied the line numbers and marks of the diff as well.
    for words in dict.fromkeys([quote, _GUTTER.sub("", quote)]):
        for start, end in [*windows, (0, len(lines))]:
            if span := _span(lines[start:end], words):
                first, last = start + span[0], start + span[1]
                mark = _fingerprint(file, lines, first)
                return Place(file=file, first=first + 1, last=last, quote=words, fingerprint=mark)
    return None


def _span(lines: list[str], quote: str) -> tuple[int, int] | None:
    def holds(start: int, end: int) -> bool:
        return is_quoted(quote, "\n".join(lines[start:end]))

    if not holds(0, len(lines)):
        return None
    end = bisect_left(range(len(lines)), True, key=lambda end: holds(0, end))
    return bisect_left(range(end), True, key=lambda start: not holds(start, end)) - 1, end


def _fingerprint(file: str, lines: list[str], at: int) -> str:
    """The line, and the unindented one that it stands under, which is usually its function."""
    above = (line for line in lines[at::-1] if line[:1].strip() and line[0] not in "#/)}")
    words = [file, normalise(next(above, "")), normalise(lines[at])]
    return hashlib.sha256("\n".join(words).encode()).hexdigest()[:8]
