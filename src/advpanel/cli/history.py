"""`advpanel runs`, `show` and `forget`."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from advpanel.cli.options import report_options
from advpanel.cli.output import Output, color, emit, width
from advpanel.errors import UsageError
from advpanel.report import Format

if TYPE_CHECKING:
    from advpanel import Result


@click.command()
@click.argument("words", nargs=-1)
@click.option("--limit", type=click.IntRange(1, 10**9), default=20, metavar="N", help="How many.")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
def runs(words: tuple[str, ...], limit: int, form: Literal["text", "json"]) -> None:
    """List the latest runs, or those that mention all the WORDS."""
    from advpanel.journal import Journal
    from advpanel.report import render_runs

    found = Journal().summaries(limit, " ".join(words))
    emit(render_runs(found, form, width=width(), color=color()))


@click.command()
@click.argument("run")
@click.option("--open", "browse", is_flag=True, help="Open the HTML report in a browser.")
@report_options
def show(run: str, browse: bool, form: Format | None, full: bool, output: Path | None) -> None:
    """Print the report of RUN, which may be `last`. The exit code is that of the run."""
    from advpanel.journal import Journal

    if browse and form not in (None, "html"):
        raise UsageError(f"--open shows HTML, so it cannot go with --format {form}.")
    journal = Journal()
    result = journal.result(journal.find(run)) or _so_far(run)
    if browse:
        _open(result, output or _private_file(result))
    else:
        Output(form, full, output).write(result)
    raise SystemExit(result.exit_code)


def _so_far(run: str) -> "Result":
    """Only a run that never ended needs the engine, which is slow to import."""
    import asyncio

    from advpanel import Engine

    return asyncio.run(Engine().show(run))


def _private_file(result: "Result") -> Path:
    """It goes in the history, where `forget` will find it."""
    from advpanel import paths

    path = paths.opened_report(result.id)
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        path.touch(mode=0o600)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}. Name a file with -o.") from error
    return path


def _open(result: "Result", path: Path) -> None:
    import webbrowser

    Output("html", True, path).write(result)
    click.echo(path)
    if not webbrowser.open(path.absolute().as_uri()):
        click.echo("No browser was found. Open that file in one.", err=True)


@click.command()
@click.argument("run")
def forget(run: str) -> None:
    """Delete RUN from the history, with its material and every reply."""
    from advpanel import Engine

    click.echo(f"Forgot run {Engine().forget(run)}.")
