"""Questions with known answers, checked before any of them is asked."""

import contextlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from advpanel.errors import UsageError
from advpanel.options import Recorded
from advpanel.protocol.outside import short_answer
from advpanel.study.rows import Row, read_rows


@dataclass(frozen=True)
class Case:
    number: int
    id: str
    question: str
    expected: str
    recorded: tuple[Recorded, ...]


def read_cases(path: Path, replay: Sequence[str], limit: int | None) -> list[Case]:
    """Check the whole file, and keep its first `limit` rows."""
    if twice := [model for model in replay if replay.count(model) > 1]:
        raise UsageError(f"--replay names {twice[0]} twice. One recorded reply has one vote.")
    cases = []
    for row in read_rows(path, required=("question", "answer")):
        case = _case(row, replay)
        if limit is None or row.number <= limit:
            cases.append(case)
    if not cases:
        raise UsageError(f"{path} holds no questions.")
    return cases


def _case(row: Row, replay: Sequence[str]) -> Case:
    question, expected = row.fields["question"], short_answer(row.fields["answer"]) or ""
    if not isinstance(question, str):
        raise UsageError(f"{row.place} has a question that is not text.")
    if row.decimal_commas and re.fullmatch(r"-?[\d. ]+,\d+", expected):
        raise UsageError(
            f"{row.place} has the answer {expected}, whose comma is ambiguous."
            " Write it with a decimal point and no grouping."
        )
    name = row.fields.get("id")
    return Case(
        number=row.number,
        id=str(row.number if name in (None, "") else name),
        question=question,
        expected=expected,
        recorded=tuple(_recorded(row, model) for model in replay),
    )


def _recorded(row: Row, model: str) -> Recorded:
    replies = row.fields.get("recorded")
    if isinstance(replies, str):
        with contextlib.suppress(ValueError, RecursionError):
            replies = json.loads(replies)
    if not isinstance(replies, dict) or not replies:
        raise UsageError(f"{row.place} has no `recorded` object of model names and replies.")
    if model not in replies:
        raise UsageError(f"{row.place} has no reply by {model}. It has: {', '.join(replies)}.")
    reply = "" if replies[model] is None else replies[model]
    return Recorded(model, reply if isinstance(reply, str) else json.dumps(reply))
