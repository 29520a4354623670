"""How long advpanel takes to start: python benchmarks/launch.py [RUNS]

Seats are stand-ins on this machine: shell scripts for the CLIs, and a loopback server. Each figure
is a median, with bytecode cached. CPU time is advpanel's own, and holds up on a busy machine.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from loopback import Hang, Loopback
from machine import LOGINS

ADVPANEL = [sys.executable, "-m", "advpanel"]
ASK = [*ADVPANEL, "ask", "What is 6 * 7?"]
QUIET = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
Timing = tuple[float, float]  # elapsed and CPU seconds


def set_up(home: Path) -> dict[str, str]:
    """Log in two CLIs that report their start on a pipe and wait. Returns the environment."""
    (home / "bin").mkdir()
    os.mkfifo(home / "started")
    for name in ("claude", "codex"):
        program, login = home / "bin" / name, home / LOGINS[name]
        program.write_text('#!/bin/sh\necho > "$HOME/started"\nexec /bin/sleep 60\n')
        program.chmod(0o755)
        login.parent.mkdir()
        login.write_text("{}")
    return {
        "HOME": str(home),
        "PATH": str(home / "bin"),
        "LANG": "C.UTF-8",
        "PYTHONPYCACHEPREFIX": str(home / "bytecode"),
    }


def until_exit(command: list[str], env: dict[str, str]) -> Timing:
    began, before = time.monotonic(), os.times()
    subprocess.run(command, env=env, check=True, **QUIET)
    return time.monotonic() - began, sum(os.times()[2:4]) - sum(before[2:4])


def until_request(command: list[str], env: dict[str, str], asked: threading.Event) -> Timing:
    asked.clear()
    began = time.monotonic()
    with psutil.Popen(command, env=env, **QUIET) as panel:
        try:
            if not asked.wait(120):
                raise SystemExit("No seat was asked.")
            return time.monotonic() - began, sum(panel.cpu_times()[:2])
        finally:
            panel.terminate()


def watch(pipe: Path, asked: threading.Event) -> None:
    descriptor = os.open(pipe, os.O_RDWR)  # as a writer too, so that it never reads an end
    while os.read(descriptor, 100):
        asked.set()


def report(name: str, measure: Callable[[], Timing], runs: int) -> None:
    measure()  # writes the bytecode
    elapsed, cpu = map(statistics.median, zip(*(measure() for _ in range(runs)), strict=True))
    print(f"{name:<28} {elapsed:6.2f} s {cpu:6.2f} s CPU")


def main(runs: int) -> None:
    asked = threading.Event()

    def respond(request: object) -> Hang:
        asked.set()
        return Hang()

    with tempfile.TemporaryDirectory() as home, Loopback(respond) as server:
        env = set_up(Path(home))
        threading.Thread(target=watch, args=(Path(home, "started"), asked), daemon=True).start()
        importing = [sys.executable, "-c", "import advpanel"]
        apis = {
            "compat": f"compat:qwen3@{server.url}/v1",
            "openai": "openai:gpt-5.6",
            "google": "google:gemini-2.5-pro",
            "anthropic": "anthropic:claude-sonnet-4-5",
        }
        keyed = env | {f"{name}_API_KEY": "dummy" for name in ("OPENAI", "GEMINI", "ANTHROPIC")}
        keyed |= {"OPENAI_BASE_URL": f"{server.url}/v1", "ANTHROPIC_BASE_URL": server.url}
        keyed |= {"GOOGLE_GEMINI_BASE_URL": server.url}
        report("import advpanel", lambda: until_exit(importing, env), runs)
        report("advpanel --help", lambda: until_exit([*ADVPANEL, "--help"], env), runs)
        report("first request, agent CLIs", lambda: until_request(ASK, env, asked), runs)
        for kind, seat in apis.items():
            timed = partial(until_request, [*ASK, "-m", seat], keyed, asked)
            report(f"first request, {kind}", timed, runs)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 9)
