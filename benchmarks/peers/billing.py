"""What a provider would bill for a log of requests, given its cache of prefixes."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass

from loopback import Request

BYTES_A_TOKEN = 4
SHORTEST_CACHED = 1024 * BYTES_A_TOKEN
CACHED_PRICE = 0.1


@dataclass(frozen=True)
class Logged:
    request: Request
    answered: float
    reply: str

    @property
    def arrived(self) -> float:
        return self.request.time

    @property
    def cache(self) -> str:
        """Requests share a cache only with the same model, tools and schema."""
        body = self.request.body
        return json.dumps([self.request.model, body.get("tools"), body.get("response_format")])

    @property
    def prompt(self) -> bytes:
        return self.request.text.encode()


@dataclass(frozen=True)
class Bill:
    sent: int
    cached: int

    @property
    def billed(self) -> float:
        return self.sent - (1 - CACHED_PRICE) * self.cached


def bill(log: Sequence[Logged]) -> Bill:
    return Bill(sum(len(each.prompt) for each in log), sum(_cached(each, log) for each in log))


def _cached(request: Logged, log: Sequence[Logged]) -> int:
    shared = (
        len(os.path.commonprefix([earlier.prompt, request.prompt]))  # noqa: RUF071 (not paths)
        for earlier in log
        if earlier.cache == request.cache and earlier.answered <= request.arrived
    )
    return max((size for size in shared if size >= SHORTEST_CACHED), default=0)
