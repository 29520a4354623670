"""`advpanel mcp`."""

import gc
import os
from pathlib import Path
from typing import Any

import click

from advpanel.cli.options import deadline_option, panel_options


@click.command()
@panel_options
@deadline_option
@click.option(
    "--wait",
    type=click.FloatRange(0, 45),
    default=45,
    metavar="SECONDS",
    help="How long a tool call waits before it returns a run id. [default: 45]",
)
@click.option(
    "--path", multiple=True, metavar="FOLDER", help="Also look here for agent CLIs and Git."
)
def mcp(config: Path | None, wait: float, path: tuple[str, ...], **options: Any) -> None:
    """Serve the panel to a coding agent, over MCP on the standard streams.

    The options are the defaults and the limits of every run. `advpanel install` sets this up.
    """
    gc.disable()  # collecting while the SDK builds its types only delays the tool list
    import asyncio

    from advpanel.mcp.server import serve
    from advpanel.mcp.settings import Settings
    from advpanel.options import Options

    gc.freeze()
    gc.enable()
    _complete_environment(path)
    folder = Path.cwd().resolve()
    asyncio.run(
        serve(Settings(options=Options(**options), config=config, folder=folder, wait=wait))
    )


def _complete_environment(folders: tuple[str, ...]) -> None:
    # Gemini CLI can forward an unset variable only as an empty one.
    for name in [name for name, value in os.environ.items() if not value]:
        del os.environ[name]
    os.environ["PATH"] = os.pathsep.join(dict.fromkeys([*os.get_exec_path(), *folders]))
