"""Writes the history as a list."""

from collections.abc import Sequence
from datetime import datetime

from rich.cells import cell_len, set_cell_size

from advpanel.report.plain import inert_line
from advpanel.report.text import MIN_WIDTH, paint
from advpanel.report.words import aside, say
from advpanel.result import RunSummary

COLORS = {"complete": "none", "running": "none", "failed": "red"}


def write_runs(runs: Sequence[RunSummary], width: int, color: bool) -> str:
    width = max(width, MIN_WIDTH)
    return "".join(_entry(run, width, color) for run in runs) or say("runs.none") + "\n"


def _entry(run: RunSummary, width: int, color: bool) -> str:
    created = datetime.fromisoformat(run.created).astimezone().strftime("%Y-%m-%d %H:%M")
    # Only a panel that finished has an answer to list, and a leading answer is not one.
    level = run.level if run.status in ("complete", "degraded") else None
    status = aside(run.status, level and say(f"level.{level}"))
    status = paint(status, COLORS.get(run.status, "yellow"), color)
    lines = [
        f"{paint(inert_line(run.id), 'bold', color)}  {created}  {status}",
        _fit(f"  {inert_line(run.question[: width * 4])}", width),
    ]
    if run.answer and level not in (None, "unresolved"):
        lines.append(_fit(f"  {say('answer')}: {inert_line(run.answer)}", width))
    return "".join(f"{line.rstrip()}\n" for line in lines)


def _fit(line: str, width: int) -> str:
    return line if cell_len(line) <= width else set_cell_size(line, width - 1).rstrip() + "…"
