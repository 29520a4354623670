"""Cutting a change into parts that a seat can read, with nothing dropped."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import PurePosixPath
from typing import NamedTuple

from advpanel.material.change import Change, Part, Reviewed
from advpanel.material.text import lines_of, numbered, size_of

CONTINUED = "(continued from another part)\n"

_HUNK = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)(?:,\d+)? @@ ?(.*)", re.S)
_TEST_MARK = re.compile(r"^test_|[_.](test|spec)$|Tests?$")


class _Row(NamedTuple):
    """One line of a view, and the ever smaller runs of rows that are best kept together."""

    topic: str
    path: str
    hunk: int
    line: int
    text: str


def split(change: Change, most_bytes: int) -> list[Part]:
    """Parts whose paths and views come to at most `most_bytes` each."""
    topics = defaultdict(list)
    for file in sorted(
        change.files, key=lambda f: (_topic(f.path) != PurePosixPath(f.path).stem, f.path)
    ):
        topics[_topic(file.path)].append(file)
    packer = _Packer(most_bytes)
    for topic, files in topics.items():
        packer.add([row for file in files for row in _rows(topic, file, change, most_bytes)], 0)
    return [
        Part(views={path: "".join(rows) for path, rows in part.items()})
        for part in packer.parts
        if part
    ]


def _topic(path: str) -> str:
    """A name that a file shares with its tests and its header."""
    return _TEST_MARK.sub("", PurePosixPath(path).stem)


def _rows(topic: str, file: Reviewed, change: Change, most_bytes: int) -> Iterator[_Row]:
    hunk, number = 0, 0
    # Less what a heading, a line number and a mark take.
    room = max(most_bytes - size_of(file.path) - len(CONTINUED) - 24, 4)
    for index, line in enumerate(lines_of(file.diff)):
        if opening := _HUNK.fullmatch(line):
            hunk, number = hunk + 1, int(opening[1])
            rows = [f"@@ {piece}".rstrip() + "\n" for piece in _pieces(opening[2], room)]
        elif not hunk:
            rows = [f"{piece}\n" for piece in _pieces(line, room)]
        elif line.startswith(("-", "\\")):
            rows = [numbered(None, piece, line[0]) for piece in _pieces(line[1:], room)]
        else:
            mark = line[:1] if change.kind == "change" else " "
            rows = [numbered(number, piece, mark) for piece in _pieces(line[1:], room)]
            number += 1
        if change.kind == "change" or (hunk and not opening):
            yield from (_Row(topic, file.path, max(hunk, 1), index, row) for row in rows)


def _pieces(line: str, room: int) -> Iterator[str]:
    """A line that no part could hold is shown as several rows with one number."""
    data, at = line.encode(), 0
    while len(data) - at > room:
        piece = data[at : at + room].decode(errors="ignore")
        yield piece
        at += size_of(piece)
    yield data[at:].decode()


class _Packer:
    def __init__(self, most_bytes: int) -> None:
        self.parts: list[dict[str, list[str]]] = [{}]
        self._most_bytes = most_bytes
        self._used = 0
        self._begun: set[str] = set()

    def add(self, rows: Sequence[_Row], depth: int) -> None:
        """Keep the rows in one part if any could hold them. Else try their files, hunks, lines."""
        if self._cost(rows, {}) > self._most_bytes and len(rows) > 1:
            for _, run in groupby(rows, key=lambda row: row[depth + 1]):
                for piece in [list(run)] if depth < 3 else [[row] for row in run]:
                    self.add(piece, depth + 1)
            return
        if self._used + self._cost(rows, self.parts[-1]) > self._most_bytes:
            self.parts.append({})
            self._used = 0
        self._used += self._cost(rows, self.parts[-1])
        for row in rows:
            view = self.parts[-1].setdefault(row.path, [CONTINUED] * (row.path in self._begun))
            view.append(row.text)
            self._begun.add(row.path)

    def _cost(self, rows: Sequence[_Row], part: dict[str, list[str]]) -> int:
        opened = {row.path for row in rows if row.path not in part}
        headings = sum(size_of(path) + len(CONTINUED) * (path in self._begun) for path in opened)
        return headings + sum(size_of(row.text) for row in rows)
