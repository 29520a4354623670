"""Loading, while a model is at work, what its reply and the later rounds will need."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from advpanel.material import secrets
from advpanel.protocol import prompts
from advpanel.record import Record

# By then the other seats' requests have left.
_QUICK_AFTER_SECONDS = 0.4
# The scanner's first load takes seconds, which a run on very fast models would wait for at exit.
_SLOW_AFTER_SECONDS = 2


@contextmanager
def warming() -> Iterator[None]:
    loop = asyncio.get_running_loop()
    timers = [
        loop.call_later(_QUICK_AFTER_SECONDS, _compile),
        loop.call_later(_SLOW_AFTER_SECONDS, _load_scanner),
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
