"""`advpanel review` and `advpanel dismiss`."""

from pathlib import Path
from typing import Any

import click

from advpanel.cli.options import report_options, run_options
from advpanel.cli.output import Output
from advpanel.cli.running import show_plan, sit, standard_input
from advpanel.report import Format


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--base", metavar="REF", help="Review what has changed since branching from REF.")
@click.option("--staged", is_flag=True, help="Review what is staged.")
@click.option("--focus", default="", metavar="TEXT", help="What to pay most attention to.")
@click.option(
    "--fail-on",
    type=click.Choice(["critical", "high", "medium", "low", "never"], case_sensitive=False),
    default="high",
    show_default=True,
    help="The least severity that blocks.",
)
@run_options
@report_options
def review(
    paths: tuple[str, ...],
    dry_run: bool,
    config: Path | None,
    form: Format | None,
    full: bool,
    output: Path | None,
    **chosen: Any,
) -> None:
    """Review the uncommitted work, or the files, folders or plan at PATH.

    Give - to read a patch from standard input. The exit code is 1 if a finding blocks.
    """
    from advpanel import Options, Target

    destination, fail_on = Output(form, full, output), chosen.pop("fail_on")
    target = Target(
        paths=[path for path in paths if path != "-"],
        patch=standard_input() if "-" in paths else None,
        fail_on=None if fail_on == "never" else fail_on,
        **{name: chosen.pop(name) for name in ("base", "staged", "focus")},
    )
    options = Options(**chosen)
    if dry_run:
        show_plan(target, options, config, form)
    else:
        sit(lambda engine, listener: engine.review(target, options, listener), config, destination)


@click.command()
@click.argument("findings", nargs=-1, required=True, metavar="FINDING...")
@click.option("--undo", is_flag=True, help="Let the finding be raised again.")
def dismiss(findings: tuple[str, ...], undo: bool) -> None:
    """Keep FINDING quiet in later reviews, even when its lines move."""
    from advpanel import Engine
    from advpanel.report.plain import inert_line

    engine = Engine()
    for name in findings:
        finding = engine.dismiss(name, undo=undo)
        done = "Restored" if undo else "Dismissed"
        click.echo(inert_line(f"{done} {finding.id}, {finding.file}: {finding.problem}"))
