"""The embedded model. It lives in a process of its own, which a deadline can end."""

import asyncio
import json
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from advpanel.events import Downloading, Listener, Notice
from advpanel.seats.base import Failure, Prompt, Reply, SeatSpec, Usage

# What the model can read in reasonable time on a CPU, with its cache inside 8 GB.
MOST_BRIEF_BYTES = 10_000
# On a CPU the engine never empties its prompt cache, so past this size it is started afresh.
_MOST_MEMORY = 6.5 * 2**30


class LocalBackend:
    def __init__(self, spec: SeatSpec, listener: Listener) -> None:
        self._model, self._listener = spec.model or "", listener
        self._worker: asyncio.subprocess.Process | None = None
        self._failure: Failure | None = None

    async def load(self) -> Failure | None:
        """Download and load the model, which no call's time limit should have to cover."""
        if self._worker and _memory_of(self._worker.pid) > _MOST_MEMORY:
            await self.close()
        if self._worker or self._failure:
            return self._failure
        if find_spec("mistralrs") is None:
            detail = "the embedded engine has no build for this platform"
            return Failure(cause="launch", detail=detail, remedy="Name another seat with -m.")
        self._worker = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", str(Path(__file__).with_name("local_worker.py")), self._model),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            start_new_session=True,
        )
        while "ready" not in (message := await self._receive()):
            if "error" in message:
                await self.close()
                remedy = "Check the model's name, the network and the free disk and memory."
                self._failure = Failure(cause="launch", detail=message["error"], remedy=remedy)
                break
            if "total" in message:
                self._listener(Downloading(self._model, message["done"], message["total"]))
            else:
                self._listener(Notice(f"Loading {self._model}."))
        return self._failure

    async def complete(self, prompt: Prompt) -> Reply | Failure:
        if failure := await self.load():
            return failure
        assert self._worker and self._worker.stdin
        turns = [("system", prompt.system), *((m.role, m.text) for m in prompt.messages)]
        request = {
            # Text that spells a chat template's own marker must not end a turn.
            "messages": [{"role": r, "content": text.replace("<|", "< |")} for r, text in turns],
            "max_tokens": prompt.max_tokens or 1000,
            "temperature": prompt.temperature,
            "grammar": prompt.pattern,
            "grammar_type": "regex" if prompt.pattern else None,
        }
        self._worker.stdin.write(json.dumps(request).encode() + b"\n")
        message = await self._receive()
        if "error" in message:
            return Failure(cause="unusable", detail=message["error"])
        return Reply(
            text=message["text"],
            finish="length" if message["finish"] == "length" else "stop",
            served=self._model,
            usage=Usage(calls=1, input_tokens=message["read"], output_tokens=message["written"]),
        )

    async def close(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            if worker.returncode is None:
                worker.kill()
            await worker.communicate()

    async def _receive(self) -> dict[str, Any]:
        assert self._worker and self._worker.stdout
        try:
            line = await self._worker.stdout.readline()
        except asyncio.CancelledError:
            await self.close()
            raise
        if not line:
            await self.close()
            return {"error": "the embedded engine ended, probably for lack of memory"}
        message: dict[str, Any] = json.loads(line)
        return message


def _memory_of(pid: int) -> int:
    import psutil

    try:
        return psutil.Process(pid).memory_info().rss
    except psutil.Error:
        return 0
