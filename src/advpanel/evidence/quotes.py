"""Matching a quote against its source, allowing only for white space and typography."""

import re
import unicodedata
from functools import lru_cache

_TYPOGRAPHY = str.maketrans(
    {
        **{chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},  # full-width forms
        **dict.fromkeys('"‘’‚“”„«»「」『』', "'"),
        **dict.fromkeys("‐‑‒–—−", "-"),
        **dict.fromkeys("`\u00ad\u200b\u200c\u200d\ufeff"),
        **{digit: str(int(digit)) for digit in map(chr, range(0x660, 0x1100)) if digit.isdecimal()},
        "…": "...",
        **dict.fromkeys("。।", "."),
        "、": ",",
        "×": "*",
    }
)
# A space matters only between two letters of a script that separates its words.
# The vowel signs of Indic scripts are parts of words too, though \w leaves them out.
_SPACED = r"(?:[^\W\u0e00-\u0eff\u2e80-\u9fff]|[\u0300-\u036f\u0900-\u0dff])"
# It matters in "1. 5" too, which is not 1.5.
_IDLE_SPACE = re.compile(rf" (?:(?!{_SPACED})|(?<!{_SPACED} )(?!(?<=\d\. )\d))")
_IS_SPACED = re.compile(_SPACED)


def is_quoted(quote: str, source: str) -> bool:
    """Whether the source holds these words, and not as part of a longer word or number."""
    wanted = normalise(quote)
    if len(wanted) > 2 and wanted[0] == wanted[-1] == "'":
        wanted = wanted[1:-1]
    wanted = wanted.removeprefix("...").rstrip(".")
    text = normalise(source)
    if not wanted or wanted not in text:
        return False
    before = rf"(?<!{_SPACED})" if _IS_SPACED.match(wanted[0]) else ""
    after = rf"(?!{_SPACED}|'t\b)" if _IS_SPACED.match(wanted[-1]) else ""
    before += r"(?<!\d\.)" if wanted[0].isdigit() else ""
    before += r"(?<!\d,)" if re.match(r"0\d\d", wanted) else ""
    after += r"(?!\.\d|,\d{3}(?![\d)\]]))" if wanted[-1].isdigit() else ""
    return re.search(before + re.escape(wanted) + after, text) is not None


@lru_cache(maxsize=64)
def normalise(text: str) -> str:
    plain = unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY)
    return _IDLE_SPACE.sub("", " ".join(plain.split()))
