"""The `advpanel` command. Each subcommand imports the engine only once it runs."""

import gc
import io
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

import click

from advpanel.cli.ask import ask, resume
from advpanel.cli.batch import batch
from advpanel.cli.doctor import doctor
from advpanel.cli.evaluate import evaluate
from advpanel.cli.export import export
from advpanel.cli.history import forget, runs, show
from advpanel.cli.install import install
from advpanel.cli.mcp import mcp
from advpanel.cli.review import dismiss, review
from advpanel.cli.serve import serve
from advpanel.cli.worker import worker
from advpanel.errors import AdvpanelError, UsageError


@click.group(
    commands=[
        ask,
        batch,
        export,
        forget,
        review,
        dismiss,
        doctor,
        evaluate,
        install,
        mcp,
        resume,
        runs,
        serve,
        show,
        worker,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="advpanel")
def cli() -> None:
    """Models answer blind and attack each other. The engine checks. Code computes the verdict."""


def main() -> None:
    # At the default of 700, a fifth of the launch goes on looking for garbage among imports.
    gc.set_threshold(100_000)
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # the caller closed it
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    # Being told to end takes the same way out as Ctrl-C: children are ended and the run is kept.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, _interrupt)
    # Under nohup a hang-up is ignored, and stays so.
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, _interrupt)
    # A locale that knows only ASCII leaves other bytes of an argument undecoded.
    arguments = [word.encode(errors="surrogateescape") for word in sys.argv[1:]]
    try:
        cli(
            [word.decode(errors="surrogateescape") for word in arguments],
            prog_name="advpanel",
            standalone_mode=False,
        )
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.ClickException as error:
        _fail(error.format_message(), 2)
    except AdvpanelError as error:
        _fail(str(error), 2 if isinstance(error, UsageError) else 3)
    except click.Abort:
        _fail("Interrupted.", 130)
    finally:
        _drop_unwritable_output()
        gc.freeze()  # or Python walks every object once more as it ends


def _drop_unwritable_output() -> None:
    """Python would try it once more as it ends, and exit with a code of its own."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _interrupt(*_: object) -> None:
    signal.raise_signal(signal.SIGINT)


def _fail(message: str, code: int) -> NoReturn:
    from advpanel.report.plain import inert_line

    click.echo(f"advpanel: {inert_line(message)}", err=True)
    raise SystemExit(code)
