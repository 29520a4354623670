"""Questions with known answers, checked before any of them is asked."""

import contextlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from advpanel.errors import UsageError
from advpanel.options import Recorded
from advpanel.protocol.outside import short_answer
from advpanel.study.items import Item, id_of, question_fault
from advpanel.study.rows import Row, read_rows


@dataclass(frozen=True, kw_only=True)
class Case(Item):
    expected: str


def read_cases(path: Path, replay: Sequence[str], limit: int | None) -> list[Case]:
    """Check the whole file, and keep its first `limit` rows."""
    if twice := [model for model in replay if replay.count(model) > 1]:
        raise UsageError(f"--replay names {twice[0]} twice. One recorded reply has one vote.")
    cases = []
    for row in read_rows(path, ("question", "answer"), ("id", "recorded")):
        case = _case(row, f"{path}, line {row.line},", replay)
        if limit is None or row.number <= limit:
            cases.append(case)
    if not cases:
        raise UsageError(f"{path} holds no questions.")
    return cases


def _case(row: Row, place: str, replay: Sequence[str]) -> Case:
    if fault := row.fault or question_fault(row.fields["question"]) or row.ambiguity("answer"):
        raise UsageError(f"{place} {fault}")
    return Case(
        number=row.number,
        id=id_of(row),
        question=row.fields["question"],
        expected=short_answer(row.fields["answer"]) or "",
        recorded=tuple(_recorded(row, place, model) for model in replay),
    )


def _recorded(row: Row, place: str, model: str) -> Recorded:
    replies = row.fields.get("recorded")
    if isinstance(replies, str):
        with contextlib.suppress(ValueError, RecursionError):
            replies = json.loads(replies)
    if not isinstance(replies, dict) or not replies:
        raise UsageError(f"{place} has no `recorded` object of model names and replies.")
    if model not in replies:
        raise UsageError(f"{place} has no reply by {model}. It has: {', '.join(replies)}.")
    reply = "" if replies[model] is None else replies[model]
    return Recorded(model, reply if isinstance(reply, str) else json.dumps(reply))
