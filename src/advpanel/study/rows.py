"""Reading rows from JSON Lines or CSV, gzipped or not. The content decides, not the name."""

import csv
import gzip
import io
import json
import math
import re
import zlib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from pydantic_core import from_json

from advpanel.errors import UsageError
from advpanel.material.text import MOST_BYTES, megabytes

GZIP_MAGIC = b"\x1f\x8b"
SEPARATORS = ",;\t|"
LINES_ABOVE_HEADER = 20
LONGEST_ROW = MOST_BYTES
# What is left of bytes that the encoding does not allow.
_UNDECODED = re.compile(r"[\ud800-\udfff]")
# Rows that were pasted from a chat come inside a Markdown fence.
_FILLER = re.compile(r"\s*(```\w*\s*)?")

Line = tuple[int, str]  # its number in the file, and its text


@dataclass(frozen=True)
class Row:
    line: int
    fields: dict[str, Any] = field(default_factory=dict)  # names in lower case
    fault: str | None = None  # why it cannot be used, to follow its place in a sentence
    number: int = 0  # counts rows from 1, leaving out blank lines and headers
    decimal_commas: bool = False  # saved by a spreadsheet that may write 1.5 as 1,5

    def ambiguity(self, name: str) -> str | None:
        value = self.fields.get(name, "")
        if self.decimal_commas and re.fullmatch(r"-?[\d. ]+,\d+", value):
            advice = "Write it with a decimal point and no grouping."
            return f"has the {name} {value}, whose comma is ambiguous. {advice}"
        return None


def read_rows(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), hint: str = ""
) -> Iterator[Row]:
    """Yield the rows in order. Each has a fault, or a value under every required name.

    `hint` ends the message for a file with no such header.
    """
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(GZIP_MAGIC) else file
            encoding = json.detect_encoding(stream.peek(4))
            lines = _lines(io.TextIOWrapper(stream, encoding, errors="surrogateescape"))
            for number, row in enumerate(_rows(lines, path, required, optional, hint), 1):
                missing = (f"has no {name}." for name in required if is_blank(row.fields.get(name)))
                yield replace(row, number=number, fault=row.fault or next(missing, None))
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not valid {error.encoding}. Save it as UTF-8.") from error
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise UsageError(f"Cannot read {path}: {cause}.") from error


def is_blank(value: object) -> bool:
    """A table that Python wrote has NaN in its empty cells."""
    is_nan = isinstance(value, float) and math.isnan(value)
    return value is None or is_nan or not str(value).strip()


def _lines(file: TextIO) -> Iterator[Line]:
    """A line that is too long is cut just past the limit."""
    for number, text in enumerate(iter(lambda: file.readline(LONGEST_ROW + 1), ""), 1):
        rest = text
        while rest and not rest.endswith("\n"):
            rest = file.readline(2**20)
        # Files that were joined end to end each bring a byte-order mark.
        yield number, text.removeprefix("\ufeff")


def _rows(
    lines: Iterator[Line], path: Path, required: Sequence[str], optional: Sequence[str], hint: str
) -> Iterator[Row]:
    csv.field_size_limit(2 * LONGEST_ROW + 2)
    head: list[Line] = []  # a title above a header, or bad lines above good JSON
    filled = (line for line in lines if not _FILLER.fullmatch(line[1]))
    for number, text in islice(filled, LINES_ABOVE_HEADER):
        head.append((number, text))
        if len(head) == 1 and re.match(r"\s*\[\s*(\{|$)", text):
            raise UsageError(f"{path} is a JSON array. Put one object a line, with no commas.")
        if text.lstrip().startswith("{"):
            return (_json_row(*line) for line in chain(head, filled))
        if header := _header([text for _, text in head[-2:]], required):
            separator, names = header
            if twice := [name for name in (*required, *optional) if names.count(name) > 1]:
                raise UsageError(f"{path} has two columns named {twice[0]}.")
            return _csv_rows(_Records(lines, separator, path), names)
    if not head:
        return iter(())
    wanted = " and ".join(required)
    raise UsageError(
        f"{path} is neither JSON Lines nor CSV with a header that names {wanted}.{hint}"
    )


def _header(texts: list[str], required: Sequence[str]) -> tuple[str, list[str]] | None:
    """The separator and names of the last line, unless a line as full above shows it to be data."""
    for separator in SEPARATORS:
        *above, names = (
            _names(next(csv.reader([text], delimiter=separator, skipinitialspace=True)))
            for text in texts
        )
        is_data = any(1 < len(cells) == len(names) and all(cells) for cells in above)
        if set(required) <= set(names) and not is_data:
            return separator, names
    return None


def _json_row(line: int, text: str) -> Row:
    if fault := _unreadable(text):
        return Row(line, fault=fault)
    try:
        fields = from_json(text.rstrip())
    except ValueError as error:
        cause = str(error).replace("line 1 ", "")
        return Row(line, fault=f"is not JSON ({cause}). Put one object a line.")
    if not isinstance(fields, dict):
        return Row(line, fault="is not a JSON object. Put one object a line.")
    named = dict(zip(_names(fields), fields.values(), strict=True))
    if len(named) < len(fields):
        return Row(line, fault="has two fields of one name.")
    named.pop("", None)
    return Row(line, named)


class _Records:
    """The cells of each CSV record, or its fault. A quote out of place spoils one line only."""

    def __init__(self, lines: Iterator[Line], separator: str, path: Path) -> None:
        self.separator, self._lines, self._path = separator, lines, path
        self._taken: list[Line] = []
        self._returned: deque[Line] = deque()

    def __iter__(self) -> Iterator[tuple[int, list[str], str | None]]:
        while True:
            self._taken = []
            reader = csv.reader(
                self._take(), delimiter=self.separator, skipinitialspace=True, strict=True
            )
            try:
                cells, fault = next(reader, None), None
            except csv.Error as error:
                self._returned.extendleft(reversed(self._taken[1:]))
                del self._taken[1:]
                cells, fault = [], f"has a quote out of place ({error})."
            if cells is None:
                return
            unreadable = _unreadable("".join(text for _, text in self._taken))
            yield self._taken[0][0], [] if unreadable else cells, unreadable or fault

    def _take(self) -> Iterator[str]:
        size = 0
        while line := (self._returned.popleft() if self._returned else next(self._lines, None)):
            self._taken.append(line)
            yield line[1]
            if (size := size + len(line[1])) > LONGEST_ROW and len(self._taken) == 1:
                return
            if size > LONGEST_ROW:
                raise UsageError(
                    f"{self._path}, line {self._taken[0][0]}, opens a quote that is not closed"
                    f" within {megabytes(LONGEST_ROW)}, so the rows after it cannot be told apart."
                )


def _csv_rows(records: _Records, names: list[str]) -> Iterator[Row]:
    separator = records.separator
    for line, cells, fault in records:
        values = [cell.strip() for cell in cells]
        if fault:
            yield Row(line, fault=fault)
        elif any(values[len(names) :]):
            advice = f"Quote any that hold {separator!r}."
            # Only the first cell is sure to be in its own column, and it is often the id.
            first = {names[0]: values[0]} if names[0] else {}
            yield Row(line, first, f"has more cells than the header. {advice}")
        elif not _FILLER.fullmatch("".join(values)) and _names(values) != names:
            fields = {name: value for name, value in zip(names, values, strict=False) if name}
            yield Row(line, fields, decimal_commas=separator == ";")


def _unreadable(text: str) -> str | None:
    if len(text) > LONGEST_ROW:
        return f"is larger than {megabytes(LONGEST_ROW)}."
    if _UNDECODED.search(text):
        return "is not valid Unicode. Save it as UTF-8."
    return "holds a NUL character, which no text does." if "\0" in text else None


def _names(names: Iterable[str]) -> list[str]:
    return [name.strip().lower() for name in names]
