"""`advpanel ask` and `advpanel resume`."""

from pathlib import Path
from typing import Any

import click

from advpanel.cli.options import deadline_option, report_options, run_options
from advpanel.cli.output import Output
from advpanel.cli.running import show_plan, sit, standard_input
from advpanel.report import Format


@click.command()
@click.argument("question")
@click.option("--challenge", metavar="TEXT", help="An outside answer for the panel to attack.")
@click.option("--auto", is_flag=True, help="Give a low-stakes question one unreviewed answer.")
@click.option("--follow", metavar="RUN", help="Follow up an earlier run, which may be `last`.")
@run_options
@report_options
def ask(
    question: str,
    dry_run: bool,
    config: Path | None,
    form: Format | None,
    full: bool,
    output: Path | None,
    **chosen: Any,
) -> None:
    """Put QUESTION to the panel. Give - to read it from standard input."""
    from advpanel import Options

    options, destination = Options(**chosen), Output(form, full, output)
    if question == "-":
        question = standard_input()
    if dry_run:
        show_plan(question, options, config, form)
    else:
        sit(lambda engine, listener: engine.ask(question, options, listener), config, destination)


@click.command()
@click.argument("run")
@click.option("--timeout", type=float, metavar="SECONDS", help="A new limit on one call.")
@click.option("--max-cost", type=float, metavar="USD", help="A new limit on the run's spending.")
@deadline_option
@report_options
def resume(
    run: str, form: Format | None, full: bool, output: Path | None, **limits: float | None
) -> None:
    """Carry RUN on from where it stopped, repeating no finished call. RUN may be `last`."""
    destination = Output(form, full, output)
    sit(lambda engine, listener: engine.resume(run, listener, **limits), None, destination)
