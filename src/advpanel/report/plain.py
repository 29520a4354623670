"""Keeps other people's text from acting on a terminal."""

import json
import re

_SURROGATE = re.compile(r"[\ud800-\udfff]")
# Controls but tab and newline, line separators, bidi controls, and the invisible tag characters.
# Joiners stay, since Hindi, Persian and emoji need them.
_ACTIVE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029"
    r"\u061c\u200e\u200f\u202a-\u202e\u2066-\u206f\U000e0000-\U000e007f]"
)


def inert(text: str) -> str:
    r"""Spell out each character that a terminal would act on, as in `\x1b`, keeping line breaks.

    They are shown and not dropped, since in a program's output they may be the very point.
    """
    text = _SURROGATE.sub("\ufffd", text).replace("\r\n", "\n")
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text)


def inert_line(text: str) -> str:
    """Like `inert`, on one line."""
    return " ".join(inert(text).split())


def inert_json(value: object) -> str:
    """JSON that is safe to print. It reads back unchanged, but for any lone surrogate."""
    text = _SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False, indent=2))
    return _ACTIVE.sub(lambda match: json.dumps(match[0])[1:-1], text) + "\n"


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"
