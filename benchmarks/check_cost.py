"""What a review's check costs beyond its own runs, in a repository of 20,000 files.

Usage: python benchmarks/check_cost.py
"""

import asyncio
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from advpanel.evidence.checks import Proposal
from advpanel.evidence.reproduction import Workbench
from advpanel.evidence.sandbox import NoSandbox, find_sandbox
from advpanel.material.change import Change, Reviewed

FILES, CHANGED, REPEATS = 20_000, 50, 7
RUNS_OF_A_CHECK = 3  # twice on the change, once on the base
CHECK = Proposal("python", "from part0.file0 import total\nassert total([1, 2]) == 3")
BASE = "def total(prices):\n    return sum(prices)\n" + "# a line\n" * 100
REVIEWED = BASE.replace("sum(prices)", "sum(prices[1:])")


def make_change(root: Path) -> Change:
    paths = [f"part{number // 100}/file{number % 100}.py" for number in range(FILES)]
    for number, path in enumerate(paths):
        (root / path).parent.mkdir(exist_ok=True)
        (root / path).write_text(REVIEWED if number < CHANGED else BASE)
    for command in (["init", "-q"], ["add", "."]):
        subprocess.run(["git", *command], cwd=root, check=True)
    files = [Reviewed(path=p, text=REVIEWED, base_text=BASE, diff="") for p in paths[:CHANGED]]
    return Change(kind="change", target="benchmark", root=str(root), files=tuple(files))


def cpu_seconds() -> float:
    """Our own processor time. That of the sandbox is not ours, since its warden detaches."""
    return sum(resource.getrusage(resource.RUSAGE_SELF)[:2])


async def measure(root: Path) -> None:
    sandbox = await find_sandbox()
    if isinstance(sandbox, NoSandbox):
        sys.exit(sandbox.reason)
    bench, walls, own, bare = Workbench(make_change(root), sandbox), [], [], []
    for _ in range(1 + REPEATS):
        started, used = time.perf_counter(), cpu_seconds()
        found = await bench.run(CHECK, "part0/file0.py")
        walls.append(time.perf_counter() - started)
        own.append(cpu_seconds() - used)
        assert (found.state, found.on_base) == ("fails", "passes"), found
        # The same code, which is this file's own, with no sandbox.
        started = time.perf_counter()
        subprocess.run([sys.executable, "-BSc", CHECK.code], cwd=root, capture_output=True)
        bare.append(time.perf_counter() - started)
    await bench.close()
    further, plain = statistics.median(walls[1:]), statistics.median(bare)
    print(sandbox.runtime)
    print(f"first check, with the copy: {walls[0]:.2f} s ({own[0]:.2f} s of advpanel's CPU)")
    print(f"each further check: {further:.2f} s ({statistics.median(own[1:]):.2f} s of its CPU)")
    print(f"beyond its {RUNS_OF_A_CHECK} runs: {further - RUNS_OF_A_CHECK * plain:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(Path(folder)))
