"""A lesson as rows, in TRL's conversational formats. No column is ever null or changes its type."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from advpanel.material.secrets import mask
from advpanel.training.lesson import Graded, Lesson, paragraphs

Kind = Literal["preferences", "critiques", "rewards"]
Row = dict[str, Any]


@dataclass(frozen=True)
class Format:
    rows: Callable[[Lesson, bool], Iterator[Row]]  # the flag keeps the answers' reasoning
    lack: str  # why a run gives none


def _preferences(lesson: Lesson, reasoning: bool) -> Iterator[Row]:
    """One pair for each wrong answer, against the right one that looks most like it."""
    right = [answer for answer in lesson.answers if answer.right]
    for rejected in (answer for answer in lesson.answers if right and not answer.right):
        alike = [answer for answer in right if reasoning and _all_reasoned([answer, rejected])]
        chosen, full = _nearest(alike or right, rejected, bool(alike)), bool(alike)
        yield {
            "prompt": _turn("user", lesson.prompt),
            "chosen": _turn("assistant", _written(chosen, full)),
            "rejected": _turn("assistant", _written(rejected, full)),
            "chosen_model": chosen.model,
            "rejected_model": rejected.model,
            "evidence": _evidence(lesson),
        }


def _critiques(lesson: Lesson, reasoning: bool) -> Iterator[Row]:
    for critique in lesson.critiques:
        task = critique.attacked and paragraphs(
            f"Someone replied:\n\n{critique.attacked}", "Show what is wrong with that reply."
        )
        yield {
            "prompt": _turn("user", paragraphs(lesson.prompt, task)),
            "completion": _turn("assistant", critique.text),
            "model": critique.model,
            "evidence": critique.evidence,
        }


def _rewards(lesson: Lesson, reasoning: bool) -> Iterator[Row]:
    full = reasoning and _all_reasoned(lesson.answers)
    for answer in lesson.answers:
        yield {
            "prompt": _turn("user", lesson.prompt),
            "completion": _turn("assistant", _written(answer, full)),
            "reward": float(answer.right),
            "label": answer.right,
            "model": answer.model,
            "evidence": _evidence(lesson),
        }


FORMATS: dict[Kind, Format] = {
    "preferences": Format(_preferences, "it has no right answer beside a refuted one"),
    "critiques": Format(_critiques, "no attack was borne out by its own check"),
    "rewards": Format(_rewards, "no answer is plainly right or wrong"),
}


def _all_reasoned(answers: list[Graded]) -> bool:
    """Reasoning on one side only, or in another style, would give the label away."""
    return all(each.reasoning for each in answers) and len({each.origin for each in answers}) == 1


def _nearest(answers: list[Graded], other: Graded, full: bool) -> Graded:
    length = len(_written(other, full))
    return min(answers, key=lambda answer: abs(len(_written(answer, full)) - length))


def _written(answer: Graded, full: bool) -> str:
    return paragraphs(answer.reasoning if full else None, answer.text)


def _evidence(lesson: Lesson) -> str:
    return "argument" if lesson.verdict and not lesson.verdict.direct else "direct"


def _turn(role: str, text: str) -> list[dict[str, str]]:
    # Replies were masked as JSON, whose escapes can hide a secret that now reads plainly.
    return [{"role": role, "content": mask(text)}]
