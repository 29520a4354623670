"""`advpanel export`."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from advpanel.cli.output import emit

if TYPE_CHECKING:
    from advpanel.training.dataset import Exported
    from advpanel.training.rows import Kind


@click.command()
@click.argument("runs", nargs=-1)
@click.option(
    "--kind",
    type=click.Choice(["preferences", "critiques", "rewards"]),
    default="preferences",
    show_default=True,
    help="Pairs of answers, attacks that a check bore out, or answers with a reward.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="Where train.jsonl and validation.jsonl go. The default is named after the kind.",
)
@click.option(
    "--since",
    type=click.DateTime(["%Y-%m-%d", "%Y-%m-%dT%H:%M"]),
    metavar="DATE",
    help="Only runs from this local date or time on, as 2026-01-31 or 2026-01-31T14:00.",
)
@click.option(
    "--level",
    type=click.Choice(["high", "medium"]),
    default="high",
    show_default=True,
    help="The least confidence of a verdict.",
)
@click.option(
    "--validation",
    type=float,
    default=0.1,
    show_default=True,
    metavar="SHARE",
    help="The share of questions to hold out.",
)
@click.option("--no-reasoning", is_flag=True, help="Write short answers alone.")
@click.option(
    "--max-chars",
    type=click.IntRange(1),
    default=32_000,
    show_default=True,
    metavar="N",
    help="Leave out longer rows.",
)
@click.option("--force", is_flag=True, help="Replace an earlier export.")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
def export(
    kind: "Kind",
    output: Path | None,
    since: datetime | None,
    no_reasoning: bool,
    form: Literal["text", "json"],
    **options: Any,
) -> None:
    """Write training data for TRL from the RUNS named, or from the whole history."""
    from advpanel.report.plain import inert_json, inert_line
    from advpanel.training import dataset

    done = dataset.export(output or kind, kind, since=since, reasoning=not no_reasoning, **options)
    if form == "json":
        emit(inert_json(done.model_dump()))
    else:
        emit("".join(f"{inert_line(line)}\n" for line in _summary(done)))
    raise SystemExit(0 if done.rows else 3)


def _summary(done: "Exported") -> list[str]:
    if not done.runs:
        return ["Nothing was written, since there are no runs to read."]
    used = done.runs - sum(done.left_out.values())
    lines = [f"Runs that gave {done.kind}: {used:,} of {done.runs:,}."]
    for split in ("train", "validation") if done.rows else ():
        if path := done.files.get(split):
            rows, questions = done.rows[split], done.questions[split]
            lines.append(f"{path}: {_many(rows, 'row')} on {_many(questions, 'question')}.")
        else:
            lines.append(f"No question fell to {split}, so there is no {split}.jsonl.")
    if done.duplicates:
        lines.append(f"Dropped {_many(done.duplicates, 'duplicate row')}.")
    lines += [f"Left out {_many(count, 'run')}: {why}." for why, count in done.left_out.items()]
    if not done.rows:
        return [*lines, "Nothing was written."]
    return [*lines, "A provider's terms may limit training on its models' output."]


def _many(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
