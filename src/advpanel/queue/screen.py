"""Stands between a worker's runs and its seats.

A run sees no address, command or backend's complaint, so none can return through the queue. Nor
does it see a failure that is the seat's and not the row's: the row goes to another worker.
"""

import asyncio
import os
import re
import shlex
import time
from collections.abc import Callable, Iterable
from pathlib import PurePath
from urllib.parse import urlsplit

from advpanel.errors import NoPanelError
from advpanel.material.secrets import MASK, mask
from advpanel.seats.base import FATAL, Failure, Message, Prompt, Reply, SeatSpec
from advpanel.seats.pool import Pool
from advpanel.seats.roster import Roster

_PROBE = Prompt("Reply in one word.", (Message("user", "Are you ready?"),))
_PROBE_SECONDS = 120
_PROBE_WAITS = (0, 1, 3)
# Anything shorter is no secret, and turns up in ordinary text.
_SHORTEST_SECRET = 8


class Screen(Pool):
    def __init__(
        self, roster: Roster, worker: str, secrets: Iterable[str], say: Callable[[str], None]
    ) -> None:
        super().__init__()
        self.roster = _renamed(roster)
        self.lease_ends = 0.0
        self.has_news = asyncio.Event()
        self.is_broken = asyncio.Event()
        self._say, self._pointer = say, f"The log of worker {worker} has the details."
        self._needed = dict.fromkeys(self.roster.sitting)
        self._probes: dict[SeatSpec, asyncio.Task[Failure | None]] = {}
        self._noted: set[str] = set()
        own = (each for spec in (*roster.sitting, *roster.bench) for each in _secrets_of(spec))
        long = {each for each in (*secrets, *own) if len(each) >= _SHORTEST_SECRET}
        self._secrets = sorted(long, key=len, reverse=True)

    async def complete(self, spec: SeatSpec, prompt: Prompt, timeout: float) -> Reply | Failure:
        # Past its lease, the row may be another worker's, and the call would be paid for twice.
        while time.time() > self.lease_ends:
            await asyncio.sleep(0.1)
        outcome = await super().complete(spec, prompt, timeout)
        is_suspect = isinstance(outcome, Failure) and outcome.cause != "context"
        if is_suspect and spec in self._needed and await self._probe(spec):
            self.is_broken.set()
            await asyncio.Future()  # the worker now hands back every row
        self.has_news.set()
        if isinstance(outcome, Reply):
            return self._screened(spec, outcome)
        self._say(_complaint(spec, outcome))
        status = re.match(r"HTTP \d{3}\b", outcome.detail)
        detail = status[0] if status else outcome.cause.replace("_", " ")
        return outcome.model_copy(update={"detail": detail, "remedy": self._pointer})

    async def trouble(self) -> str | None:
        """Try each seat. Raises NoPanelError for a fault that waiting will not cure."""
        failures = await asyncio.gather(*map(self._probe, self._needed))
        failed = {spec: each for spec, each in zip(self._needed, failures, strict=True) if each}
        for spec, failure in failed.items():
            if failure.cause in FATAL:
                raise NoPanelError(_complaint(spec, failure))
        return " ".join(_complaint(*each) for each in failed.items()) or None

    async def close(self) -> None:
        for probe in self._probes.values():
            probe.cancel()
        await asyncio.gather(*self._probes.values(), return_exceptions=True)
        await super().close()

    async def _probe(self, spec: SeatSpec) -> Failure | None:
        """Calls that fail together share one probe."""
        if spec not in self._probes or self._probes[spec].done():
            self._probes[spec] = asyncio.create_task(self._greet(spec))
        return await asyncio.shield(self._probes[spec])

    async def _greet(self, spec: SeatSpec) -> Failure | None:
        for wait in _PROBE_WAITS:
            await asyncio.sleep(wait)
            outcome = await super().complete(spec, _PROBE, _PROBE_SECONDS)
            if isinstance(outcome, Reply) or not outcome.transient:
                break
        return outcome if isinstance(outcome, Failure) else None

    def _screened(self, spec: SeatSpec, reply: Reply) -> Reply:
        for note in set(reply.notes) - self._noted:
            self._say(f"{spec.name}: {note}")
        self._noted.update(reply.notes)
        notes = (f"Its backend left a note. {self._pointer}",) if reply.notes else ()
        served = reply.served and self._hidden(_without_folder(reply.served))
        text = self._hidden(reply.text)
        return reply.model_copy(update={"text": text, "served": served, "notes": notes})

    def _hidden(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return text


def _renamed(roster: Roster) -> Roster:
    """A seat's name is all of it that reaches a result, so it is cut to a backend and a model."""
    renamed: dict[SeatSpec, SeatSpec] = {}
    names: list[str] = []
    for spec in dict.fromkeys([*roster.sitting, *roster.bench]):
        name = spec.kind + (f":{_without_folder(spec.model)}" if spec.model else "")
        name += f"+{spec.effort}" if spec.effort else ""
        names.append(name)
        number = f" #{names.count(name)}" if names.count(name) > 1 else ""
        renamed[spec] = spec.model_copy(update={"name": name + number})
    return roster.with_each(renamed.__getitem__)


def _without_folder(model: str) -> str:
    return PurePath(model).name if PurePath(model).is_absolute() else model


def _secrets_of(spec: SeatSpec) -> list[str]:
    """What a broken server or program might echo in place of a reply."""
    key = os.environ.get(spec.key_env or "", "").strip()
    url = spec.url or ""
    paths = [word for word in spec.command if PurePath(word).is_absolute()]
    return [key, url, urlsplit(url).netloc, shlex.join(spec.command), *paths]


def _complaint(spec: SeatSpec, failure: Failure) -> str:
    return mask(f"{spec.name} failed: {failure.detail.rstrip('.')}. {failure.remedy}").strip()
