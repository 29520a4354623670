"""Fake programs, and what each agent CLI prints.

claude = fake_program("claude", stdout=says("claude", "42"))
...  # it is on the test's PATH
assert "6 * 7" in claude.calls[0].stdin.decode()
"""

import json
import os
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

_RECORDER = """\
import json, os, subprocess, sys, time
stdin = sys.stdin.buffer.read()
with open({log!r}, "a") as log:
    seen = [sys.argv[1:], dict(os.environ), os.getcwd(), os.listdir(), stdin.hex(), os.getpid()]
    log.write(json.dumps(seen) + "\\n")
sys.stdout.buffer.write({stdout!r})
sys.stderr.buffer.write({stderr!r})
sys.stdout.flush()
"""


@dataclass(frozen=True)
class Call:
    args: list
    env: dict
    cwd: str
    files: list  # in cwd, at the start
    stdin: bytes
    pid: int


@dataclass(frozen=True)
class Fake:
    path: Path
    log: Path

    @property
    def calls(self):
        lines = self.log.read_text().split("\n")[:-1] if self.log.exists() else []
        return [Call(*seen[:4], bytes.fromhex(seen[4]), seen[5]) for seen in map(json.loads, lines)]


def fake_program(name, code="", *, stdout="", stderr="", exit_code=0, folder=None):
    """A program that reads its input, logs the call, prints, runs `code` and exits.

    `code` is Python that can use `stdin` (bytes), json, os, subprocess, sys and time.
    """
    folder = Path(folder or Path.home() / "bin")
    folder.mkdir(parents=True, exist_ok=True)
    log = folder / f"{name}.calls"
    stdout, stderr = (s.encode() if isinstance(s, str) else s for s in (stdout, stderr))
    source = _RECORDER.format(log=str(log), stdout=stdout, stderr=stderr)
    source += f"{textwrap.dedent(code)}\nsys.exit({exit_code})\n"
    if os.name == "nt":
        (folder / f"{name}.py").write_text(source, encoding="utf-8")
        path = folder / f"{name}.cmd"
        path.write_text(f'@"{sys.executable}" "%~dp0{name}.py" %*\n')
    else:
        path = folder / name
        path.write_text(f"#!{sys.executable}\n{source}", encoding="utf-8")
        path.chmod(0o755)
    return Fake(path, log)


def lines(*events):
    return "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in events)


def says(kind, text, model="some-model"):
    """A successful call that read 12 tokens, 2 of them cached, and wrote 5."""
    if kind == "claude":
        message = {"model": model, "content": [{"type": "text", "text": text}]}
        usage = {"input_tokens": 10, "cache_read_input_tokens": 2, "output_tokens": 5}
        result = {"result": text, "num_turns": 1, "usage": usage, "total_cost_usd": 0.25}
        return lines({"type": "assistant", "message": message}, {"type": "result"} | result)
    if kind == "codex":
        usage = {"input_tokens": 12, "cached_input_tokens": 2, "output_tokens": 5}
        return lines(
            {"type": "item.completed", "item": {"type": "agent_message", "text": text}},
            {"type": "turn.completed", "usage": usage},
        )
    if kind == "gemini":
        tokens = {"prompt": 12, "cached": 2, "candidates": 3, "thoughts": 2}
        models = {model: {"tokens": tokens, "roles": {"main": {}}}}
        report = {"response": text, "stats": {"models": models}}
        return json.dumps(report, indent=2, ensure_ascii=False)
    tokens = {"input": 10, "output": 5, "cache": {"read": 2}}
    return lines(
        {"type": "text", "part": {"text": text}},
        {"type": "step_finish", "part": {"reason": "stop", "tokens": tokens, "cost": 0.25}},
    )


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
