"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

from advpanel.report import Format

Command = TypeVar("Command", bound=Callable[..., Any])


def _together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def pairs(_: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    if bad := [text for text in texts if "=" not in text]:
        raise click.BadParameter(f"{bad[0]!r} is not {option.metavar}.")
    return dict(text.split("=", 1) for text in texts)


def _limits(_: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, int]:
    """A figure with no name is kept under the empty one."""
    parts = [text.rpartition("=") for text in texts]
    try:
        return {name: int(figure) for name, _, figure in parts}
    except ValueError:
        raise click.BadParameter(f"write {option.metavar}, where N is a whole number.") from None


study_options = _together(
    click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Take the first N rows."),
    click.option(
        "--name", default="default", help="The study to continue. A new name starts afresh."
    ),
    click.option(
        "--concurrency",
        multiple=True,
        metavar="[SEAT=]N",
        callback=_limits,
        help="Calls at once to each provider, or to this seat or backend. Repeat for more.",
    ),
    click.option(
        "--rate",
        multiple=True,
        metavar="[SEAT=]N",
        callback=_limits,
        help="Calls a minute to each provider, or to this seat or backend. Repeat for more.",
    ),
    click.option(
        "--jobs",
        type=click.IntRange(min=1),
        metavar="N",
        help="Rows at once. The default is enough to keep the providers busy.",
    ),
)

panel_options = _together(
    click.option(
        "-m",
        "--model",
        "seats",
        multiple=True,
        metavar="SEAT",
        help="Seat this model, such as claude, openai:MODEL or local. Repeat for each seat.",
    ),
    click.option(
        "--critic", "critics", multiple=True, metavar="SEAT", help="Add a seat that only attacks."
    ),
    click.option("--facilitator", metavar="SEAT", help="The model that rules on disputes."),
    click.option("--quick", is_flag=True, help="Merge the critique and the final round."),
    click.option("--thorough", is_flag=True, help="Seat 3 or 4 models."),
    click.option("--lang", metavar="LANGUAGE", help="The language for the seats to write in."),
    click.option("--checks/--no-checks", default=True, help="Run the seats' checks, or do not."),
    click.option(
        "--timeout", default=600.0, metavar="SECONDS", help="Limit on one call. [default: 600]"
    ),
    click.option("--max-cost", default=5.0, metavar="USD", help="Limit on spending. [default: 5]"),
    click.option(
        "--require-tier", type=int, metavar="N", help="Fail below this tier; 1 is two families."
    ),
    click.option("--config", type=click.Path(path_type=Path), help="Read settings from this file."),
)

deadline_option = click.option(
    "--deadline", type=float, metavar="SECONDS", help="Limit on the whole run."
)

run_options = _together(
    click.option(
        "-f",
        "--file",
        "files",
        multiple=True,
        metavar="FILE",
        help="Attach a file, a folder or a URL. Repeat for more.",
    ),
    click.option(
        "--context", default="", metavar="TEXT", help="Background, with no opinion in it."
    ),
    panel_options,
    deadline_option,
    click.option("--dry-run", is_flag=True, help="Show the seats, calls and cost; call nothing."),
)

report_options = _together(
    click.option(
        "--format",
        "form",
        type=click.Choice(get_args(Format)),
        help="The default is text, or what the ending of --output says.",
    ),
    click.option("--full", is_flag=True, help="Put every claim, attack and check in the text."),
    click.option(
        "-o", "--output", type=click.Path(path_type=Path), help="Write the report to this file."
    ),
)
