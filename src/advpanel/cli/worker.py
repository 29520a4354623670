"""`advpanel worker`."""

from pathlib import Path
from typing import Any

import click

from advpanel.cli.options import panel_options
from advpanel.cli.output import say

_GRACE_SECONDS = 2


@click.command()
@click.option(
    "--queue",
    required=True,
    metavar="POSTGRES_URL",
    help="The database, or env:NAME for a variable that holds its URL.",
)
@click.option(
    "--jobs",
    type=click.IntRange(min=1),
    default=8,
    metavar="N",
    help="Rows at once. [default: 8]",
)
@click.option(
    "--lease",
    type=click.IntRange(3, 86400),
    default=30,
    metavar="SECONDS",
    help="Other workers take over after it is silent this long. [default: 30]",
)
@panel_options
def worker(queue: str, jobs: int, lease: int, config: Path | None, **options: Any) -> None:
    """Run the rows that `advpanel batch --queue` submits, on this machine's seats and keys.

    --max-cost and --timeout are ceilings for each row, whatever the row asks for.
    """
    import asyncio
    import os
    import threading

    from advpanel.cli.running import interrupt_once
    from advpanel.options import Options
    from advpanel.queue.worker import Settings, work

    async def run() -> None:
        interrupt_once()
        await work(queue, Settings(Options(**options), config, jobs, lease, say))

    code = 3
    try:
        asyncio.run(run())
    except KeyboardInterrupt:
        code = 0
        say("Stopped. Any rows that it held go to other workers.")
    finally:
        # A thread of DBOS retries for ever while the database is down, and Python waits for it.
        last_resort = threading.Timer(_GRACE_SECONDS, os._exit, [code])
        last_resort.daemon = True
        last_resort.start()
