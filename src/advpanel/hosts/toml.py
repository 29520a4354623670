"""Edits to one [table] of a TOML file that leave every other line as it was."""

import json
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

loads = tomllib.loads


@dataclass(frozen=True)
class _Statement:
    text: str
    table: tuple[str, ...]  # the one that it opens or lies in
    key: str | None  # None for a header, a comment or a blank line
    is_header: bool


def merge(text: str, path: tuple[str, str], fields: Mapping[str, Any]) -> str:
    statements = list(_statements(text))
    written = "".join(f"{key} = {_value(value)}\n" for key, value in fields.items())
    if not any(each.table == path for each in statements):
        return f"{text}\n" * bool(text) + f"[{'.'.join(path)}]\n{written}"
    kept = [each for each in statements if not (each.table == path and each.key in fields)]
    return "".join(
        f"{each.text.rstrip()}\n{written}" if each.is_header and each.table == path else each.text
        for each in kept
    )


def remove(text: str, path: tuple[str, str]) -> str:
    """Comments stay, since those below a table may be about the next one."""
    kept = ""
    for each in _statements(text):
        if each.table[:2] != path or not (each.is_header or each.key):
            kept += each.text
        elif each.is_header and kept.endswith("\n\n"):
            kept = kept.removesuffix("\n")
    return kept


def _statements(text: str) -> Iterator[_Statement]:
    """A statement is the fewest whole lines that parse."""
    lines = ""
    table: tuple[str, ...] = ()
    for line in text.replace("\n", "\n\0").split("\0"):  # not splitlines(), which cuts at U+2028
        lines += line
        try:
            parsed = tomllib.loads(lines)
        except tomllib.TOMLDecodeError:
            continue
        is_header = lines.lstrip().startswith("[")
        table = _names(parsed) if is_header else table
        yield _Statement(lines, table, None if is_header else next(iter(parsed), None), is_header)
        lines = ""


def _names(header: object) -> tuple[str, ...]:
    if not (isinstance(header, dict) and header):
        return ()
    ((name, inner),) = header.items()
    return (name, *_names(inner))


def _value(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_value(k)} = {_value(v)}" for k, v in value.items()) + " }"
    if not isinstance(value, list):
        return json.dumps(value, ensure_ascii=False)
    rows = [""]
    for item in map(_value, value):
        if len(rows[-1] + item) > 90:
            rows.append("")
        rows[-1] += f" {item},"
    return "[\n" + "".join(f" {row}\n" for row in rows if row) + "]"
