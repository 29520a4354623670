"""`advpanel serve`."""

from pathlib import Path
from typing import Any

import click

from advpanel.cli.options import deadline_option, panel_options


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="The default is any."
)
@panel_options
@deadline_option
def serve(port: int, config: Path | None, **options: Any) -> None:
    """Serve a page for asking the panel and reading its reports, to this machine only.

    Open the address that it prints. The options are the defaults and the limits of every run.
    """
    import asyncio

    from advpanel.options import Options
    from advpanel.web import server

    def announce(address: str) -> None:
        click.echo("Open this address, and keep it to yourself. Ctrl-C stops.", err=True)
        click.echo(address)

    asyncio.run(server.serve(Options(**options), config, port, announce))
