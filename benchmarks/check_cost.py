"""What a review's check costs beyond its own runs, in a repository of 20,000 files.

Usage: python benchmarks/check_cost.py
"""

import asyncio
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from advpanel.evidence.checks import Proposal
from advpanel.evidence.reproduction import Workbench
from advpanel.evidence.sandbox import NoSandbox, find_sandbox
from advpanel.evidence.sandbox.view import PYTHON
from advpanel.evidence.sandbox.warden.usage import adopt_orphans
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


def clocks() -> tuple[float, float]:
    """The time, and the processor time of this process and all that it has started."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    users = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    return time.perf_counter(), sum(sum(resource.getrusage(user)[:2]) for user in users)


def since(start: tuple[float, float]) -> tuple[float, float]:
    wall, cpu = clocks()
    return wall - start[0], cpu - start[1]


async def measure(root: Path) -> None:
    adopt_orphans()  # each warden detaches, and its processor time would be lost
    sandbox = await find_sandbox()
    if isinstance(sandbox, NoSandbox):
        sys.exit(sandbox.reason)
    bench, checks, bare = Workbench(make_change(root), sandbox), [], []
    for _ in range(1 + REPEATS):
        start = clocks()
        found = await bench.run(CHECK, "part0/file0.py")
        checks.append(since(start))
        assert (found.state, found.on_base) == ("fails", "passes"), found
        start = clocks()
        for _ in range(RUNS_OF_A_CHECK):  # this file's own code, so it needs no sandbox
            subprocess.run([PYTHON, "-BSc", CHECK.code], cwd=root, capture_output=True)
        bare.append(since(start))
    await bench.close()
    print(sandbox.runtime)
    for column, clock in enumerate(["wall", "CPU"]):
        further, own = (statistics.median(t[column] for t in ts) for ts in (checks[1:], bare))
        print(f"{clock}: first check {checks[0][column]:.2f} s, each further {further:.2f} s,")
        print(f"  of which {further - own:.2f} s beyond its {RUNS_OF_A_CHECK} runs")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(Path(folder)))
