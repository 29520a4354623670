import asyncio
import subprocess
import sys

import psutil
import pytest
from fakes import is_alive, wait_until

from advpanel.process import run_process

# Leaves four sleepers on its pipes, each harder to find than the last, and writes down all ids.
FAMILY = """
import os, subprocess, sys, time
sleep = [sys.executable, "-S", "-c", "import time; time.sleep(600)"]
ways = [{}, {"env": {}}, {"process_group": 0, "env": {}}, {"start_new_session": True}]
pids = [os.getpid(), *(subprocess.Popen(sleep, **way).pid for way in ways)]
print("ready", flush=True)
open("new", "w").write(" ".join(map(str, pids)))
os.rename("new", "pids")
"""
STAY = "time.sleep(600)"


def python(code, folder, **options):
    return run_process([sys.executable, "-c", code], cwd=folder, env={"GIVEN": "x"}, **options)


def run(code, folder, **options):
    return asyncio.run(asyncio.wait_for(python(code, folder, **options), 60))


def survivors(folder):
    return [pid for pid in map(int, (folder / "pids").read_text().split()) if is_alive(pid)]


def test_streams_and_exit_code_come_back_whole(tmp_path):
    data = "日本語🙂".encode() * 100_000 + b"\xff"
    code = "import sys; sys.stdout.buffer.write(sys.stdin.buffer.read()); sys.exit('why')"
    finished = run(code, tmp_path, stdin=data)
    assert (finished.stdout == data, finished.stderr, finished.exit_code) == (True, b"why\n", 1)
    assert not finished.overflowed
    assert not finished.timed_out


def test_it_gets_the_given_folder_and_variables_only(tmp_path):
    code = "import os; print(os.getcwd(), os.environ.get('GIVEN'), os.environ.get('HOME'))"
    assert run(code, tmp_path).stdout.decode().split() == [str(tmp_path), "x", "None"]


def test_a_program_need_not_read_its_input(tmp_path):
    assert run("print(1)", tmp_path, stdin=b"x" * 2**22).stdout == b"1\n"


def test_a_failure_to_start_is_raised(tmp_path):
    with pytest.raises(FileNotFoundError):
        asyncio.run(run_process([str(tmp_path / "absent")], cwd=tmp_path, env={}))


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_endless_output_is_stopped_at_the_limit(tmp_path, stream):
    code = f"import sys\nwhile True: sys.{stream}.write('x' * 999)"
    finished = run(code, tmp_path, output_limit=5000)
    assert (getattr(finished, stream), finished.overflowed) == (b"x" * 5000, True)


def test_stop_on_sees_whole_lines(tmp_path):
    code = f"import os, time; os.write(1, b'a\\nst'); time.sleep(.1); os.write(1, b'op\\n'); {STAY}"
    finished = run(code, tmp_path, stop_on=lambda line: line == b"stop")
    assert (finished.stdout, finished.exit_code, finished.timed_out) == (b"a\nstop\n", None, False)


def test_an_exit_ends_the_helpers_that_hold_its_pipes(tmp_path):
    finished = run(FAMILY, tmp_path)
    assert (finished.stdout, finished.exit_code) == (b"ready\n", 0)
    assert survivors(tmp_path) == []


def test_a_timeout_ends_the_tree(tmp_path):
    finished = run(FAMILY + STAY, tmp_path, timeout=2)
    assert (finished.stdout, finished.exit_code, finished.timed_out) == (b"ready\n", None, True)
    assert survivors(tmp_path) == []


def test_cancelling_twice_ends_that_tree_and_no_other(tmp_path):
    folders = [tmp_path / "cancelled", tmp_path / "other"]

    async def scenario():
        tasks = []
        for folder in folders:
            folder.mkdir()
            tasks.append(asyncio.create_task(python(FAMILY + STAY, folder)))
            await asyncio.to_thread(wait_until, (folder / "pids").exists)
        tasks[0].cancel()
        await asyncio.sleep(0)
        tasks[0].cancel()
        await asyncio.wait(tasks[:1])
        return [len(survivors(folder)) for folder in folders]

    assert asyncio.run(scenario()) == [0, 5]
    assert survivors(folders[1]) == []


def test_cancelling_during_the_start_ends_the_tree(tmp_path):
    async def scenario():
        earlier = set(psutil.Process().children())
        task = asyncio.create_task(python(FAMILY + STAY, tmp_path))
        while len(set(psutil.Process().children()) - earlier) < 2:  # it and its watchdog
            await asyncio.sleep(0)
        wait_until((tmp_path / "pids").exists)  # holds the loop, so the start cannot complete
        task.cancel()
        await asyncio.wait([task], timeout=20)
        return survivors(tmp_path)

    assert asyncio.run(scenario()) == []


def test_the_tree_dies_when_its_owner_is_killed(tmp_path):
    argv = [sys.executable, "-c", FAMILY + STAY]
    owner = (
        "import asyncio; from advpanel.process import run_process;"
        f"asyncio.run(run_process({argv!r}, cwd='.', env={{}}))"
    )
    with subprocess.Popen([sys.executable, "-c", owner], cwd=tmp_path) as process:
        wait_until((tmp_path / "pids").exists)
        assert len(survivors(tmp_path)) == 5
        process.kill()
    wait_until(lambda: not survivors(tmp_path))


@pytest.mark.parametrize("turns", [2, 3])
def test_a_kill_during_the_start_leaves_no_process_or_folder(tmp_path, turns):
    # It leaves an unmarked orphan, which makes the folder anew for as long as it lives.
    orphan = 'echo $$ > "$0"/pid; while :; do /bin/mkdir -p "$PWD"; /bin/sleep 0.01; done'
    script = f"/usr/bin/env -i /bin/sh -c '{orphan}' \"$0\" &"
    owner = f"""
import asyncio, os, time
from advpanel.process import run_process
from advpanel.scratch import temporary_folder

async def main(folder):
    argv = ["/bin/sh", "-c", {script!r}, os.getcwd()]
    task = asyncio.create_task(run_process(argv, cwd=folder, env={{}}))
    for _ in range({turns}):
        await asyncio.sleep(0)
    while not (os.path.exists("pid") and os.path.getsize("pid")):
        time.sleep(0.01)
    os.kill(os.getpid(), 9)

with temporary_folder("test") as folder:
    asyncio.run(main(folder))
"""
    killed = subprocess.run(
        [sys.executable, "-c", owner], cwd=tmp_path, env={"TMPDIR": str(tmp_path)}, timeout=60
    )
    assert killed.returncode == -9
    wait_until(lambda: not is_alive(int((tmp_path / "pid").read_text())))
    wait_until(lambda: not list(tmp_path.glob("advpanel-*")))


@pytest.mark.parametrize("turns", range(1, 6))
def test_a_loop_can_shut_down_during_the_start(tmp_path, turns):
    sleeper = [sys.executable, "-S", "-c", "import time; time.sleep(600)"]
    owner = f"""
import asyncio, psutil
from advpanel.process import _alive, run_process

async def main():
    task = asyncio.create_task(run_process({sleeper!r}, cwd=".", env={{}}))
    for _ in range({turns}):
        await asyncio.sleep(0)

asyncio.run(main())
assert not any(map(_alive, psutil.Process().children()))
"""
    assert subprocess.run([sys.executable, "-c", owner], cwd=tmp_path, timeout=30).returncode == 0
