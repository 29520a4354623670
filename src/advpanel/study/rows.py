"""Reading rows from JSON Lines or CSV, gzipped or not. The content decides, not the name."""

import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from advpanel.errors import UsageError
from advpanel.material.text import decode

GZIP_MAGIC = b"\x1f\x8b"
SEPARATORS = ",;\t|"
LINES_ABOVE_HEADER = 20
# JSON Lines are read one at a time, but the encoding of a CSV file is found from all of it.
LARGEST_CSV = 256 * 2**20


@dataclass(frozen=True)
class Row:
    number: int  # counts rows from 1, leaving out blank lines and headers
    place: str  # the file and line, for messages
    fields: dict[str, Any]  # names in lower case
    decimal_commas: bool = False  # saved by a spreadsheet that may write 1.5 as 1,5


def read_rows(path: Path, required: Sequence[str]) -> Iterator[Row]:
    """Yield the rows in order. Each has a value under every required name."""
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(GZIP_MAGIC) else file
            head = stream.peek(4096)
            encoding = json.detect_encoding(head)
            if re.match(r"[\s\[]*\{", head.decode(encoding, "ignore")):
                rows = _json_rows(io.TextIOWrapper(stream, encoding), path)
            else:
                rows = _csv_rows(stream.read(LARGEST_CSV + 1), path, required)
            for row in rows:
                _require(row, required)
                yield row
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not valid {error.encoding}. Save it as UTF-8.") from error
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise UsageError(f"Cannot read {path}: {cause}.") from error


def _require(row: Row, names: Sequence[str]) -> None:
    for name in names:
        value = row.fields.get(name)
        if value is None or not str(value).strip():
            raise UsageError(f"{row.place} has no {name}.")


def _json_rows(lines: Iterable[str], path: Path) -> Iterator[Row]:
    filled = ((line, text) for line, text in enumerate(lines, 1) if text.strip())
    for number, (line, text) in enumerate(filled, 1):
        place = f"{path}, line {line},"
        try:
            fields = from_json(text.rstrip())
        except ValueError as error:
            cause = str(error).replace("line 1 ", "")
            raise UsageError(f"{place} is not JSON ({cause}). Put one object a line.") from error
        if not isinstance(fields, dict):
            raise UsageError(f"{place} is not a JSON object. Put one object a line.")
        yield Row(number, place, dict(zip(_names(fields), fields.values(), strict=True)))


def _csv_rows(data: bytes, path: Path, required: Sequence[str]) -> Iterator[Row]:
    if len(data) > LARGEST_CSV:
        raise UsageError(f"{path} is larger than {LARGEST_CSV // 2**20} MB. Use JSON Lines.")
    if not data.strip():
        return
    csv.field_size_limit(LARGEST_CSV)
    lines = io.StringIO(decode(data, str(path)))
    header_line, separator, names = _header(lines, path, required)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number, line = 0, header_line + 1
    try:
        for cells in reader:
            place = f"{path}, line {line},"
            line = header_line + reader.line_num + 1
            values = [cell.strip() for cell in cells]
            if not any(values) or _names(values) == names:
                continue
            if any(values[len(names) :]):
                raise UsageError(
                    f"{place} has more cells than the header. Quote any that hold {separator!r}."
                )
            number += 1
            yield Row(number, place, dict(zip(names, values, strict=False)), separator == ";")
    except csv.Error as error:
        raise UsageError(f"{path}, line {line}, has a quote out of place ({error}).") from error


def _header(
    lines: Iterable[str], path: Path, required: Sequence[str]
) -> tuple[int, str, list[str]]:
    """Read up to the first line that names the required columns, under any separator."""
    for line, text in enumerate(islice(lines, LINES_ABOVE_HEADER), 1):
        for separator in SEPARATORS:
            names = _names(next(csv.reader([text], delimiter=separator, skipinitialspace=True)))
            if not set(required) <= set(names):
                continue
            if twice := [name for name in required if names.count(name) > 1]:
                raise UsageError(f"{path} has two columns named {twice[0]}.")
            return line, separator, names
    raise UsageError(
        f"{path} is neither JSON Lines nor CSV with a header that names {' and '.join(required)}."
    )


def _names(names: Iterable[str]) -> list[str]:
    return [name.strip().lower() for name in names]
