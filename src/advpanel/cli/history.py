"""`advpanel runs`, `show` and `forget`."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from advpanel.cli.options import report_options
from advpanel.cli.output import Output, color, width
from advpanel.report import Format

if TYPE_CHECKING:
    from advpanel import Result


@click.command()
@click.argument("words", nargs=-1)
@click.option("--limit", type=click.IntRange(1, 10**9), default=20, metavar="N", help="How many.")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
def runs(words: tuple[str, ...], limit: int, form: Literal["text", "json"]) -> None:
    """List the latest runs, or those that mention all the WORDS."""
    from advpanel import Engine
    from advpanel.report import render_runs

    found = Engine().runs(limit, " ".join(words))
    click.echo(render_runs(found, form, width=width(), color=color()), nl=False)


@click.command()
@click.argument("run")
@report_options
def show(run: str, form: Format | None, full: bool, output: Path | None) -> None:
    """Print the report of RUN, which may be `last`. The exit code is that of the run."""
    import asyncio

    from advpanel import Engine

    async def load() -> "Result":
        async with Engine() as engine:
            return await engine.show(run)

    destination, result = Output(form, full, output), asyncio.run(load())
    destination.write(result)
    raise SystemExit(result.exit_code)


@click.command()
@click.argument("run")
def forget(run: str) -> None:
    """Delete RUN from the history, with its material and every reply."""
    from advpanel import Engine

    click.echo(f"Forgot run {Engine().forget(run)}.")
