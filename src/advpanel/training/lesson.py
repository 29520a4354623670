"""What one run can teach, and the wording that questions and reviews share."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from advpanel.language import speaking, tr
from advpanel.protocol.brief import Brief
from advpanel.report.markdown import fenced_lines
from advpanel.result import Check, Evidence, Result, Seat
from advpanel.training.grading import Unusable, Verdict

_REQUESTED_MODEL = re.compile(r"(?!cmd:|local:)[a-z]+:([\w.:/-]+)")


@dataclass(frozen=True)
class Graded:
    """An answer that is known to be right, or known to be wrong."""

    right: bool
    text: str
    reasoning: str | None
    origin: Literal["panelist", "recorded", "outside", "check"]  # each has a style of its own
    model: str


@dataclass(frozen=True)
class Critique:
    attacked: str | None  # None where the material itself is under attack
    text: str
    model: str
    evidence: Evidence


@dataclass(frozen=True)
class Lesson:
    question: str  # lessons that share this stay on one side of the split
    prompt: str
    verdict: Verdict | None  # a review has none
    answers: list[Graded]
    critiques: list[Critique]


def prompt_of(brief: Brief, files: Mapping[str, str]) -> str:
    if brief.unsent:
        raise Unusable("its material was too large to send")
    material = [f"{name}:\n{fenced(text)}" for name, text in files.items()]
    language = brief.lang and f"Reply in this language: {brief.lang}."
    return paragraphs(*material, brief.context, brief.question, language)


def paragraphs(*texts: str | None) -> str:
    return "\n\n".join(filter(None, texts))


def fenced(text: str, language: str = "") -> str:
    return "\n".join(fenced_lines(text.removesuffix("\n"), language))


def shown_check(check: Check) -> str:
    output = f"Expected output:\n{fenced(check.output)}" if check.output else "It should pass."
    return paragraphs(f"To check:\n{fenced(check.code, check.language)}", output)


def speaks_of_panel(text: str, result: Result, brief: Brief) -> bool:
    """Whether the text names a seat, a check or an attack, which mean nothing outside the run."""
    labels = "|".join(re.escape(seat.label) for seat in result.panel.seats)
    names = rf"(?:[Aa]nswer|[Ss]eat|[Rr]espuesta|lời|उत्तर|回答|答案) ?(?:{labels})|[CKF]\d+"
    found = re.findall(rf"(?<![A-Za-z\d_])(?:{names})(?![A-Za-z\d_])", text)
    return brief.boundary in text or any(
        all(name not in source for source in brief.texts) for name in found
    )


def is_stock(text: str, result: Result) -> bool:
    """Whether the engine wrote these words for a small model."""
    with speaking(result.lang):
        before, _, after = tr("Running the check gives {value}", value="\0").partition("\0")
    return text.startswith(before) and text.endswith(after)


def model_of(label: str, result: Result) -> str:
    return model_name(next(seat for seat in result.panel.seats if seat.label == label))


def model_name(seat: Seat) -> str:
    """A seat's name can hold a URL, a command or a path, and a server may name a path too."""
    requested = _REQUESTED_MODEL.match(seat.requested)
    name = seat.served or (requested[1] if requested else "")
    name = "" if "://" in name.partition("@")[0] else name.partition("@")[0]
    return re.split(r"[/\\]", name.rstrip("/\\"))[-1] or seat.family or "unknown"
