"""What `ask`, `review` and `resume` have in common."""

import signal
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, NoReturn

import click

from advpanel.cli.output import Output
from advpanel.errors import UsageError
from advpanel.report import Format, preload

if TYPE_CHECKING:
    from advpanel import Engine, Event, Options, Result, Target
    from advpanel.events import Listener


def sit(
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
                        interrupt_once()
                        # Once the first requests are out, there is time to spare.
                        asyncio.get_running_loop().call_later(0.6, preload, output.format)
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


def interrupt_once() -> None:
    """A second Ctrl-C would break into the ending of children and the storing of the run."""
    cancel = signal.getsignal(signal.SIGINT)

    def first(number: int, frame: FrameType | None) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        if callable(cancel):
            cancel(number, frame)

    signal.signal(signal.SIGINT, first)


def show_plan(
    matter: "str | Target", options: "Options", config: Path | None, form: Format | None
) -> None:
    import asyncio

    from advpanel import Engine
    from advpanel.plan import describe, plan
    from advpanel.report.plain import inert_json

    request = asyncio.run(Engine(config).prepare(matter, options))
    parts = request.review.parts if request.review else ()
    sizes = [request.brief.characters + sum(map(len, part.views.values())) for part in parts]
    planned = plan(request.roster, options, *(sizes or [request.brief.characters]))
    click.echo(inert_json(planned.model_dump()).rstrip() if form == "json" else describe(planned))


def standard_input() -> str:
    from advpanel.material.files import MOST_BYTES
    from advpanel.material.text import decode

    data = sys.stdin.buffer.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise UsageError(f"Standard input is larger than the limit of {MOST_BYTES // 2**20} MB.")
    return decode(data, "Standard input")
