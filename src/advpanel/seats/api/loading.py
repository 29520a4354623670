"""Importing heavy libraries on a thread, while the event loop does other work."""

import asyncio
import gc
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import TypeVar

from advpanel.seats.base import SeatSpec

T = TypeVar("T")

_VENDORS = ("anthropic", "openai", "google", "openrouter")
# Bad input is refused sooner than this, and then has no import to wait for.
_HEAD_START_SECONDS = 0.05

# Two threads that import one package can each see it half loaded.
_importing = threading.Lock()


async def load(build: Callable[[], T]) -> T:
    return await asyncio.to_thread(_alone, build)


@contextmanager
def importing_for(seats: Iterable[SeatSpec]) -> Iterator[None]:
    """If the block takes a while, import these seats' SDKs alongside it."""

    def import_all() -> None:
        for kind in {seat.kind for seat in seats}.intersection(_VENDORS):
            with suppress(ImportError):  # the seat's first call reports it
                import_module(f"pydantic_ai.models.{kind}")

    loop = asyncio.get_running_loop()
    timer = loop.call_later(_HEAD_START_SECONDS, loop.run_in_executor, None, _alone, import_all)
    try:
        yield
    finally:
        timer.cancel()


def _alone(build: Callable[[], T]) -> T:
    with _importing:
        # An SDK's import makes objects but no garbage, and looking for it doubles the wait.
        collecting, loaded = gc.isenabled(), len(sys.modules)
        gc.disable()
        try:
            return build()
        finally:
            if len(sys.modules) > loaded and not gc.get_freeze_count():
                # Together these make every object old, so the next collection skips them.
                gc.freeze()
                gc.unfreeze()
            if collecting:
                gc.enable()
