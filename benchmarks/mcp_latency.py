"""How quickly the MCP server answers: python benchmarks/mcp_latency.py [RUNS]

The seats are on a loopback server. Each time is a median, with bytecode cached. CPU time is the MCP
server's own, and holds up on a busy machine.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from loopback import Loopback, Request
from scripted import agreeable
from table import Table

HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "benchmark", "version": "1"},
}
ASK = {"name": "ask", "arguments": {"question": "What is 6 * 7?"}}
Timing = tuple[float, float]  # elapsed and CPU seconds


class Server(psutil.Popen):
    def __init__(self, env: dict[str, str], panel: Table, models=("qwen3", "llama3")) -> None:
        seats = [f"--model={panel.seat(model)}" for model in models]
        super().__init__(
            [sys.executable, "-m", "advpanel", "mcp", *seats],
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.request("initialize", HELLO)
        self.send({"method": "notifications/initialized"})

    def send(self, message: dict[str, Any]) -> None:
        print(json.dumps({"jsonrpc": "2.0"} | message), file=self.stdin, flush=True)

    def request(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        self.send({"id": time.monotonic_ns() % 2**31, "method": method, "params": params})
        return json.loads(self.stdout.readline())["result"]

    def now(self) -> Timing:
        return time.monotonic(), sum(self.cpu_times()[:2])


def until_tool_list(env: dict[str, str], panel: Table) -> Timing:
    began = time.monotonic()
    with Server(env, panel) as server:
        server.request("tools/list", {})
        listed, cpu = server.now()
    return listed - began, cpu


def until_model_request(server: Server, models: Loopback) -> Timing:
    arrivals: list[Timing] = []

    def respond(request: Request) -> str:
        arrivals.append(server.now())
        return agreeable(request)

    models.respond = respond
    began, cpu = server.now()
    if server.request("tools/call", ASK)["structuredContent"]["status"] != "complete":
        raise SystemExit("The panel did not complete.")
    return arrivals[0][0] - began, arrivals[0][1] - cpu


def report(name: str, timings: list[Timing]) -> None:
    elapsed, cpu = map(statistics.median, zip(*timings, strict=True))
    print(f"{name:<28} {elapsed * 1000:6.0f} ms {cpu * 1000:6.0f} ms CPU")


def main(runs: int) -> None:
    with tempfile.TemporaryDirectory() as home, Loopback(agreeable) as models:
        env = {"HOME": home, "PATH": home, "PYTHONPYCACHEPREFIX": f"{home}/bytecode"}
        panel = Table(models)
        with Server(env, panel) as server:  # writes the bytecode
            size = len(json.dumps(server.request("tools/list", {}), separators=(",", ":")))
            until_model_request(server, models)
        print(f"{'tool list':<28} {size:6} bytes")
        report("launch to tool list", [until_tool_list(env, panel) for _ in range(runs)])
        with Server(env, panel) as server:
            report("first model request, cold", [until_model_request(server, models)])
            warm = [until_model_request(server, models) for _ in range(runs)]
            report("first model request, warm", warm)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 9)
