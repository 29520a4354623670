"""Masking credentials before text reaches a prompt or the journal."""

import os
import re
import threading
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

MASK = "[masked secret]"

_Span = tuple[int, int]

_SECRET_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$")

# The scanner knows vendors' formats. These cover what it leaves: a value known only by the name
# that it is given, and a key that a diff shows in part. The first is matched in lower case.
_NAMED = re.compile(
    rb"(?P<name>passw(?:or)?d|passphrase|secret|token|authorization"
    rb"|(?:api|access|account|auth|encryption|private|secret|signing)[_-]?key)"
    rb"(?P<sign>[\"']?\]? {0,20}(?:: ?(?:str|string) ?=|:=|=>|[=:]) {0,20})"
    rb"(?:[bru]?(?P<quote>[\"'`]))?(?:bearer |basic |token )?"
    rb"(?P<value>(?(quote)[^\s\"'`\\]|[^\s\"'`\\,;()\[\]{}<>]){6,4096}+)"
    rb"(?(quote)(?=(?P=quote))|(?![(\[{<]))"
)
_REFERENCE = re.compile(rb"[$%{<\[(*&!~]|/[a-z_.-]+(/|$)|\.\.?/|\w+://")
_NAME_PART = re.compile(rb"[a-z]*+\d{0,3}[a-z]*|[A-Z]*\d{0,3}|[A-Za-z]+")
_WORD = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_LONG = re.compile(rb"[A-Za-z0-9+/]{20}")
_AWS_ID = re.compile(rb"A[KS]IA[A-Z2-7]{16}\b")
_KEY_LINE = re.compile(rb"(?<!\\)[A-Za-z0-9+/=]{64,}")
_KEY_BODY = re.compile(
    rb"(?<!\\)[A-Za-z0-9+/=]{16,}|(?<!\\)[A-Za-z0-9+/=]{4,}(?=(?:\\[nr]|\W){0,24}-----END)"
)

# Loading the scanner takes a quarter of a second, and it finds nothing in text without these.
_RUN = re.compile(r"[\w+/=.~-]{12,}", re.ASCII)
_UNLIKE_WORDS = re.compile(
    r"[A-Za-z0-9]{16}|\d[A-Za-z]|[a-z][A-Z][a-z]?[A-Z0-9]|[A-Z]{2}[a-z]|\d{9}"
)
_LOGIN = re.compile(
    r"://[^\s/]{1,200}@|(?:passw|pwd|secret)[\w\"' ]{0,20}[=:>]|_secret\""
    r"|curl|bundle_|private key-"
)
_loading = threading.Lock()


def mask(text: str) -> str:
    """Return text that is safe to send and to store, with every line on its own number."""
    text = text.encode(errors="replace").decode()
    for name, value in os.environ.items():
        if len(value) >= 12 and _SECRET_VARIABLE.search(name):
            text = text.replace(value, MASK + "\n" * value.count("\n"))
    data = text.encode()
    spans = [*_named(data), *_keys(data), *(_scanned(data) if _could_hold_secret(text) else [])]
    kept, end = [], 0
    for start, stop in sorted(spans):
        if start >= end:
            kept += [data[end:start], MASK.encode()]
        kept.append(b"\n" * data.count(b"\n", max(start, end), stop))
        end = max(end, stop)
    return b"".join([*kept, data[end:]]).decode(errors="replace") if spans else text


def _named(data: bytes) -> Iterator[_Span]:
    for found in _NAMED.finditer(data.lower()):
        name, value = (data[slice(*found.span(group))] for group in ("name", "value"))
        if _is_secret(name, found["sign"], bool(found["quote"]), value):
            yield found.span("value")


def _is_secret(name: bytes, sign: bytes, is_quoted: bool, value: bytes) -> bool:
    """Masked code cannot be judged or run, so a value that reads as a name is left alone."""
    if _REFERENCE.match(value) or not value.isascii():
        return False
    digits, is_jumble = len(re.findall(rb"\d", value)), _is_jumble(value)
    if _LONG.search(value) and (is_jumble or digits >= 3 or (digits and is_quoted)):
        return True
    if not is_quoted and (b" =" in sign or _is_name(value)):
        return False
    is_setting = name.isupper() and sign == b"=" and not (value.isupper() and not digits)
    is_password = name.lower().startswith(b"pass")
    if is_setting and (is_password or not is_quoted):
        return True
    if is_password and is_quoted and digits:
        return True
    is_odd = (is_jumble and (is_quoted or digits > 0)) or (is_quoted and digits >= 2)
    return is_odd and len(value) >= 8 and not _is_name(value)


def _is_jumble(value: bytes) -> bool:
    """Random text changes between digits, small letters and capitals more often than words do."""
    words = _WORD.findall(value)
    numbers = sum(map(bytes.isdigit, words))
    return len(words) >= 4 and (numbers >= 2 or sum(map(len, words)) < 2.7 * len(words))


def _is_name(value: bytes) -> bool:
    """Like `settings.DB_PASSWORD` or `v2_token`, and unlike `k7Qz_9xW2`."""
    parts = re.split(rb"[._-]", value)
    return len(parts) > 1 and all(map(_NAME_PART.fullmatch, parts))


def _keys(data: bytes) -> Iterator[_Span]:
    yield from (found.span() for found in _AWS_ID.finditer(data))
    for found in _KEY_LINE.finditer(data) if b"PRIVATE KEY-----" in data else ():
        if len(re.findall(rb"[A-Z]", found[0])) * 5 > len(found[0]):  # no hash, path or name
            yield found.span()


def _could_hold_secret(text: str) -> bool:
    is_odd = any(_UNLIKE_WORDS.search(run[0]) for run in _RUN.finditer(text))
    return is_odd or _LOGIN.search(text.lower()) is not None


def _scanned(data: bytes) -> Iterator[_Span]:
    for found in scanner().scan(data):
        span = found.location["start_offset"], found.location["end_offset"]
        if data.startswith(b"-----BEGIN", span[0]):
            # Only the key itself, or code could hide from review between two such markers.
            yield from (piece.span() for piece in _KEY_BODY.finditer(data, *span))
        elif found.visible:
            yield span


def scanner() -> "Scanner":
    with _loading:
        return _scanner()


@cache
def _scanner() -> "Scanner":
    from kingfisher_sdk import Scanner

    return Scanner()
