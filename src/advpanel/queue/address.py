"""From what a user typed after --queue to an open database."""

import asyncio
import os
from importlib.metadata import version
from importlib.util import find_spec
from typing import TYPE_CHECKING

from advpanel.errors import AdvpanelError, UsageError

if TYPE_CHECKING:
    from advpanel.queue.database import Database

# Only a worker of the same version takes a row, so neither side need read another's messages.
VERSION = version("advpanel")


class OutageError(AdvpanelError):
    """The database cannot be reached just now. It is worth trying again."""


def row_of(run: str) -> str:
    """A run's id in the queue."""
    return f"{VERSION}/{run}"


def run_of(row: str) -> str:
    return row.partition("/")[2]


def variable_in(address: str) -> str | None:
    return address.removeprefix("env:") if address.startswith("env:") else None


async def connect(address: str) -> "Database":
    """`env:NAME` takes the URL from a variable, which keeps its password out of `ps`."""
    if find_spec("dbos") is None:
        raise UsageError("A queue needs an extra. In advpanel's folder: pip install '.[queue]'")
    variable = variable_in(address)
    url = address if variable is None else os.environ.get(variable, "")
    if variable is not None and not url:
        raise UsageError("The variable that --queue names is not set.")

    from advpanel.queue.database import Database

    database = Database(url.strip())
    try:
        await asyncio.to_thread(database.prepare)
    except AdvpanelError as error:
        database.close()
        raise UsageError(str(error)) from None
    return database
