"""Masking credentials before text reaches a prompt or the journal."""

import os
import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

MASK = "[masked secret]"

_SECRET_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$")
# Loading the rules takes a quarter of a second. Text with no run like these holds no secret.
_COULD_BE_SECRET = re.compile(
    r"[A-Za-z0-9_+/=-]{20}|(?=[\w+/=.-]{0,11}\d)[\w+/=.-]{12}|://[^\s/]{1,200}@|passw|pwd|secret",
    re.ASCII | re.IGNORECASE,
)


def mask(text: str) -> str:
    """Return text that is safe to send and to store: no secrets, and no stray surrogates."""
    text = text.encode(errors="replace").decode()
    for name, value in os.environ.items():
        if len(value) >= 12 and _SECRET_VARIABLE.search(name):
            text = text.replace(value, MASK + "\n" * value.count("\n"))
    if not _COULD_BE_SECRET.search(text):
        return text
    data = text.encode()
    spans = sorted(
        (found.location["start_offset"], found.location["end_offset"])
        for found in _scanner().scan(data)
        if found.visible
    )
    kept, end = [], 0
    for start, stop in spans:
        if start >= end:
            kept += [data[end:start], MASK.encode()]
        kept.append(b"\n" * data.count(b"\n", max(start, end), stop))
        end = max(end, stop)
    return b"".join([*kept, data[end:]]).decode(errors="replace")


@cache
def _scanner() -> "Scanner":
    from kingfisher_sdk import Scanner

    return Scanner()
