"""`advpanel batch`: put every row of a file to the panel."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from advpanel.cli.options import pairs, run_options, study_options
from advpanel.cli.output import emit, say
from advpanel.errors import AdvpanelError, UsageError

if TYPE_CHECKING:
    from advpanel.options import Options
    from advpanel.study import BatchProgress, Line, Summary
    from advpanel.study.lines import Form

# The output holds every row's error, so the log can leave the rest out.
_MOST_COMPLAINTS = 20


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), help="Write the rows to this file."
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "csv"]),
    help="The default is jsonl, or what the ending of --output says.",
)
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="ROLE=NAME",
    callback=pairs,
    help="Take the question, id, context or challenge from this column, or with no NAME from none.",
)
@study_options
@click.option(
    "--queue",
    metavar="POSTGRES_URL",
    help="Have workers run the rows. env:NAME reads the URL from a variable.",
)
@run_options
def batch(
    file: Path, output: Path | None, form: "Form | None", dry_run: bool, **settings: Any
) -> None:
    """Put every row of a file to the panel.

    FILE is JSON Lines or CSV, gzipped or not, with a question in each row, and perhaps an id, a
    context and a challenge: an outside answer to check. Run the same command again to resume.
    --max-cost and --deadline bound all the rows together.
    """
    from advpanel.options import Options
    from advpanel.study.sheet import Sheet

    own = ("columns", "limit", "name", "jobs", "concurrency", "rate", "queue", "config")
    study = {name: settings.pop(name) for name in own}
    sheet = Sheet(output, file) if output else None
    if dry_run:
        _rehearse(file, Options(**settings), **study)
        return
    form = form or ("csv" if output and output.suffix.lower() == ".csv" else "jsonl")
    summary = _run(file, Options(**settings), study, form, sheet.write if sheet else _print)
    if sheet and (path := sheet.finish(summary)):
        say(f"{output} holds more than this, and is kept. These rows are in {path}.")
    raise SystemExit(summary.exit_code)


def _run(
    file: Path,
    options: "Options",
    study: dict[str, Any],
    form: "Form",
    write: Callable[[str], None],
) -> "Summary":
    from advpanel.cli.study import StudyLog, carry_out, spending
    from advpanel.events import Notice
    from advpanel.study import batch
    from advpanel.study.lines import heading, written

    log = StudyLog()
    begun: list[BatchProgress] = []

    def report(progress: "BatchProgress") -> None:
        if progress.last is None:
            begun.append(progress)
            log.begin(progress.rows, progress.earlier, progress.budget)
            write(heading(form))
        else:
            troubled = progress.statuses.total() - progress.statuses["complete"]
            log.advance(_complaint(progress.last) if troubled <= _MOST_COMPLAINTS else None)
        for notice in progress.notices:
            log(Notice(notice))

    def put(line: "Line") -> None:
        with log.aside():
            write(written(line, form))

    carry_out(batch(file, options, on_row=put, on_progress=report, on_event=log, **study), log)
    summary = begun[0].summary()
    say(f"{_counts(begun[0])} Calls: {summary.usage.calls:,}. Cost: {spending(begun[0].budget)}.")
    if summary.status_reason:
        again = (
            " Finished calls are kept, and a rerun pays only for the rest."
            if summary.exit_code
            else ""
        )
        say(f"{summary.status.upper()}. {summary.status_reason}{again}")
    return summary


def _rehearse(
    file: Path, options: "Options", queue: str | None, jobs: object, **study: Any
) -> None:
    import asyncio

    from advpanel.cli.study import spending
    from advpanel.plan import describe
    from advpanel.study.batches import rehearse

    if queue:
        raise UsageError("--dry-run cannot see the workers' seats. Leave --queue out.")

    def complain(line: "Line") -> None:
        if line.status == "invalid":
            say(_complaint(line) or "")

    progress, plan = asyncio.run(rehearse(file, options, on_row=complain, **study))
    for notice in progress.notices:
        say(f"Note: {notice}")
    parts = [
        _counts(progress),
        describe(plan) if plan.least_calls else None,
        f"{'Spent':<12} {spending(progress.budget)}" if progress.budget.usage.calls else None,
    ]
    emit("".join(f"{part}\n" for part in parts if part))


def _counts(progress: "BatchProgress") -> str:
    counts = [f"{n:,} {status.replace('_', ' ')}" for status, n in progress.statuses.most_common()]
    return f"Rows: {progress.rows:,} ({', '.join(counts)})."


def _complaint(line: "Line") -> str | None:
    name = "" if str(line.id) == str(line.row) else f" ({line.id!s:.60})"
    return line.error and f"Row {line.row}{name}: {line.status}. {line.error}"


def _print(text: str) -> None:
    """With its reader gone, a batch would be paying for rows that nobody sees."""
    try:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    except OSError as error:
        raise AdvpanelError(f"Cannot write to standard output: {error.strerror}.") from error
