"""What a batch says of each row, as JSON Lines or CSV."""

import csv
import io
import re
from typing import Literal

from advpanel.record import Record
from advpanel.report.plain import inert, inert_json, shorten
from advpanel.result import ChallengeState, Level, Result, Status
from advpanel.seats.base import Usage
from advpanel.study.health import reason_of
from advpanel.study.items import Item

Form = Literal["jsonl", "csv"]
RowStatus = Status | Literal["invalid", "not_run"]

# Excel spills a longer cell into rows of its own, and counts in UTF-16.
_LONGEST_CELL = 16_000
_SIGNS = "[-=+@－＝＋＠﹣﹦﹢﹫−]"
_FORMULA = re.compile(rf"[\t\n]|[\s\u200b-\u200d\u2060\ufeff]*{_SIGNS}")
_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")
# A spreadsheet that splits on another separator ignores our quotes, and starts a cell here.
_INNER_FORMULA = re.compile(rf'(?<=[;\t\n])(?="*{_SIGNS})')


class Line(Record):
    row: int
    id: str | int
    run: str | None = None
    status: RowStatus
    answer: str | None = None
    level: Level | None = None
    conclusion: str | None = None
    challenge: ChallengeState | None = None
    error: str | None = None  # why the status is anything but complete
    usage: Usage = Usage()

    @property
    def has_verdict(self) -> bool:
        return self.conclusion is not None


def line_of(item: Item, result: Result | str | None) -> Line:
    """Only a finished panel fills in the verdict, so that no column reads as a pass without one."""
    if result is None:
        return Line(row=item.number, id=item.id, status="not_run")
    if isinstance(result, str):
        status: RowStatus = "invalid" if item.fault else "failed"
        return Line(row=item.number, id=item.id, status=status, error=result)
    verdict = None if result.exit_code else result
    return Line(
        row=item.number,
        id=item.id,
        run=result.id,
        status=result.status,
        answer=verdict.answer if verdict else None,
        level=verdict.confidence.level if verdict else None,
        conclusion=verdict.conclusion if verdict else None,
        challenge=verdict.challenge.state if verdict and verdict.challenge else None,
        error=reason_of(result),
        usage=result.usage,
    )


def heading(form: Form) -> str:
    """Without the byte-order mark, Excel reads UTF-8 in the machine's old code page."""
    names = [*(name for name in Line.model_fields if name != "usage"), *Usage.model_fields]
    return f"\ufeff{','.join(names)}\r\n" if form == "csv" else ""


def written(line: Line, form: Form) -> str:
    if form == "jsonl":
        return (
            re.sub(r"(,?)\n *", lambda end: end[1] and ", ", inert_json(line.model_dump())) + "\n"
        )
    values = [*line.model_dump(exclude={"usage"}).values(), *line.usage.model_dump().values()]
    text = io.StringIO()
    csv.writer(text).writerow(_cell(v) if isinstance(v, str) else v for v in values)
    return text.getvalue()


def _cell(text: str) -> str:
    text = shorten(_INNER_FORMULA.sub(" ", inert(text)), _LONGEST_CELL)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
