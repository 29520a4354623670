"""What each row of a batch asks."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from advpanel.config import suggest
from advpanel.errors import UsageError
from advpanel.options import Recorded
from advpanel.report.plain import shorten
from advpanel.study.rows import Row, is_blank, read_rows

ROLES = ("question", "id", "context", "challenge")
_MOST_NAMES = 10_000


@dataclass(frozen=True, kw_only=True)
class Item:
    number: int
    id: str | int
    question: str = ""
    context: str = ""
    challenge: str | None = None
    recorded: tuple[Recorded, ...] = ()
    fault: str | None = None  # why the row cannot be asked


def read_items(
    path: Path, columns: Mapping[str, str], limit: int | None, note: Callable[[str], None]
) -> Iterator[Item]:
    """Yield the first `limit` rows. A file that would be misread is refused once it is all read.

    `columns` gives a role another column, or with "" none.
    """
    if unknown := columns.keys() - ROLES:
        raise UsageError(f"A column cannot be the {min(unknown)!r}. {suggest(min(unknown), ROLES)}")
    names = {role: columns.get(role, role).strip().lower() for role in ROLES}
    if not names["question"]:
        raise UsageError("The question needs a column.")
    seen: dict[str, None] = {}
    hint = " Name another column with --column question=NAME."
    rows = read_rows(path, [names["question"]], list(filter(None, names.values())), hint)
    for row in rows:
        if len(seen) < _MOST_NAMES:
            seen |= dict.fromkeys(row.fields)
        if limit is None or row.number <= limit:
            yield _item(row, names)
    if seen:
        _check_columns(path, columns, names, seen)
    if unread := [name for name in seen if name not in names.values()]:
        note(f"No model sees these columns: {shorten(', '.join(unread), 200)}.")


def _check_columns(
    path: Path, columns: Mapping[str, str], names: dict[str, str], seen: Collection[str]
) -> None:
    for role in ("question", *columns):
        if names[role] and names[role] not in seen:
            advice = f"Name one with --column {role}=NAME. {suggest(names[role], seen)}"
            raise UsageError(f"{path} has no column {names[role]!r}. {shorten(advice, 300)}")
    is_unread = "answer" in seen and "answer" not in names.values()
    if is_unread and "challenge" not in columns and "challenge" not in seen:
        raise UsageError(
            f"{path} has a column named answer. To have the panel check it, add `--column"
            " challenge=answer`. To leave it unread, add `--column challenge=`. To score the"
            " panel against it, use `advpanel eval`."
        )


def id_of(row: Row, column: str = "id") -> str | int:
    name = row.fields.get(column)
    if is_blank(name):
        return str(row.number)
    if isinstance(name, str | int) and not isinstance(name, bool):
        return name
    return json.dumps(name, ensure_ascii=False)


def _item(row: Row, names: dict[str, str]) -> Item:
    question, context, challenge = (
        row.fields.get(names[role]) for role in ("question", "context", "challenge")
    )
    name = id_of(row, names["id"])
    fault = row.fault or question_fault(question) or row.ambiguity(names["challenge"])
    if fault:
        return Item(number=row.number, id=name, fault=f"Line {row.line} {fault}")
    if not isinstance(context, str):
        context = "" if is_blank(context) else json.dumps(context, ensure_ascii=False)
    return Item(
        number=row.number,
        id=name,
        question=str(question),
        context=context,
        challenge=None if is_blank(challenge) else str(challenge),
    )


def question_fault(question: object) -> str | None:
    return None if isinstance(question, str) else "has a question that is not text."
