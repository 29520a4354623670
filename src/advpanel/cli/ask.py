"""`advpanel ask` and `advpanel resume`."""

import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from advpanel.cli.options import deadline_option, panel_options, report_options
from advpanel.cli.output import Form, Output
from advpanel.errors import UsageError

if TYPE_CHECKING:
    from advpanel import Engine, Event, Options, Result
    from advpanel.events import Listener


@click.command()
@click.argument("question")
@click.option("-f", "--file", "files", multiple=True, metavar="FILE", help="Attach a text file.")
@click.option("--context", default="", metavar="TEXT", help="Background, with no opinion in it.")
@click.option("--challenge", metavar="TEXT", help="An outside answer for the panel to attack.")
@panel_options
@deadline_option
@click.option("--dry-run", is_flag=True, help="Show the seats, calls and cost, and call nothing.")
@report_options
def ask(
    question: str,
    dry_run: bool,
    config: Path | None,
    form: Form | None,
    full: bool,
    output: Path | None,
    **chosen: Any,
) -> None:
    """Put QUESTION to the panel. Give - to read it from standard input."""
    from advpanel import Options

    options, destination = Options(**chosen), Output(form, full, output)
    if question == "-":
        question = _standard_input()
    if dry_run:
        _show_plan(question, options, config, form)
    else:
        _sit(lambda engine, listener: engine.ask(question, options, listener), config, destination)


@click.command()
@click.argument("run")
@click.option("--timeout", type=float, metavar="SECONDS", help="A new limit on one call.")
@click.option("--max-cost", type=float, metavar="USD", help="A new limit on the run's spending.")
@deadline_option
@report_options
def resume(
    run: str, form: Form | None, full: bool, output: Path | None, **limits: float | None
) -> None:
    """Carry RUN on from where it stopped, repeating no finished call. RUN may be `last`."""
    destination = Output(form, full, output)
    _sit(lambda engine, listener: engine.resume(run, listener, **limits), None, destination)


def _sit(
    job: "Callable[[Engine, Listener], Awaitable[Result]]", config: Path | None, output: Output
) -> NoReturn:
    import asyncio

    from advpanel import Engine
    from advpanel.cli.progress import Progress
    from advpanel.events import Seated

    async def run() -> "tuple[Result, int]":
        begun: list[str] = []
        async with Engine(config) as engine:
            with Progress() as progress:

                def listen(event: "Event") -> None:
                    if isinstance(event, Seated):
                        begun.append(event.run)
                    progress(event)

                try:
                    result = await job(engine, listen)
                except asyncio.CancelledError:
                    if not begun:
                        raise
                    return await engine.show(begun[0]), 130
                return result, result.exit_code

    result, code = asyncio.run(run())
    output.write(result)
    raise SystemExit(code)


def _show_plan(question: str, options: "Options", config: Path | None, form: Form | None) -> None:
    import asyncio

    from advpanel.config import load_config
    from advpanel.plan import describe, plan
    from advpanel.protocol.request import prepare
    from advpanel.report.plain import inert_json

    request = asyncio.run(prepare(question, options, load_config(config)))
    planned = plan(request.roster, options, request.brief.characters)
    click.echo(inert_json(planned.model_dump()).rstrip() if form == "json" else describe(planned))


def _standard_input() -> str:
    from advpanel.material.files import MOST_BYTES
    from advpanel.material.text import decode

    data = sys.stdin.buffer.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise UsageError(f"Standard input is larger than the limit of {MOST_BYTES // 2**20} MB.")
    return decode(data, "Standard input")
