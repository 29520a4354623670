"""A full dispute through each interface, on small and large material.

    python benchmarks/interfaces.py [RUNS]

Three scripted seats take a second a call. Each run is a new process with a new history. The servers
are started beforehand, so their times begin at the request. Each figure is a median.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
sys.path.insert(0, str(Path(__file__).parent / "peers"))
from billing import Logged
from loopback import Loopback
from mcp_latency import Server
from replies import MODELS, for_advpanel, prose
from run import QUESTION, Measured
from serving import serving
from table import Table

LATENCY = 1
SIZES = (2_000, 200_000, 2_000_000)
PAGE_POLL_SECONDS = 0.1
LIBRARY = """
import sys, advpanel
result = advpanel.ask_sync(sys.argv[1], advpanel.Options(files=[sys.argv[2]], seats=sys.argv[3:]))
print(advpanel.render(result, "text"))
"""


def peak_megabytes(process: int) -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def to_exit(command: list[str]) -> tuple[float, float, float]:
    began = time.time()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, used = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"A run failed: {command[:4]}")
    return began, time.time(), used.ru_maxrss / 1024


def command(panel: Table, notes: Path):
    seats = [f"--model={panel.seat(model)}" for model in MODELS]
    return to_exit([sys.executable, "-m", "advpanel", "ask", QUESTION, "-f", str(notes), *seats])


def library(panel: Table, notes: Path):
    return to_exit([sys.executable, "-c", LIBRARY, QUESTION, str(notes), *map(panel.seat, MODELS)])


def mcp(panel: Table, notes: Path):
    arguments = {"question": QUESTION, "files": [notes.name], "folder": str(notes.parent)}
    with contextlib.chdir(notes.parent), Server(dict(os.environ), panel, MODELS) as server:
        began = time.time()
        reply = server.request("tools/call", {"name": "ask", "arguments": arguments})
        if reply.get("structuredContent", {}).get("status") != "complete":
            raise SystemExit(f"A run failed: {reply}")
        return began, time.time(), peak_megabytes(server.pid)


def page(panel: Table, notes: Path):
    with serving(panel) as site:
        site.client.get("")
        began, upload = time.time(), {"file": (notes.name, notes.read_bytes())}
        run = site.ask(QUESTION, seat=["one", "two", "three"], files=upload)
        while site.client.get(f"{run}/progress").status_code != 205:
            time.sleep(PAGE_POLL_SECONDS)
        site.client.get(run).raise_for_status()
        return began, time.time(), peak_megabytes(site.process.pid)


def measure(interface, size: int) -> tuple[float, float, float, float]:
    log = []

    def respond(request):
        reply = for_advpanel(request, disputed=True)
        time.sleep(max(0, request.time + LATENCY - time.time()))
        log.append(Logged(request, time.time(), reply))
        return reply

    with tempfile.TemporaryDirectory() as home, Loopback(respond) as server:
        os.environ.clear()
        os.environ.update(HOME=home, PATH=home, ADVPANEL_HOME=f"{home}/history", LANG="C.UTF-8")
        notes = Path(home, "project", "notes.txt")
        notes.parent.mkdir()
        notes.write_text("\n".join(prose(99, line) for line in range(size // 100)))
        began, ended, megabytes = interface(Table(server), notes)
    run = Measured(log, began, ended)
    return run.launch, run.own, run.launch + run.own, megabytes


def main(runs: int) -> None:
    print("| Interface | Material | To the first request | Own time after it | Both | Memory |")
    for interface in (command, library, mcp, page):
        for size in SIZES:
            measured = (measure(interface, size) for _ in range(runs))
            *times, memory = map(median, zip(*measured, strict=True))
            cells = [interface.__name__, f"{size // 1000} KB", *(f"{t:.2f} s" for t in times)]
            print(f"| {' | '.join(cells)} | {memory:.0f} MB |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
