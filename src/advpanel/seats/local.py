"""The embedded model. It lives in a process of its own, which a deadline can end."""

import asyncio
import json
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from advpanel.events import Downloading, Listener, Notice
from advpanel.seats.base import Failure, Prompt, Reply, SeatSpec, Usage

# What the model can read in reasonable time on a CPU, with its cache inside 8 GB.
MOST_BRIEF_BYTES = 10_000
_LEAST_MEMORY_LIMIT = 6.5 * 2**30
_CONTAINER_MEMORY = Path("/sys/fs/cgroup/memory.max")


class LocalBackend:
    def __init__(self, spec: SeatSpec, listener: Listener) -> None:
        self._model, self._listener = spec.model or "", listener
        self._worker: asyncio.subprocess.Process | None = None
        self._failure: Failure | None = None
        self._last: tuple[Prompt, Reply] | None = None

    async def load(self) -> Failure | None:
        """Download and load the model, which no call's time limit should have to cover."""
        if self._worker and _has_outgrown(self._worker.pid):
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
        # Two seats often take the same step, and at no temperature it has only one reply.
        if self._last and self._last[0] == prompt and not prompt.temperature:
            return self._last[1].model_copy(update={"usage": Usage(calls=1)})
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
        reply = Reply(
            text=message["text"],
            finish="length" if message["finish"] == "length" else "stop",
            served=self._model,
            usage=Usage(calls=1, input_tokens=message["read"], output_tokens=message["written"]),
        )
        self._last = prompt, reply
        return reply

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


def _has_outgrown(pid: int) -> bool:
    """On a CPU the engine never empties its prompt cache, so at times it must start afresh."""
    import psutil

    memory = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        memory = min(memory, int(_CONTAINER_MEMORY.read_text()))
    with suppress(psutil.Error):
        return psutil.Process(pid).memory_info().rss > max(_LEAST_MEMORY_LIMIT, 0.6 * memory)
    return False
