"""Why a program gave no reply, from its status where it has one and its words where not."""

import os
import re

from advpanel.seats.base import Cause, Failure
from advpanel.seats.causes import CAUSE_OF_STATUS, first_match

_DETAIL_CHARACTERS = 400
_LAST_LINES = 12
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_SECRET_SHAPE = re.compile(r"\b(?:sk-|AIza|ya29\.|eyJ)[\w.-]{12,}")

# One status covers several causes (429 is a quota or a rate limit), so these are tried first.
_NARROW_WORDS: dict[Cause, str] = {
    "context": r"context.(window|length|overflow)|prompt.is.too.long|prompt_too_long"
    r"|input_too_large|token count .* exceeds",
    "quota": r"usage.limit|insufficient_quota|quota exceeded|(current|daily) quota"
    r"|credit balance|hit your .{0,20}limit",
    "auth": r"api.key.(not valid|invalid)|IneligibleTier",
}
_BROAD_WORDS: dict[Cause, str] = {
    "launch": r"(unknown|unexpected|unrecognized) (option|argument|feature|configuration)"
    r"|trusted directory",
    "auth": r"\b(log|sign)(ged|ed)?[ -]?in\b|\bauthenticat|unauthori[sz]ed|no_credential"
    r"|(invalid|missing|incorrect) api.key|refresh token",
    "model": r"model.{0,80}(not (exist|found|supported))",
    "rate_limit": r"rate.limit|too many requests",
    "server": r"overloaded|at capacity|high demand|server error",
    "connection": r"connect|network|fetch failed|^terminated$|stream.(ended|closed|truncated)",
}


def cause_of(words: str, status: int | None = None) -> Cause | None:
    by_status = CAUSE_OF_STATUS.get(status or 0, "server" if (status or 0) >= 500 else None)
    return first_match(_NARROW_WORDS, words) or by_status or first_match(_BROAD_WORDS, words)


def exit_failure(exit_code: int | None, stderr: str, stdout: str = "") -> Failure:
    """Explain a program that ended with no report of its own. The reason is in its last lines."""
    streams = (stream.strip().splitlines()[-_LAST_LINES:] for stream in (stderr, stdout))
    words = " ".join(line for lines in streams for line in lines)
    detail = f"exit code {exit_code}: {words or 'no output'}"
    return Failure(cause=cause_of(words[-2000:]) or "unusable", detail=detail)


def presentable(detail: str, key_env: str | None) -> str:
    """One short line, with no colour codes and no key."""
    for name, value in os.environ.items():
        if value and (name == key_env or (_SECRET_NAME.search(name) and len(value) >= 8)):
            detail = detail.replace(value, "[masked]")
    line = " ".join(_SECRET_SHAPE.sub("[masked]", _COLOUR.sub("", detail)).split())
    return line if len(line) <= _DETAIL_CHARACTERS else line[:_DETAIL_CHARACTERS] + "…"
