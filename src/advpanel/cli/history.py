"""`advpanel runs` and `advpanel show`."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from advpanel.cli.options import report_options
from advpanel.cli.output import Form, Output, color, width

if TYPE_CHECKING:
    from advpanel import Result


@click.command()
@click.option("--limit", type=click.IntRange(1, 10**9), default=20, metavar="N", help="How many.")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
def runs(limit: int, form: Literal["text", "json"]) -> None:
    """List the latest runs."""
    from advpanel import Engine
    from advpanel.report import render_runs

    click.echo(render_runs(Engine().runs(limit), form, width=width(), color=color()), nl=False)


@click.command()
@click.argument("run")
@report_options
def show(run: str, form: Form | None, full: bool, output: Path | None) -> None:
    """Print the report of RUN, which may be `last`. The exit code is that of the run."""
    import asyncio

    from advpanel import Engine

    async def load() -> "Result":
        async with Engine() as engine:
            return await engine.show(run)

    destination, result = Output(form, full, output), asyncio.run(load())
    destination.write(result)
    raise SystemExit(result.exit_code)
