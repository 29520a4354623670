"""Reading a check's output: the answer in it, and whether its author foresaw it."""

import re

from advpanel.evidence.quotes import is_quoted
from advpanel.evidence.runs import Observation
from advpanel.protocol.answers import same_answer
from advpanel.protocol.outside import read_outside

_DENIES = re.compile(r"\b(no|not|never|without)\b|n't", re.IGNORECASE)
_PASSES = re.compile(
    r"((the |all )?assert\w* |it )?(pass(es)?|holds?|succeeds?)|ok|nothing"
    r"|no \w*(error|output|exception)",
    re.IGNORECASE,
)


def last_value(seen: Observation) -> str:
    """The last line printed, without a label such as "total:"."""
    line = seen.printed.strip().rpartition("\n")[2]
    return re.sub(r"\A[^\W\d][^:=]{0,60}(: | = )", "", line)


def opinion(seen: Observation) -> str | None:
    if seen.report.raised or not seen.printed.strip():
        return None
    return read_outside(last_value(seen))[1]


def as_predicted(expect: str | None, seen: Observation) -> bool:
    if expect is None:
        return False
    if raised := seen.report.raised:
        return is_quoted(raised, expect) and not _DENIES.search(expect.partition(raised)[0])
    if not seen.output:
        return not expect or _PASSES.fullmatch(expect.strip(". ")) is not None
    printed = seen.printed.strip()
    outputs = [printed] if "\n" in printed else [printed, last_value(seen)]
    spellings = filter(None, [expect, read_outside(expect)[1]])
    return any(same_answer(text, out, verbatim=True) for text in spellings for out in outputs)
