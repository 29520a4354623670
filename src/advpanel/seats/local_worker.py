"""The embedded model's process: one JSON request a line in, and one JSON message a line out."""

import json
import os
import queue
import sys
import threading
from pathlib import Path
from typing import Any

# The engine logs to standard output, so messages take a private copy of it.
channel = os.fdopen(os.dup(1), "w", encoding="utf-8")
os.dup2(2, 1)
requests: queue.SimpleQueue[str] = queue.SimpleQueue()


def send(**message: object) -> None:
    channel.write(json.dumps(message) + "\n")
    channel.flush()


def listen() -> None:
    """Standard input closes however the parent ends, and this process goes with it."""
    for line in sys.stdin:
        requests.put(line)
    os._exit(0)


def download(model: str) -> str:
    from huggingface_hub import snapshot_download
    from tqdm.auto import tqdm

    class Progress(tqdm):  # type: ignore[type-arg]
        def update(self, n: float = 1) -> None:
            super().update(n)
            # The other bars count files, or bytes on the wire.
            if self.desc.startswith("Reconstruct") and (self.total or 0) > 2**24:
                send(done=int(self.n), total=int(self.total or 0))

        def display(self, *_: Any, **__: Any) -> None:
            pass

    wanted = ["*.json", "*.jinja", "model*.safetensors"]
    return snapshot_download(
        model, allow_patterns=wanted, ignore_patterns=["*/*"], tqdm_class=Progress
    )


def serve(model: str) -> None:
    folder = model if Path(model).is_absolute() else download(model)
    send(loading=True)
    # With the default, its threads spin, and any other work on the cores slows it tenfold.
    os.environ.setdefault("CANDLE_BARRIER_POOL_SPIN_LIMIT", "1000")
    from mistralrs import ChatCompletionRequest, ModelDType, Runner, Which

    runner = Runner(
        which=Which.Plain(model_id=folder, dtype=ModelDType.F32),  # type: ignore[arg-type]
        in_situ_quant="Q8_0",
        token_source="none",
    )
    send(ready=True)
    while True:
        try:
            request = ChatCompletionRequest(model="default", **json.loads(requests.get()))
            response: Any = runner.send_chat_completion_request(request)
        except Exception as error:
            send(error=str(error)[:300])
            continue
        choice, usage = response.choices[0], response.usage
        send(
            text=choice.message.content or "",
            finish=choice.finish_reason,
            read=usage.prompt_tokens,
            written=usage.completion_tokens,
        )


threading.Thread(target=listen, daemon=True).start()
try:
    serve(sys.argv[1])
except Exception as error:
    send(error=" ".join(f"{type(error).__name__}: {error}".split())[:300])
    os._exit(1)
