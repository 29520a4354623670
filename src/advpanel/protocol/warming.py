"""Loading, while a model is at work, what its reply and the later rounds will need."""

import asyncio
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from advpanel.material import secrets
from advpanel.protocol import prompts
from advpanel.record import Record

# By then the other seats' requests have left.
_QUICK_AFTER_SECONDS = 0.4
# On a new machine the scanner takes this long to load, and the process cannot end before it has.
# So it loads only in round 1, where a model this slow has another round to go.
_SLOW_AFTER_SECONDS = 2.5
_IDLE_CPU_SECONDS = 0.5


@contextmanager
def warming(*, first_round: bool) -> Iterator[None]:
    loop, began = asyncio.get_running_loop(), time.process_time()

    def load_if_idle() -> None:
        # Otherwise the wait was for an import, and the model may be quick.
        if first_round and time.process_time() - began < _IDLE_CPU_SECONDS:
            _load_scanner()

    timers = [
        loop.call_later(_QUICK_AFTER_SECONDS, _compile),
        loop.call_later(_SLOW_AFTER_SECONDS, load_if_idle),
    ]
    try:
        yield
    finally:
        for timer in timers:
            timer.cancel()


@cache
def _compile() -> None:
    prompts.compile_all()
    shapes = Record.__subclasses__()
    for shape in shapes:
        shapes += shape.__subclasses__()
        shape.model_rebuild(raise_errors=False)


@cache
def _load_scanner() -> None:
    threading.Thread(target=secrets.scanner).start()
