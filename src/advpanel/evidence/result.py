"""The engine's own run of the thing asked, which holds none of a model's code."""

import re
from dataclasses import dataclass

from advpanel.evidence import chance, wording
from advpanel.evidence.runs import Observation, Runs
from advpanel.protocol.answers import same_answer

_MOST_CHARACTERS = 20_000
# A set of two strings keeps one order through this many runs once in 2,048 times.
_RUNS_WITH_SETS = 12
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")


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


async def direct_result(runs: Runs) -> DirectResult | None:
    """Evaluate the asked expression, or with none run the program. None unless all runs agree."""
    subject = runs.subject
    entry = subject.asked or subject.program
    seeds = _RUNS_WITH_SETS if chance.depends_on_hashing(subject.code_behind(entry)) else 2
    observations = await runs.python(
        "expression" if subject.asked else "program", entry, seeds=seeds
    )
    request = " ".join(wording.asking(subject.marked))
    first, *others = (_read(seen, request) for seen in observations)
    if first is None or len(first.text) > _MOST_CHARACTERS or _ADDRESS.search(first.text):
        return None
    agreed = all(other and same_answer(first.text, other.text, verbatim=True) for other in others)
    return first if agreed else None


def _read(seen: Observation, request: str) -> DirectResult | None:
    report, printed = seen.report, seen.printed.rstrip("\n")
    if seen.broke or report.set_up_failed or report.from_surroundings or report.opened_other_file:
        return None
    if report.raised:
        before = f"{printed}\nthen " if printed else ""
        return DirectResult(f"{before}raises {report.raised}", raised=report.raised)
    as_printed = DirectResult(printed, printed=True) if printed else None
    wants_value = wording.RETURNS.search(request) is not None
    wants_print = wording.PRINTS.search(request) is not None
    if wants_print:
        # "What does it print and return?" asks for two things, but "what value is printed?" one.
        both = "return" in request and report.value is not None
        return None if both else as_printed
    if report.value is None:
        return None if "return" in request else as_printed
    if wants_value or not printed:
        return DirectResult(report.value)
    # It both printed and returned, and "output" could mean either.
    return as_printed if report.value == "None" else None
