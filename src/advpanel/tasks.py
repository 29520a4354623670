"""Running coroutines side by side."""

import asyncio
from collections.abc import Coroutine, Sequence
from typing import Any, TypeVar

Done = TypeVar("Done")


async def together(jobs: Sequence[Coroutine[Any, Any, Done]]) -> list[Done]:
    """Run jobs at once. If one fails, the rest are ended before its error goes on."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(job) for job in jobs]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [task.result() for task in tasks]


def cancel_once(task: asyncio.Task[Any]) -> None:
    """A second cancellation would cut short the ending of children and the storing of the run."""
    if not task.cancelling():
        task.cancel()
