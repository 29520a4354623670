"""`advpanel eval`: measure the panel against known answers."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from advpanel.cli.options import panel_options
from advpanel.cli.output import emit
from advpanel.cli.running import interrupt_once

if TYPE_CHECKING:
    from advpanel.events import Event
    from advpanel.study import Progress


@click.command("eval")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Take the first N rows.")
@click.option(
    "--replay",
    multiple=True,
    metavar="MODEL",
    help="Take this model's blind answer from each row's `recorded` field. Repeat for a panel.",
)
@click.option("--name", default="default", help="The study to continue. A new name starts afresh.")
@click.option("--jobs", type=click.IntRange(min=1), default=1, metavar="N", help="Rows at once.")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
@panel_options
def evaluate(
    file: Path,
    limit: int | None,
    replay: tuple[str, ...],
    name: str,
    jobs: int,
    form: str,
    config: Path | None,
    **options: Any,
) -> None:
    """Measure the panel against known answers, and against a vote.

    FILE is JSON Lines or CSV, gzipped or not, with a question and an answer in each row. Run the
    same command again to resume. --max-cost bounds all the rows together.
    """
    import asyncio

    from advpanel import study
    from advpanel.options import Options
    from advpanel.report.plain import inert_json
    from advpanel.study.table import render

    log = _Log()
    work = study.evaluate(
        file,
        Options(**options),
        replay=replay,
        limit=limit,
        name=name,
        jobs=jobs,
        config=config,
        on_progress=log.row,
        on_event=log.event,
    )
    try:
        evaluation = asyncio.run(work)
    except KeyboardInterrupt:
        if log.progress is None:
            raise
        evaluation = log.progress.evaluation(("interrupted", "Interrupted."))
    emit(inert_json(evaluation.model_dump()) if form == "json" else f"{render(evaluation)}\n")
    if evaluation.exit_code:
        log.say(f"{evaluation.status_reason} Finished calls are kept: run again to continue.")
    raise SystemExit(evaluation.exit_code)


class _Log:
    """Progress on standard error: a line for each row, and anything else only once."""

    def __init__(self) -> None:
        self.progress: Progress | None = None
        self.seated = False
        self.said: set[str] = set()

    def row(self, progress: "Progress") -> None:
        self.progress = progress
        if not progress.outcomes:
            return
        last = progress.outcomes[-1]
        mark = "right" if last.right else "WRONG"
        detail = f"FAILED: {last.status_reason}" if last.failed else f"{mark}, {last.level}"
        run = f" (run {last.run})" if last.run else ""
        self.say(f"[{len(progress.outcomes)}/{progress.asked}] {last.id}: {detail}{run}")

    def event(self, event: "Event") -> None:
        from advpanel.events import Downloading, Notice, Seated

        match event:
            case Seated():
                if not self.seated:
                    interrupt_once()
                self.seated = True
                roles = {
                    "Seats": event.seats,
                    "Critics": event.critics,
                    "Facilitator": [event.facilitator] if event.facilitator else [],
                    "Replacements": event.bench,
                }
                named = [f"{role}: {', '.join(sorted(who))}." for role, who in roles.items() if who]
                self._once(" ".join(named))
            case Downloading():
                tenths = 10 * event.done_bytes // max(1, event.total_bytes)
                self._once(f"Downloading {event.model}: {10 * tenths}%")
            case Notice():
                self._once(event.text)

    def say(self, line: str) -> None:
        from advpanel.report.plain import inert_line

        click.echo(inert_line(line), err=True)

    def _once(self, line: str) -> None:
        if line not in self.said:
            self.said.add(line)
            self.say(line)
