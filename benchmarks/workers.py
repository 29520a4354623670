"""One worker against three: python benchmarks/workers.py POSTGRES_BIN_FOLDER

Each worker runs a fixed number of rows at once, against a loopback server that takes a fixed time
over each call. The time is that of `advpanel batch --queue`, from launch to exit.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from cluster import Cluster, sql
from loopback import Loopback
from scripted import agreeable

MODELS = ("gpt-4o", "claude-sonnet-4")


def launch(home: Path, url: str, *arguments: object) -> subprocess.Popen:
    home.mkdir()
    environment = {"HOME": str(home), "ADVPANEL_HOME": str(home), "QUEUE": url}
    argv = [sys.executable, "-m", "advpanel", *map(str, arguments), "--queue", "env:QUEUE"]
    with (home / "log").open("w") as log:
        return subprocess.Popen(argv, env=environment, stdout=subprocess.PIPE, stderr=log)


def processor_seconds(workers: list[subprocess.Popen]) -> float:
    return sum(sum(psutil.Process(worker.pid).cpu_times()[:2]) for worker in workers)


def measure(count: int, url: str, server: Loopback, folder: Path, rows: int, jobs: int) -> float:
    """Rows a second."""
    file = folder / "rows.jsonl"
    file.write_text("".join(f'{{"question": "What is {n} + {42 - n}?"}}\n' for n in range(rows)))
    seats = [word for model in MODELS for word in ("-m", f"compat:{model}@{server.url}/v1")]
    homes = [folder / f"worker-{number}" for number in range(count)]
    workers = [launch(home, url, "worker", "--jobs", jobs, *seats) for home in homes]
    try:
        while not all("Taking up to" in (home / "log").read_text() for home in homes):
            assert all(worker.poll() is None for worker in workers)
            time.sleep(0.2)
        started, used = time.monotonic(), processor_seconds(workers)
        batch = launch(folder / "submitter", url, "batch", file, "--max-cost", 1000)
        lines = [json.loads(line) for line in batch.communicate()[0].splitlines()]
        seconds, used = time.monotonic() - started, processor_seconds(workers) - used
    finally:
        for worker in workers:
            worker.terminate()
            worker.wait()
    assert [line["status"] for line in lines] == ["complete"] * rows
    assert not sql(url, "SELECT 1 FROM advpanel.rows")
    print(
        f"Workers: {count}. {seconds:.1f} s, {rows / seconds:.2f} rows a second, "
        f"{1000 * used / rows:.0f} ms of a worker's processor time a row."
    )
    return rows / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binaries", help="the folder that holds initdb and pg_ctl")
    parser.add_argument("--rows", type=int, default=480)
    parser.add_argument("--jobs", type=int, default=8, help="rows at once on each worker")
    parser.add_argument("--seconds", type=float, default=1, help="the time of one call")
    given = parser.parse_args()

    def slow(request: object) -> str:
        time.sleep(given.seconds)
        return agreeable(request)

    paces = []
    with Cluster(given.binaries) as cluster, Loopback(slow) as server:
        for count in (1, 3):
            with tempfile.TemporaryDirectory() as folder:
                url = cluster.create()
                paces.append(measure(count, url, server, Path(folder), given.rows, given.jobs))
    print(f"Three workers reach {paces[1] / paces[0]:.2f} times the throughput of one.")


if __name__ == "__main__":
    main()
