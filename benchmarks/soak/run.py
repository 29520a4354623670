"""Many panels on one history, while calls fail and processes are killed. It needs Linux.

python benchmarks/soak/run.py [--panels 1000] [--at-once 50] [--processes 4] [--kills 60] [--seed 1]

The seed fixes which calls fail, and after how many requests each kill comes. audit.py says what is
checked. It prints its figures as JSON, and exits 1 if a check failed.
"""

import argparse
import asyncio
import ctypes
import json
import os
import random
import sys
import tempfile
import time
from collections import Counter, deque
from contextlib import suppress
from pathlib import Path

import psutil

TESTS = Path(__file__).parents[2] / "tests"
sys.path.insert(0, str(TESTS))

from audit import Kill, audit  # noqa: E402
from loopback import Loopback  # noqa: E402
from models import Models  # noqa: E402
from panels import Panel, make_project  # noqa: E402

PR_SET_CHILD_SUBREAPER = 36
CALLS_A_PANEL = 6  # a little under the mean, so that the last kill comes before the last panel
SECONDS_TO_CLEAR = 15
HISTORY_FILES = {"history.sqlite", "history.sqlite-wal", "history.sqlite-shm", "running.lock"}


class Soak:
    def __init__(self, settings, server, folder):
        self.settings, self.server, self.folder = settings, server, folder
        self.waiting = deque(range(settings.panels))
        self.kills, self.crashes, self.resumed, self.longest_stall = [], [], 0, 0
        self._workers = set()  # every id so far, since asyncio waits for these itself
        self._working = {}  # the panels of each process
        self._killed = {}  # the time of each kill

    async def run(self):
        share, extra = divmod(self.settings.at_once, self.settings.processes)
        chores = [asyncio.create_task(job) for job in (self._kill_at_random(), self._reap())]
        await asyncio.gather(
            *(self._keep_working(share + (n < extra)) for n in range(self.settings.processes))
        )
        for chore in chores:
            chore.cancel()

    async def _keep_working(self, at_once):
        while self.waiting and not self.crashes:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-X", "faulthandler", Path(__file__).with_name("worker.py")),
                *(self.server.url, str(self.settings.timeout), self.folder / "project"),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                env=self._environment(),
            )
            self._workers.add(process.pid)
            panels = self._working[process] = set()
            await self._feed(process, panels, at_once)
            del self._working[process]
            if await process.wait() and process not in self._killed:
                self.crashes.append(f"a worker exited with {process.returncode}")
            elif process.returncode:
                await asyncio.sleep(0.5)  # for the server to log what it had been sent
                self.kills.append(Kill(frozenset(panels), self._killed[process], time.time()))
            self.waiting.extendleft(panels)

    async def _feed(self, process, panels, at_once):
        while True:
            while self.waiting and len(panels) < at_once and process not in self._killed:
                panels.add(number := self.waiting.popleft())
                process.stdin.write(b"%d\n" % number)
            if not panels:
                process.stdin.close()
            match (await process.stdout.readline()).split():
                case [b"ended", number]:
                    panels.remove(int(number))
                case [b"resumed", _]:
                    self.resumed += 1
                case [b"stalled", milliseconds]:
                    self.longest_stall = max(self.longest_stall, int(milliseconds))
                case []:
                    return

    async def _kill_at_random(self):
        chance = random.Random(self.settings.seed)
        moments = chance.sample(range(self.settings.panels * CALLS_A_PANEL), self.settings.kills)
        for requests in sorted(moments):
            while len(self.server.requests) < requests or not (victims := self._victims()):
                await asyncio.sleep(0.02)
            victim = chance.choice(victims)
            with suppress(ProcessLookupError):
                victim.kill()
            self._killed[victim] = time.time()

    async def _reap(self):
        """Adopted orphans that have ended would otherwise crowd the table of processes."""
        while True:
            await asyncio.sleep(1)
            for child in psutil.Process().children():
                if child.pid not in self._workers:
                    with suppress(ChildProcessError):
                        os.waitpid(child.pid, os.WNOHANG)

    def _victims(self):
        return [p for p, panels in self._working.items() if panels and p not in self._killed]

    def _environment(self):
        kept = ("PATH", "HOME", "ADVPANEL_HOME", "KF_RULE_CACHE_DIR")
        imports = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(TESTS)]))
        own = {"TMPDIR": str(self.folder / "temporary"), "PYTHONPATH": imports}
        return {name: os.environ[name] for name in kept if name in os.environ} | own


def left_behind(folder):
    """The processes and files that are still there some time after the last worker has gone."""
    deadline = time.monotonic() + SECONDS_TO_CLEAR
    while (processes := _descendants()) and time.monotonic() < deadline:
        time.sleep(0.1)
    left = []
    for process in processes:
        with suppress(psutil.Error):
            left.append(("process", " ".join(process.cmdline())))
            process.kill()
    history = [path for path in (folder / "history").rglob("*") if path.name not in HISTORY_FILES]
    files = [*(folder / "temporary").iterdir(), *history]
    return left + [("file", str(path.relative_to(folder))) for path in files]


def _descendants():
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            found += [process] * (process.status() != psutil.STATUS_ZOMBIE)
    return found


def soak_in(folder, settings):
    # Orphans become this process's children, however they detach, so none can go unseen.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    os.environ.update(HOME=str(folder), ADVPANEL_HOME=str(folder / "history"))
    (folder / "temporary").mkdir()
    panels, models = [Panel(number) for number in range(settings.panels)], Models(settings.seed)
    make_project(folder / "project", panels)
    started = time.monotonic()
    with Loopback(models) as server:
        soak = Soak(settings, server, folder)
        asyncio.run(soak.run())
        seconds, left = time.monotonic() - started, left_behind(folder)
    found = audit(panels, models.log, soak.kills, settings.timeout)
    faults = [*(("crash", crash) for crash in soak.crashes), *found.faults, *left]
    for check, detail in faults:
        print(f"{check}: {detail}", file=sys.stderr)
    return {
        "failed_checks": Counter(check for check, _ in faults),
        "panels": Counter(panel.kind for panel in panels),
        "statuses": found.statuses,
        "calls": len(models.log),
        "calls_failed": Counter(call.fault for call in models.log if call.fault),
        "checks_run": found.checks,
        "kills": len(soak.kills),
        "runs_resumed": soak.resumed,
        "replies_due_after_a_kill": sum(age <= 0 for age in found.on_the_wire),
        "replies_on_the_wire_at_a_kill": sum(age > 0 for age in found.on_the_wire),
        "oldest_of_those_ms": round(1000 * max([0, *found.on_the_wire])),
        "panels_overdue": found.overdue,
        "longest_loop_stall_ms": soak.longest_stall,
        "seconds": round(seconds),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    defaults = {"panels": 1000, "at-once": 50, "processes": 4, "kills": 60, "timeout": 5, "seed": 1}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    with tempfile.TemporaryDirectory() as scratch:
        figures = soak_in(Path(scratch), parser.parse_args())
    print(json.dumps(figures, indent=2))
    sys.exit(bool(figures["failed_checks"]))
