"""`advpanel eval`: measure the panel against known answers."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from advpanel.cli.options import deadline_option, panel_options, study_options
from advpanel.cli.output import emit, say

if TYPE_CHECKING:
    from advpanel.study import EvalProgress


@click.command("eval")
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--replay",
    multiple=True,
    metavar="MODEL",
    help="Take this model's blind answer from each row's `recorded` field. Repeat for a panel.",
)
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
@study_options
@panel_options
@deadline_option
def evaluate(file: Path, form: str, **settings: Any) -> None:
    """Measure the panel against known answers, and against a vote.

    FILE is JSON Lines or CSV, gzipped or not, with a question and an answer in each row. Run the
    same command again to resume. --max-cost and --deadline bound all the rows together.
    """
    from advpanel.cli.study import StudyLog, carry_out
    from advpanel.options import Options
    from advpanel.report.plain import inert_json
    from advpanel.study import evaluate
    from advpanel.study.table import render

    own = ("replay", "limit", "name", "jobs", "concurrency", "rate", "config")
    study = {name: settings.pop(name) for name in own}
    log = StudyLog()
    begun: list[EvalProgress] = []

    def report(progress: "EvalProgress") -> None:
        if progress.outcomes:
            log.advance(_last_row(progress))
        else:
            begun.append(progress)
            log.begin(progress.rows, progress.earlier, progress.budget)

    carry_out(evaluate(file, Options(**settings), on_progress=report, on_event=log, **study), log)
    evaluation = begun[0].evaluation()
    emit(inert_json(evaluation.model_dump()) if form == "json" else f"{render(evaluation)}\n")
    if evaluation.exit_code:
        say(f"{evaluation.status_reason} Finished calls are kept: run again to continue.")
    raise SystemExit(evaluation.exit_code)


def _last_row(progress: "EvalProgress") -> str:
    last = progress.outcomes[-1]
    mark = "right" if last.right else "WRONG"
    detail = f"FAILED: {last.status_reason}" if last.failed else f"{mark}, {last.level}"
    run = f" (run {last.run})" if last.run else ""
    return f"[{len(progress.outcomes)}/{progress.rows}] {last.id}: {detail}{run}"
