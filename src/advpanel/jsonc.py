"""JSON with comments: reading it, and edits that leave every other character where it was."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_STRING = r'("(?:\\.|[^"\\])*")'
_COMMENT = re.compile(_STRING + r"|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*[}\]])")
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class _Member:
    key: str
    start: int
    value: int
    end: int


def as_json(text: str) -> str:
    """The text with its comments and trailing commas blanked out."""
    return _blank(_TRAILING_COMMA, _blank(_COMMENT, text))


def loads(text: str) -> Any:
    plain = as_json(text)
    return json.loads(plain) if plain.strip() else {}


def merge(text: str, path: tuple[str, str], fields: Mapping[str, Any]) -> str:
    (outer, name), settings = path, loads(text)
    if not _blank(_COMMENT, text).strip():
        text = f"{text.rstrip()}\n{{}}\n".lstrip()
    if outer not in settings:
        return _put(text, [outer], {name: fields})
    if name not in settings[outer]:
        return _put(text, path, fields)
    for key, value in fields.items():
        text = _put(text, [*path, key], value)
    return text


def remove(text: str, path: tuple[str, str]) -> str:
    """The object around it goes too, unless it still holds a member or a comment."""
    text = _cut(text, path)
    outer = _last(_object_at(_blank(_COMMENT, text), [])[0], path[0])
    assert outer is not None
    return text if text[outer.value + 1 : outer.end - 1].strip() else _cut(text, path[:1])


def _put(text: str, path: Sequence[str], value: object) -> str:
    """Set a value in an object that exists."""
    plain = _blank(_COMMENT, text)
    members, close = _object_at(plain, path[:-1])
    unit = indented[1] if (indented := re.search(r'^([ \t]+)"', text, re.MULTILINE)) else "  "
    line = "\n" + unit * len(path)
    written = json.dumps(value, indent=unit, ensure_ascii=False).replace("\n", line)
    if old := _last(members, path[-1]):
        return text[: old.value] + written + text[old.end :]

    end = len(text[:close].rstrip())
    added = f"{line}{json.dumps(path[-1])}: {written}"
    before, after = text[:end], text[end:]
    if members and "," in plain[members[-1].end : close]:
        added += ","
    elif members:
        before = f"{text[: members[-1].end]},{text[members[-1].end : end]}"
    if "\n" not in text[end:close]:
        added += line.removesuffix(unit)
    return before + added + after


def _cut(text: str, path: Sequence[str]) -> str:
    """Remove a member that exists, with its comma and its line."""
    plain = _blank(_COMMENT, text)
    members, _ = _object_at(plain, path[:-1])
    member = _last(members, path[-1])
    assert member is not None
    before, after = text[: member.start], text[member.end :]
    if following := re.match(r"\s*,", plain[member.end :]):
        after = after[: following.end() - 1] + after[following.end() :]
    elif len(members) > 1:
        comma = plain.rindex(",", 0, member.start)
        before = before[:comma] + before[comma + 1 :]
    if re.match(r"[ \t]*\r?\n", after):
        before = before.rstrip()
    if plain[len(before) - 1] == "{" and after.lstrip().startswith("}"):
        after = after.lstrip()
    return before + after


def _blank(pattern: re.Pattern[str], text: str) -> str:
    """Spaces in place of each match outside a string, so that positions stay true."""
    return pattern.sub(lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)


def _object_at(plain: str, path: Sequence[str]) -> tuple[list[_Member], int]:
    """The members of an object, and the position of its closing brace."""
    plain = _blank(_TRAILING_COMMA, plain)
    members, close = _members(plain, plain.index("{"))
    for key in path:
        member = _last(members, key)
        assert member is not None
        members, close = _members(plain, member.value)
    return members, close


def _members(plain: str, brace: int) -> tuple[list[_Member], int]:
    members, at = [], _skip(plain, brace + 1)
    while plain[at] != "}":
        key, key_end = _DECODER.raw_decode(plain, at)
        value = _skip(plain, key_end)
        _, end = _DECODER.raw_decode(plain, value)
        members.append(_Member(key, at, value, end))
        at = _skip(plain, end)
    return members, at


def _skip(plain: str, at: int) -> int:
    gap = _GAP.match(plain, at)
    assert gap is not None
    return gap.end()


def _last(members: Sequence[_Member], key: str) -> _Member | None:
    """Where a key is repeated, the last one counts."""
    return next((member for member in reversed(members) if member.key == key), None)
