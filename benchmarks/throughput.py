"""How near a batch comes to the pace of its provider: python benchmarks/throughput.py [ROWS ...]

The provider is a loopback server in a process of its own, which takes a fixed time over each call.
The ideal keeps every allowed call busy from launch to exit. Each batch is then run again, to time
a resume with nothing left to do.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from scripted import agreeable_to

MODELS = ("gpt-4o", "claude-sonnet-4")


def completion(request: dict) -> bytes:
    message = {"role": "assistant", "content": agreeable_to(request["messages"][-1]["content"])}
    reply = {
        "model": request["model"],
        "choices": [{"message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 100},
    }
    body = json.dumps(reply).encode()
    head = f"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {len(body)}"
    return f"{head}\r\n\r\n".encode() + body


def serve(listener: socket.socket, seconds: float) -> None:
    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
                size = int(head.split(b"content-length:")[1].split()[0])
                reply = completion(json.loads(await reader.readexactly(size)))
                await asyncio.sleep(seconds)
                writer.write(reply)
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    async def forever() -> None:
        await (await asyncio.start_server(converse, sock=listener, backlog=1024)).serve_forever()

    asyncio.run(forever())


def launch(command: list[str], home: str) -> tuple[float, float, float]:
    """The elapsed seconds, CPU seconds and peak megabytes of one process."""
    began = time.monotonic()
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, env={"HOME": home, "PATH": ""}, stderr=log)
        _, status, used = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            raise SystemExit(log.read())
    megabytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.monotonic() - began, used.ru_utime + used.ru_stime, megabytes


def measure(rows: int, url: str, seconds: float, at_once: int) -> None:
    with tempfile.TemporaryDirectory() as home:
        source, output = Path(home, "rows.csv"), Path(home, "out.jsonl")
        with source.open("w") as file:
            file.write("id,question\n")
            file.writelines(f"q{n},How many crates are in shed {n}?\n" for n in range(rows))
        command = [sys.executable, "-m", "advpanel", "batch", str(source), "-o", str(output)]
        command += [word for model in MODELS for word in ("-m", f"compat:{model}@{url}")]
        command += ["--concurrency", str(at_once), "--max-cost", "10000"]
        elapsed, cpu, megabytes = launch(command, home)
        with output.open() as file:
            calls = sum(json.loads(line)["usage"]["calls"] for line in file)
        again = launch(command, home)[0]
        stored = sum(path.stat().st_size for path in Path(home).rglob("history.sqlite*"))
    print(
        f"{rows:,} rows, {calls:,} calls: {elapsed:.1f} s,"
        f" {calls * seconds / at_once / elapsed:.0%} of the ideal,"
        f" {1000 * cpu / calls:.2f} ms CPU a call, peak {megabytes:.0f} MB,"
        f" history {stored / 2**20:.0f} MB, resume {again:.1f} s",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="*", default=[2000, 20000])
    parser.add_argument("--seconds", type=float, default=1, help="the time of one call")
    parser.add_argument("--concurrency", type=int, default=200)
    arguments = parser.parse_args()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        job = (listener, arguments.seconds)
        multiprocessing.Process(target=serve, args=job, daemon=True).start()
        for rows in arguments.rows:
            measure(rows, url, arguments.seconds, arguments.concurrency)


if __name__ == "__main__":
    main()
