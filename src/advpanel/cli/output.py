"""Where a report goes, and in what form."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from advpanel.errors import UsageError
from advpanel.report import Format, render
from advpanel.report.plain import inert_line

if TYPE_CHECKING:
    from advpanel.result import Result

_ENDINGS: dict[str, Format] = {
    ".md": "markdown",
    ".json": "json",
    ".html": "html",
    ".sarif": "sarif",
}


@dataclass(frozen=True)
class Output:
    form: Format | None
    full: bool
    path: Path | None

    def __post_init__(self) -> None:
        """A report that cannot be written is found out before a run is paid for."""
        path = self.path
        if path and (
            path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK)
        ):
            raise UsageError(f"Cannot write the report to {path}.")

    @property
    def format(self) -> Format:
        return self.form or _ENDINGS.get(self.path.suffix if self.path else "", "text")

    def write(self, result: "Result") -> None:
        if self.path is None:
            emit(render(result, self.format, full=self.full, width=width(), color=color()))
            return
        text = render(result, self.format, full=self.full)
        try:
            self.path.write_text(text, encoding="utf-8")
        except OSError as error:
            again = f"`advpanel show {result.id}` has the report"
            raise UsageError(f"Cannot write {self.path}: {error.strerror}. {again}.") from error


def emit(text: str) -> None:
    """A reader that leaves early, as `head` does, must not change the exit code."""
    try:
        click.echo(text, nl=False)
    except BrokenPipeError:
        pass
    except OSError as error:
        raise UsageError(f"Cannot write to standard output: {error.strerror}.") from error


def say(line: str) -> None:
    click.echo(inert_line(line), err=True)


def width() -> int:
    return min(shutil.get_terminal_size().columns, 100)


def color() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")
