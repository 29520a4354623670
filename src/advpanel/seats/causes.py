"""What every backend's failures have in common: an HTTP status, or words, that show the cause."""

import re
from collections.abc import Mapping

from advpanel.seats.base import Cause

CAUSE_OF_STATUS: dict[int, Cause] = {
    401: "auth",
    402: "quota",
    403: "auth",
    404: "model",
    408: "timeout",
    413: "context",
    429: "rate_limit",
}


def first_match(patterns: Mapping[Cause, str], words: str) -> Cause | None:
    matches = (cause for cause, pattern in patterns.items() if re.search(pattern, words, re.I))
    return next(matches, None)
