"""The engine's own run of the thing asked, which holds none of a model's code."""

import ast
import re
from dataclasses import dataclass

from advpanel.evidence.runs import Observation, Runs
from advpanel.protocol.answers import same_answer

_MOST_CHARACTERS = 20_000


@dataclass(frozen=True)
class DirectResult:
    text: str
    printed: bool = False  # the text was printed, and is not the repr of a value
    raised: str | None = None

    def matches(self, answer: str) -> bool:
        if self.raised:
            return re.search(rf"\b{self.raised}\b", answer) is not None
        spellings = [self.text, repr(self.text)] if self.printed else [self.text]
        return any(same_answer(answer, text, verbatim=True) for text in spellings)


async def direct_result(runs: Runs, expression: ast.expr | None) -> DirectResult | None:
    """Evaluate an expression, or with none run the program. None unless every run agrees."""
    subject = runs.subject
    code = "".join(map(ast.unparse, filter(None, [subject.program, expression])))
    hashes = subject.modules or re.search(r"set|hash|\{", code)
    observations = await runs.python(
        "expression" if expression else "program",
        expression or ast.Module([], []),
        seeds=6 if hashes else 2,
    )
    first, *others = (_read(observation, runs) for observation in observations)
    if first is None or len(first.text) > _MOST_CHARACTERS:
        return None
    return first if all(other and first.matches(other.text) for other in others) else None


def _read(seen: Observation, runs: Runs) -> DirectResult | None:
    report, printed = seen.report, seen.printed.rstrip("\n")
    if seen.broke or report.set_up_failed or report.from_surroundings:
        return None
    if report.raised:
        before = f"{printed}\nthen " if printed else ""
        return DirectResult(f"{before}raises {report.raised}", raised=report.raised)
    if report.value is None or (printed and runs.subject.wants_printed(report.value)):
        return DirectResult(printed, printed=True) if printed else None
    return DirectResult(report.value)
