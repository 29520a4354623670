"""What a seat may ask the engine for: a file's lines, or a search. All of it is masked."""

import posixpath
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice

from advpanel.errors import UsageError
from advpanel.evidence.quotes import is_quoted, normalise
from advpanel.material import kinds
from advpanel.material.change import Change
from advpanel.material.folders import MOST_SOURCE_BYTES, shown
from advpanel.material.secrets import MASK, mask
from advpanel.material.text import MOST_BYTES, decode, lines_of, numbered

MOST_CHARACTERS = 12_000

_HIT_WIDTH = 240
_MOST_QUERY = 300
_GAP = re.compile(r"\.[*+]\??|\\[sSwWd][*+]?|\\b|^\^|\$$")


class Library:
    """The given files, the change's files and the project's, of which the first shadow the last."""

    def __init__(
        self,
        files: Mapping[str, str],
        change: Change | None = None,
        most_characters: int = MOST_CHARACTERS,
    ) -> None:
        self._masked = {file.path: file.text for file in change.files} if change else {}
        self._given = {path: text for path, text in files.items() if path not in self._masked}
        self._near = [*self._masked, *self._given]
        self._project = change.project if change else None
        self._most = most_characters

    def text_of(self, path: str) -> str | None:
        path = self._resolve(path)
        if path not in self._masked:
            if (text := self._unmasked(path)) is None:
                return None
            self._masked[path] = mask(text)
        return self._masked[path]

    def read(self, path: str, first_line: int = 1, last_line: int | None = None) -> str:
        text = self.text_of(path)
        if text is None:
            return self._explain(self._resolve(path))
        lines, first = lines_of(text), max(first_line, 1)
        last = len(lines) if last_line is None else min(last_line, len(lines))
        if first > last:
            return f"There are no such lines: the file has {len(lines)}."
        rows, is_cut = self._fit(numbered(n, lines[n - 1]) for n in range(first, last + 1))
        end = first + len(rows) - 1
        onward = f" Cut here for size: read on from line {end + 1}." if is_cut else ""
        return f"{''.join(rows)}[Lines {first} to {end} of {len(lines)}.{onward}]"

    def search(self, text: str) -> str:
        """Lines that hold the text, in any case. Failing that, `a|b` is either and `a.*b` a gap."""
        query = text.strip().lower()
        if not query or len(query) > _MOST_QUERY or "\n" in query:
            return f"Search for one line of text, of at most {_MOST_QUERY} characters."
        rows, is_cut = self._fit(self._hits([[query]]))
        if not rows and (pattern := _pattern(query)) not in ([], [[query]]):
            rows, is_cut = self._fit(self._hits(pattern))
        notes = ["Cut here for size: there are more matches."] if is_cut else []
        if not rows:
            notes.append("No line matches. Search takes plain text, `a|b` and `a.*b`.")
        if large := len(self._paths()) - len(self._paths(MOST_SOURCE_BYTES)):
            notes.append(f"Files over 1 MB were not searched ({large}).")
        return "".join(rows) + (f"[{' '.join(notes)}]" if notes else "")

    def locate(self, quote: str) -> str | None:
        """The path of a file that holds the quote."""
        # Normalising is slow, so it is kept for the files that hold the quote's longest words.
        words = re.findall(r"[A-Za-z0-9_]+|\w", _plain(normalise(quote.replace(MASK, " "))))
        words = sorted(set(words), key=len, reverse=True)[:12]

        def has_words(text: str) -> bool:
            return all(map(_plain(text).__contains__, words))

        return next((path for path, text in self._texts(has_words) if is_quoted(quote, text)), None)

    def _hits(self, pattern: list[list[str]]) -> Iterator[str]:
        for path, text in self._texts(lambda text: _find(pattern, text.lower()) is not None):
            for number, line in enumerate(lines_of(text), 1):
                if (at := _find(pattern, line.lower())) is not None:
                    start = max(0, min(at - _HIT_WIDTH // 4, len(line) - _HIT_WIDTH))
                    more = "…" * (start + _HIT_WIDTH < len(line))
                    excerpt = "…" * (start > 0) + line[start : start + _HIT_WIDTH] + more
                    yield f"{shown(path)}:{number}: {excerpt}\n"

    def _texts(self, is_likely: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
        """Masked texts. Only the likely ones are masked, since masking costs more than reading."""
        for path in self._paths(MOST_SOURCE_BYTES):
            text = self._masked[path] if path in self._masked else self._unmasked(path)
            if text and is_likely(text):
                yield path, self.text_of(path) or ""

    def _paths(self, most_bytes: int | None = None) -> list[str]:
        sizes = self._project.sizes if self._project else {}
        small = (path for path, size in sizes.items() if most_bytes is None or size <= most_bytes)
        return list(dict.fromkeys([*self._near, *small]))

    def _unmasked(self, path: str) -> str | None:
        if path in self._given:
            return self._given[path]
        if self._project is None or self._project.sizes.get(path, 0) > MOST_BYTES:
            return None
        data = self._project.read(path)
        try:
            return None if data is None else decode(data, path)
        except UsageError:
            return None

    def _resolve(self, path: str) -> str:
        """The known path that a seat means, which it may write as a diff or a traceback does."""
        plain = posixpath.normpath(path.strip())
        plain = plain.removeprefix(f"{self._project.root}/") if self._project else plain
        for name in (path, plain, re.sub(r"^[ab]/", "", plain)):
            if name in self._masked or name in self._given:
                return name
            if self._project and name in self._project.sizes:
                return name
        return plain

    def _explain(self, path: str) -> str:
        if path in self._masked:
            return "The change deletes this file."
        if kinds.is_private(path):
            return f"This file {kinds.PRIVATE}."
        paths = self._paths()
        if path in paths:
            return "This file is not text, or is too large to read."
        prefix = "" if path == "." else f"{path}/"
        inside = (
            "".join(p.removeprefix(prefix).partition("/")[:2])
            for p in paths
            if p.startswith(prefix)
        )
        rows, is_cut = self._fit(f"{shown(prefix + name)}\n" for name in sorted(set(inside)))
        if rows:
            return f"This folder holds:\n{''.join(rows)}" + "[Cut here for size.]" * is_cut
        alike = islice((p for p in paths if posixpath.basename(p) == posixpath.basename(path)), 5)
        hint = "".join(f" Try {shown(name)}." for name in alike)
        return f"No such file can be read: it is absent, ignored or outside the project.{hint}"

    def _fit(self, rows: Iterable[str]) -> tuple[list[str], bool]:
        """The rows that fit one answer, and whether there were more."""
        kept: list[str] = []
        room = self._most
        for row in rows:
            if len(row) > room and kept:
                return kept, True
            cut = f"… [{len(row) - room} more characters on this line]\n"
            kept.append(row if len(row) <= room else row[:room] + cut)
            room -= len(row)
        return kept, False


def _pattern(query: str) -> list[list[str]]:
    """Alternatives, each a list of texts that must come in order. Matching never backtracks."""
    choices = (_GAP.split(choice.strip()) for choice in re.split(r"\\?\|", query))
    steps = ([re.sub(r"\\(.)", r"\1", step) for step in choice if step] for choice in choices)
    return [choice for choice in steps if choice]


def _find(pattern: list[list[str]], text: str) -> int | None:
    for steps in pattern:
        end = 0
        for step in steps:
            if (at := text.find(step, end)) < 0:
                break
            end = at + len(step)
        else:
            return text.find(steps[0])
    return None


def _plain(text: str) -> str:
    """Text without the typography that could hide a word from a plain search."""
    for mark in "`\u00ad\u200b\ufeff":
        text = text.replace(mark, "")
    return unicodedata.normalize("NFKC", text)
