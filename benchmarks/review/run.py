"""Review 20 changes with a seeded bug and 20 clean ones. The cases are model-labelled.

    python benchmarks/review/run.py -m local -m local --home /tmp/review-benchmark
    python benchmarks/review/run.py --verify

In a case's `change`, `=== PATH` opens a file, and the first column of each line is a mark:

    kept   added   removed
    space  +       -         sound
    *      !       ~         where the bug is

A case's `test` is never shown to a seat. `--verify` runs it before and after the change.
"""

import asyncio
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

import click

from advpanel import AdvpanelError, Engine, Options, Result, Target
from advpanel.events import Event, Seated
from advpanel.evidence.quotes import is_quoted
from advpanel.result import Finding

# Whether a hidden test passes before the change, and after it.
LABELS = {"seeded": (True, False), "preserving": (True, True), "intended": (False, True)}
BEFORE, AFTER, SEEDED = " *-~", " *+!", "*!~"


@dataclass(frozen=True)
class Case:
    name: str
    label: str
    change: str
    test: str

    def files(self, marks: str) -> dict[str, str]:
        _, *pieces = re.split(r"^=== (.+)\n", self.change, flags=re.MULTILINE)
        return {
            path: "".join(f"{row[1:]}\n" for row in rows.splitlines() if (row or " ")[0] in marks)
            for path, rows in zip(pieces[::2], pieces[1::2], strict=True)
        }

    def write(self, folder: Path, marks: str) -> None:
        for path, text in self.files(marks).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)

    def is_hit(self, finding: Finding) -> bool:
        lines = self.files(SEEDED).get(finding.file, "").strip().splitlines()
        return any(is_quoted(at, finding.quote) or is_quoted(finding.quote, at) for at in lines)


def read_cases() -> list[Case]:
    return [
        Case(name, label, **case)
        for label in LABELS
        for name, case in tomllib.loads(
            (Path(__file__).parent / f"{label}.toml").read_text()
        ).items()
    ]


def passes(case: Case, marks: str) -> bool:
    program = ["node", "-e"] if case.name.startswith("js-") else [sys.executable, "-c"]
    with tempfile.TemporaryDirectory() as folder:
        case.write(Path(folder), marks)
        done = subprocess.run([*program, case.test], cwd=folder, capture_output=True)
    return done.returncode == 0


def make_repository(case: Case, folder: Path) -> None:
    case.write(folder, BEFORE)
    git = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid"]
    for command in ("init -q", "add -A", "commit -q --allow-empty --no-gpg-sign -m Base"):
        subprocess.run([*git, *command.split()], cwd=folder, check=True)
    case.write(folder, AFTER)


async def review(engine: Engine, case: Case, options: Options, home: Path) -> Result:
    """A finished run is read back, and a stopped one is carried on."""
    note = home / f"{case.name}.run"
    if note.exists():
        return await engine.resume(note.read_text())

    def listen(event: Event) -> None:
        if isinstance(event, Seated):
            note.write_text(event.run)

    # The folder's name can reach a seat in a traceback, so it says nothing of the case.
    folder = Path(tempfile.mkdtemp(prefix="project-", dir=home))
    make_repository(case, folder)
    return await engine.review(Target(folder=folder), options, listen)


def score(case: Case, result: Result) -> dict[str, bool]:
    standing = [f for f in result.findings if f.state != "refuted" and f.line is not None]
    if case.label == "seeded":
        hits = list(filter(case.is_hit, standing))
        return {
            "bugs found": bool(hits),
            "bugs blocking": any(f.blocking for f in hits),
            "bugs confirmed": any(f.state == "confirmed" for f in hits),
        }
    return {
        "false alarms, standing": bool(standing),
        "false alarms, blocking": any(f.blocking for f in standing),
        "false confirmations": any(f.state == "confirmed" for f in standing),
    }


async def measure(cases: list[Case], options: Options, home: Path) -> None:
    tally: dict[str, list[bool]] = {}
    async with Engine() as engine:
        for case in cases:
            result = await review(engine, case, options, home)
            marks = score(case, result)
            marks["reviews not finished"] = result.status not in ("complete", "degraded")
            for name, mark in marks.items():
                tally.setdefault(name, []).append(mark)
            said = "; ".join(name for name, mark in marks.items() if mark)
            click.echo(f"{case.name:20}{case.label:12}{result.id} {result.seconds:5.0f} s  {said}")
    click.echo("\nChanges (model-labelled)")
    for name, counted in sorted(tally.items()):
        click.echo(f"{name:24}{sum(counted):3} of {len(counted)}")


@click.command(help="Measure `advpanel review` on small model-labelled changes.")
@click.option("-m", "seats", multiple=True, metavar="SEAT", help="A seat. Repeat it.")
@click.option("--quick", is_flag=True, help="Review with --quick.")
@click.option("--only", multiple=True, metavar="NAME", help="A case or a label. Repeat it.")
@click.option("--home", type=Path, help="A scratch ADVPANEL_HOME. Give it again to resume.")
@click.option("--verify", is_flag=True, help="Prove each label with its hidden test.")
def main(
    seats: tuple[str, ...], quick: bool, only: tuple[str, ...], home: Path | None, verify: bool
) -> None:
    cases = [case for case in read_cases() if not only or {case.name, case.label} & set(only)]
    if unknown := set(only) - {case.name for case in cases} - set(LABELS):
        raise click.UsageError(f"There is no case {min(unknown)!r}.")
    if verify:
        wrong = [c.name for c in cases if (passes(c, BEFORE), passes(c, AFTER)) != LABELS[c.label]]
        click.echo(f"{len(cases) - len(wrong)} of {len(cases)} labels hold. {' '.join(wrong)}")
        raise SystemExit(bool(wrong))
    if not (seats and home):
        raise click.UsageError("Give the seats with -m, and a scratch folder with --home.")
    home.mkdir(parents=True, exist_ok=True)
    panel, note = repr((seats, quick)), home / "panel"
    if note.exists() and note.read_text() != panel:
        raise click.UsageError(f"{home} holds the runs of another panel.")
    note.write_text(panel)
    os.environ["ADVPANEL_HOME"] = str(home.resolve())
    try:
        asyncio.run(measure(cases, Options(seats=seats, quick=quick), home.resolve()))
    except AdvpanelError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
