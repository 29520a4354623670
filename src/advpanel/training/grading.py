"""Whether a verdict is firm enough to teach from, and whether an answer agrees with it.

The panel counts every doubt as a difference. A label needs more, so here a doubt is neither.
"""

import ast
import math
import re
import warnings
from dataclasses import dataclass
from typing import Literal

from advpanel.errors import UsageError
from advpanel.evidence.quotes import is_quoted
from advpanel.material.secrets import MASK, mask
from advpanel.protocol.answers import bare, is_value, same_answer
from advpanel.protocol.formulas import is_formula
from advpanel.protocol.outside import HEDGE
from advpanel.result import Result

FirmLevel = Literal["high", "medium"]

_RAISES = re.compile(r"(?:\A|\nthen )raises (\w+)\Z")
_FRACTION = re.compile(r"-?(?:(\d{1,99}) ?/ ?(\d{1,99})|\\[dt]?frac\{-?(\d{1,99})\}\{(\d{1,99})\})")
_EXCEPTION = re.compile(r"[A-Z]\w*(?:Error|Exception|Iteration|Exit|Interrupt|Warning)")


class Unusable(Exception):
    """A run can teach nothing. The message says why, in words that many runs share."""


@dataclass(frozen=True)
class Verdict:
    answer: str
    direct: bool  # a direct check gave it

    def agrees(self, answer: str) -> bool:
        if raised := self._raised:
            named = is_quoted(raised, answer) and set(_EXCEPTION.findall(answer)) <= {raised}
            return named and not HEDGE.search(answer)
        if self.direct:
            return same_answer(answer, self.answer, verbatim=True)
        # Copying the question is no answer, so a sum cannot stand where a number was reached.
        is_unworked = _is_sum(answer) and not _is_sum(self.answer)
        return same_answer(answer, self.answer) and not is_unworked

    def differs(self, answer: str) -> bool:
        """Whether it says something else, and not perhaps the same thing in another way."""
        if self.agrees(answer) or MASK in mask(answer) or same_answer(answer, self.answer):
            return False
        if same_answer(answer.rpartition("=")[2], self.answer):
            return False
        # A reply in JSON easily gains or loses quotes and escapes, so 12 may stand for '12'.
        if _unquoted(self.answer) in (_unquoted(answer), _unquoted(repr(answer))):
            return False
        if is_value(answer):
            return True
        is_text = not is_value(self.answer) or _string(self.answer) is not None
        nested = is_quoted(self.answer, answer) or (
            not self.direct and is_quoted(answer, self.answer)
        )
        return is_text and not self._raised and not nested

    def disputes(self, other: "Verdict") -> bool:
        """Whether it is another answer, on evidence that is as good or better."""
        same = self.agrees(other.answer) or same_answer(
            self.answer, other.answer, verbatim=self.direct
        )
        return self.direct >= other.direct and not same

    def spelled(self, answer: str) -> str:
        """Where the answer is a string, all get the same quotes, which then give nothing away."""
        if _string(self.answer) is None:
            return answer
        if self.agrees(answer):
            return repr(_string(self.answer))
        if (text := _string(answer)) is not None:
            return repr(text)
        return answer if _literal(answer) else repr(answer)

    @property
    def _raised(self) -> str | None:
        found = _RAISES.search(self.answer) if self.direct else None
        return found[1] if found else None


def check_level(level: str) -> None:
    if level not in ("high", "medium"):
        raise UsageError(f"The level must be high or medium, not {level!r}.")


def verdict_of(result: Result, level: FirmLevel) -> Verdict:
    """Raises Unusable unless the run reached a short answer, at this level or above."""
    require_whole(result.status)
    reached = result.confidence.level
    direct = any(check.answer is not None for check in result.checks)
    disputed = any(conflict.state in ("unresolved", "unruled") for conflict in result.conflicts)
    if reached == "unresolved" or (disputed and not direct):
        raise Unusable("a conflict is unresolved")
    if result.answer is None:
        raise Unusable("the question has no short answer")
    if reached not in ("high", level):
        raise Unusable(f"the confidence is {reached}")
    if not result.confidence.calibrated:
        raise Unusable("the confidence is uncalibrated")
    if MASK in mask(result.answer):
        raise Unusable("the answer holds a secret")
    return Verdict(result.answer, direct)


def require_whole(status: str) -> None:
    if status not in ("complete", "degraded"):
        reasons = {"failed": "the run failed", "single": "no panel sat"}
        raise Unusable(reasons.get(status, "the run is incomplete"))


def _is_sum(text: str) -> bool:
    text = re.sub(r"\A[a-zA-Z] ?= ?", "", bare(text))
    if fraction := _FRACTION.fullmatch(text):
        above, below = map(int, filter(None, fraction.groups()))
        return below == 1 or math.gcd(above, below) > 1
    return is_formula(text)


def _unquoted(text: str) -> str:
    return re.sub(r"['\"`\\]", "", text).strip()


def _string(text: str) -> str | None:
    return next((value for value in _literal(text) if isinstance(value, str)), None)


def _literal(text: str) -> list[object]:
    """The Python value that the text spells, if it spells one."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return [ast.literal_eval(text)]
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return []
