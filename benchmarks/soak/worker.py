"""Runs the panels whose numbers come on standard input, and prints each number once it ends.

Like a user after a crash, it learns from `runs` whether a panel has begun.
"""

import asyncio
import sys
import time
from pathlib import Path

from panels import Panel

import advpanel
from advpanel.material.secrets import scanner

TICK = 0.05


async def carry_out(engine, panel, url, timeout, project):
    found = engine.runs(search=panel.tag)
    if not found:
        await panel.begin(engine, panel.options(url, float(timeout)), Path(project))
    elif found[0].status in ("interrupted", "running"):  # `running` is false, and resume says so
        print("resumed", panel.number, flush=True)
        await engine.resume(found[0].id)
    print("ended", panel.number, flush=True)


async def report_stalls():
    longest = 0
    while True:
        before = time.monotonic()
        await asyncio.sleep(TICK)
        if (stall := time.monotonic() - before - TICK) > longest:
            longest = stall
            print("stalled", round(stall * 1000), flush=True)


async def main():
    scanner()  # on a new machine this takes seconds, which is longer than the soak lets a call take
    async with advpanel.Engine() as engine, asyncio.TaskGroup() as tasks:
        lines = asyncio.StreamReader()
        await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(lines), sys.stdin
        )
        watch = tasks.create_task(report_stalls())
        async for line in lines:
            tasks.create_task(carry_out(engine, Panel(int(line)), *sys.argv[1:]))
        watch.cancel()


asyncio.run(main())
