"""advpanel beside two peers, on one loopback server with a set latency.

    python -m venv conclave && conclave/bin/pip install conclave-cli==1.3.0
    python -m venv council && council/bin/pip install llm-council-core==0.53.0
    unshare -rn sh -c 'ip link set lo up && python benchmarks/peers/run.py conclave council'

Each tool gets an empty environment and a scratch home. Replies are scripted, so this measures
waiting and prompt bytes, and nothing about the answers.
"""

import argparse
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
import tools
from billing import Bill, Logged, bill
from loopback import Loopback
from replies import prose

QUESTION = f"{prose(1750, 'question')}\n\nHow many workers does the queue need?"


@dataclass(frozen=True)
class Measured:
    log: list[Logged]
    began: float
    ended: float

    @property
    def wall(self) -> float:
        return self.ended - self.began

    @property
    def launch(self) -> float:
        return min(each.arrived for each in self.log) - self.began

    @property
    def own(self) -> float:
        """From the first request to exit, the time in which no model was working."""
        idle, busy_until = 0.0, self.began + self.launch
        for each in sorted(self.log, key=lambda each: each.arrived):
            idle += max(0.0, each.arrived - busy_until)
            busy_until = max(busy_until, each.answered)
        return idle + self.ended - busy_until


def measure(tool: tools.Tool, latency: float, material: str, *, disputed: bool) -> Measured:
    log = []

    def respond(request):
        reply = tool.reply(request, disputed)
        time.sleep(max(0, request.time + latency - time.time()))
        log.append(Logged(request, time.time(), reply))
        return reply

    with tempfile.TemporaryDirectory() as home, Loopback(respond) as server:
        job = tools.Job(Path(home), f"{server.url}/v1", QUESTION, material, disputed)
        command, variables = tool.set_up(job)
        env = {"HOME": home, "LANG": "C.UTF-8", **variables}
        began = time.time()
        run = subprocess.run(command, env=env, cwd=home, capture_output=True, text=True)
        ended = time.time()
    if run.returncode or not tool.finished(run.stdout, job):
        raise SystemExit(f"{tool.name} did not finish as scripted:\n{run.stdout}\n{run.stderr}")
    return Measured(log, began, ended)


def row(name: str, runs: list[Measured], against: list[Measured]) -> str:
    def figures(runs: list[Measured]) -> tuple[float, Bill]:
        bills = sorted((bill(run.log) for run in runs), key=lambda each: each.billed)
        return median(run.wall for run in runs), bills[len(bills) // 2]

    (wall, billing), (their_wall, their_billing) = figures(runs), figures(against)
    cells = [
        name,
        f"{len(runs[0].log)}",
        f"{wall:.2f} s ({wall / their_wall:.2f}×)",
        f"{median(run.launch for run in runs):.2f} s",
        f"{median(run.own for run in runs):.2f} s",
        f"{billing.sent / 1000:.0f} KB",
        f"{billing.cached / billing.sent:.0%}",
        f"{billing.billed / 1000:.0f} KB ({billing.billed / their_billing.billed:.2f}×)",
        f"{median(len(each.reply) for each in runs[0].log):.0f}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("conclave", type=Path, help="the virtual environment of conclave-cli")
    parser.add_argument("council", type=Path, help="that of llm-council-core")
    parser.add_argument("--latency", type=float, default=3, help="seconds a call")
    parser.add_argument("--material", type=int, default=30_000, help="bytes, in the last case")
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        parser.error("run this in a network namespace that holds only the loopback")

    closest = tools.conclave(given.conclave.absolute())
    peers = [closest, tools.council(given.council.absolute())]
    everyone = [tools.advpanel(), tools.advpanel(vendors=True), *peers]
    with_quick = [*everyone[:2], tools.advpanel("--quick"), *peers]
    cases = {
        "The blind answers agree and hold": (everyone, "", False),
        "A full dispute": (with_quick, "", True),
        "A full dispute, with material": (with_quick, prose(given.material, "notes"), True),
    }
    for tool in everyone:  # so that none pays for a cold disk cache
        measure(tool, 0, "", disputed=False)
    for title, (entrants, material, disputed) in cases.items():
        runs = {tool.name: [] for tool in entrants}
        for tool in entrants * given.runs:
            runs[tool.name].append(measure(tool, given.latency, material, disputed=disputed))
        print(f"\n{title}\n")
        print("| Tool | Calls | Wall | Launch | Own | Sent | Cached | Billed | Reply bytes |")
        for name, measured in runs.items():
            print(row(name, measured, runs[closest.name]), flush=True)


if __name__ == "__main__":
    main()
