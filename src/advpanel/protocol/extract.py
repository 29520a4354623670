"""Finding the JSON in a reply that may also hold prose, fences and reasoning."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

_REASONING_TAG = re.compile(r"<(/?)(?:think|thinking|thought|reasoning)>", re.IGNORECASE)
_OBJECT_START = re.compile(r'\{\s*"')
_BACKSLASH = re.compile(r'\\(["\\/bfnrt]|u[0-9a-fA-F]{4})?')
_DECODER = json.JSONDecoder(strict=False)
# Each false start costs a pass over the text.
_MOST_STARTS = 2000


def json_objects(text: str) -> list[dict[str, Any]]:
    """Return the outermost JSON objects, forgiving raw newlines and stray backslashes."""
    return [found for _, _, found in _objects(_escape_strays(text))]


def without_reasoning(text: str) -> str:
    """Drop inline reasoning. A block that never closes runs to the end of the text."""
    if not _REASONING_TAG.search(text):
        return text
    # A tag inside a JSON string is part of the answer. The stand-in keeps the offsets.
    spans = [(start, end) for start, end, _ in _objects(_escape_strays(text, stand_in="_"))]
    tags = [
        tag
        for tag in _REASONING_TAG.finditer(text)
        if not any(start < tag.start() < end for start, end in spans)
    ]
    start = max((tag.end() for tag in tags if tag[1]), default=0)
    end = min((tag.start() for tag in tags if tag.start() >= start), default=len(text))
    return text[start:end].strip()


def _escape_strays(text: str, stand_in: str = "\\\\") -> str:
    return _BACKSLASH.sub(lambda match: match[0] if match[1] else stand_in, text)


def _objects(text: str) -> Iterator[tuple[int, int, dict[str, Any]]]:
    end = 0
    for start in islice(_OBJECT_START.finditer(text), _MOST_STARTS):
        if start.start() < end:
            continue
        try:
            found, end = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            continue
        yield start.start(), end, found
