"""Every attempt here aims at something the test set up, and is small enough to do no harm."""

import asyncio
import os
import select
import shutil
import site
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import psutil
import pytest

from advpanel.errors import UsageError
from advpanel.evidence.sandbox import Limits, NoSandbox, Sandbox, find_sandbox

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="tests the Linux mechanisms")

MB = 2**20
BWRAP = os.environ.get("ADVPANEL_TEST_BWRAP") or shutil.which("bwrap")

# Prints the name of each attempt that was not refused.
ATTEMPTS = """
import os, socket, sys
for name, code in {attempts!r}.items():
    try:
        exec(code)
        print(name)
    except OSError:
        pass
print("done")
"""

# Leaves a grandchild in a session of its own with no variables, then waits `seconds`.
DETACH = """
import os, sys, time
if not os.fork():
    os.setsid()
    if not os.fork():
        code = "import time; open('started', 'w'); time.sleep(20)"
        os.execve(sys.executable, [sys.executable, "-c", code, {mark!r}], {{}})
    os._exit(0)
while not os.path.exists("started"):
    time.sleep(0.01)
print("detached")
time.sleep({seconds})
"""


@pytest.fixture(scope="module", params=["sandlock", "bubblewrap"])
def mechanism(request):
    if request.param == "sandlock":
        if pytest.importorskip("sandlock").landlock_abi_version() < 3:
            pytest.skip("this kernel's Landlock is too old")
        return "sandlock", ""
    trial = [BWRAP, "--unshare-all", "--unshare-user", "--disable-userns", "--ro-bind", "/", "/"]
    if not BWRAP or subprocess.run([*trial, "--proc", "/proc", "/bin/true"]).returncode:
        pytest.skip("bubblewrap does not work here")
    return "bubblewrap", BWRAP


@pytest.fixture
def sandbox(mechanism):
    return Sandbox(*mechanism)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """The folder that holds the runs' own folders."""
    folder = tmp_path / "scratch space"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


def python(sandbox, code, files=None, **limits):
    files = {"check.py": code, **(files or {})}
    return asyncio.run(sandbox.run(["python", "check.py"], files, Limits(**limits)))


def shell(sandbox, code, files=None, **limits):
    return asyncio.run(sandbox.run(["sh", "-c", code], files or {}, Limits(**limits)))


def succeeded(sandbox, **attempts):
    run = python(sandbox, ATTEMPTS.format(attempts=attempts))
    *names, last = run.stdout.split() or [run.stderr]
    assert last == "done", run.stderr
    return names


def marked(mark):
    return [p for p in psutil.process_iter(["cmdline"]) if mark in (p.info["cmdline"] or [])]


def eventually(condition):
    for _ in range(400):
        if condition():
            return True
        time.sleep(0.05)
    return False


def test_a_check_uses_its_files_and_the_standard_library(sandbox, scratch):
    code = """
import asyncio, sqlite3, ssl, sys, tempfile
from concurrent.futures import ThreadPoolExecutor
from pkg.word import WORD
with tempfile.TemporaryDirectory(), ThreadPoolExecutor(8) as pool:
    print(WORD, sum(pool.map(abs, range(9))), asyncio.run(asyncio.to_thread(int, "7")))
print(sys.version, repr(sys.stdin.read()), sys.flags.hash_randomization, file=sys.stderr)
exit(3)
"""
    run = python(sandbox, code, {"pkg/word.py": "WORD = '日本語'"})
    assert (run.stdout, run.stderr) == ("日本語 36 7\n", f"{sys.version} '' 1\n")
    assert (run.exit_code, run.stopped, run.changed) == (3, None, ())
    assert not list(scratch.iterdir())


def test_the_shell_finds_python_and_the_system_tools(sandbox):
    code = "sort n | head -1 | awk '{print $1}'; python3 -c 'import m'; ls; echo e >/dev/stderr"
    run = shell(sandbox, code, {"n": "b\na\n", "m.py": "print(2)"})
    assert (run.stdout, run.stderr, run.exit_code) == ("a\n2\nm.py\nn\n", "e\n", 0)


def test_two_runs_give_the_same_traceback(sandbox):
    first, second = (python(sandbox, "import os; print(os.getcwd()); 1 / 0") for _ in range(2))
    assert first == second
    assert 'File "/sandbox/work/check.py"' in first.stderr


def test_a_crash_and_bytes_that_are_not_text_are_reported(sandbox):
    run = python(sandbox, "import os, ctypes; os.write(1, b'a\\xff'); ctypes.string_at(0)")
    assert (run.stdout, run.exit_code) == ("a\ufffd", 139)


def test_altered_files_are_found_from_outside(sandbox):
    files = dict.fromkeys(["kept", "edited", "removed", "linked", "pipe", "d/moved"], "1\n")
    code = "echo 2 >edited; rm removed pipe; ln -sf kept linked; mkfifo pipe; mv d e; ln -s e d"
    assert shell(sandbox, code, files).changed == tuple(files)[1:]


@pytest.mark.parametrize("name", ["../out", "a/../../out", "{scratch}/out", "", "a\0"])
def test_a_file_cannot_be_given_outside_the_folder(name, scratch):
    with pytest.raises(UsageError):
        shell(Sandbox("sandlock"), "true", {name.format(scratch=scratch): "x"})
    assert not list(scratch.iterdir())


def test_concurrent_runs_keep_apart(sandbox):
    async def several():
        runs = (sandbox.run(["sh", "-c", "cat *"], {f"f{n}": str(n)}) for n in range(6))
        return await asyncio.gather(*runs)

    assert [run.stdout for run in asyncio.run(several())] == list("012345")


def test_no_listener_is_reached(sandbox, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path, name = str(tmp_path / "s"), f"\0{uuid.uuid4()}"
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.create_server("s", family=socket.AF_UNIX) as unix,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as abstract,
    ):
        udp.bind(("127.0.0.1", 0))
        abstract.bind(name)
        assert not succeeded(
            sandbox,
            tcp=f"socket.socket().connect({tcp.getsockname()})",
            multipath=f"socket.socket(proto=262).connect({tcp.getsockname()})",
            udp=f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
            unix=f"socket.socket(socket.AF_UNIX).connect({path!r})",
            pair=f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', {name!r})",
        )
        assert select.select([tcp, udp, unix, abstract], [], [], 0)[0] == []


def test_a_canary_is_neither_read_nor_altered(sandbox, clean_environment):
    canary = clean_environment / "canary"
    canary.write_text("secret")
    before, path = canary.stat(), repr(str(canary))
    assert succeeded(
        sandbox,
        own_file="open('mine', 'w')",
        read=f"open({path})",
        list=f"os.listdir(os.path.dirname({path}))",
        write=f"open({path}, 'a')",
        truncate=f"os.truncate({path}, 0)",
        open_truncating=f"os.open({path}, os.O_RDONLY | os.O_TRUNC)",
        chmod=f"os.chmod({path}, 0o777)",
        chown=f"os.chown({path}, os.getuid(), -1)",
        touch=f"os.utime({path})",
        attribute=f"os.setxattr({path}, 'user.x', b'x')",
        link=f"os.link({path}, 'hard')",
        symlink=f"os.symlink({path}, 'soft'); open('soft')",
        rename=f"os.rename({path}, 'moved')",
        unlink=f"os.unlink({path})",
        create=f"open({path} + '2', 'w')",
        report="open('../report', 'w')",
    ) == ["own_file"]
    after = canary.stat()
    assert (after.st_ctime_ns, after.st_mode) == (before.st_ctime_ns, before.st_mode)
    assert canary.read_text() == "secret"


def test_installed_packages_and_settings_are_out_of_reach(sandbox):
    base = site.getsitepackages([sys.base_prefix])[0]
    assert not succeeded(
        sandbox,
        environment=f"open({pytest.__file__!r})",
        base=f"os.stat(next(os.scandir({base!r}), ''))",
        settings="open('/etc/passwd')",
    )


def test_variables_and_other_processes_are_out_of_reach(sandbox, monkeypatch):
    monkeypatch.setenv("CANARY", "secret")
    assert "secret" not in shell(sandbox, "env").stdout
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as other:
        assert not succeeded(
            sandbox,
            variables=f"open('/proc/{other.pid}/environ').read()",
            command=f"open('/proc/{other.pid}/cmdline').read()",
            signal=f"os.kill({other.pid}, 15)",
            priority=f"os.setpriority(os.PRIO_PROCESS, {other.pid}, 19)",
            limits=f"import resource; resource.prlimit({other.pid}, resource.RLIMIT_CORE, (0, 0))",
        )
        other.communicate(b"\n")
    assert other.returncode == 0


def test_a_check_has_no_capabilities_even_under_root(sandbox):
    code = """
import ctypes
header, sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
print(ctypes.CDLL(None).capget(header, sets), sum(sets))
"""
    assert python(sandbox, code).stdout == "0 0\n"


def test_nothing_outlives_a_finished_run(sandbox):
    mark = uuid.uuid4().hex
    run = python(sandbox, DETACH.format(mark=mark, seconds=0))
    assert (run.stdout, run.exit_code) == ("detached\n", 0)
    assert not marked(mark)


def test_nothing_outlives_its_time(sandbox, scratch):
    mark = uuid.uuid4().hex
    run = python(sandbox, DETACH.format(mark=mark, seconds=20), seconds=2)
    assert (run.stdout, run.stopped, run.exit_code) == ("detached\n", "time", None)
    assert not marked(mark)
    assert not list(scratch.iterdir())


def test_a_process_that_keeps_changing_its_id_is_ended(sandbox, scratch):
    fcntl = pytest.importorskip("fcntl")
    code = """
import fcntl, os, time
fcntl.flock(file := open("new", "w"), fcntl.LOCK_EX)
os.rename("new", "locked")
if not os.fork():
    for _ in range(1000):
        if os.fork():
            os._exit(0)
        os.setsid()
        time.sleep(0.002)
time.sleep(5)
"""

    async def cancel():
        run = asyncio.create_task(sandbox.run(["python", "-c", code], {}))
        assert await asyncio.to_thread(eventually, lambda: any(scratch.glob("*/work/locked")))
        with next(scratch.glob("*/work/locked")).open() as file:
            with pytest.raises(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            run.cancel()
            await asyncio.wait([run])
            # The lock is free only if every process that shared it is gone.
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)

    asyncio.run(cancel())


def test_nothing_outlives_a_cancellation(sandbox, scratch):
    mark = uuid.uuid4().hex

    async def cancel():
        files = {"check.py": DETACH.format(mark=mark, seconds=20)}
        run = asyncio.create_task(sandbox.run(["python", "check.py"], files))
        assert await asyncio.to_thread(eventually, lambda: marked(mark))
        run.cancel()
        await asyncio.wait([run])
        assert run.cancelled()

    asyncio.run(cancel())
    assert not marked(mark)
    assert not list(scratch.iterdir())


def test_nothing_outlives_a_killed_advpanel(mechanism, scratch):
    mark = uuid.uuid4().hex
    files = {"check.py": DETACH.format(mark=mark, seconds=60)}
    code = f"""
import asyncio
from advpanel.evidence.sandbox import Limits, Sandbox
asyncio.run(Sandbox{mechanism}.run(["python", "check.py"], {files}, Limits(seconds=60)))
"""
    with subprocess.Popen([sys.executable, "-c", code]) as advpanel:
        started = eventually(lambda: marked(mark))
        advpanel.kill()
    assert started
    assert eventually(lambda: not list(scratch.iterdir()))
    assert not marked(mark)


@pytest.mark.parametrize(
    "code",
    [
        "held = b'x' * 300 * 2**20",
        "import os, time; os.fork(); os.fork(); held = b'x' * 40 * 2**20; time.sleep(5)",
    ],
    ids=["at once", "across processes"],
)
def test_memory_is_bounded(sandbox, code):
    run = python(sandbox, code, memory=100 * MB)
    assert (run.stopped, run.exit_code) == ("memory", None)


def test_processes_are_bounded(sandbox):
    code = """
import os, time
for _ in range(60):
    if not os.fork():
        time.sleep(5)
        os._exit(0)
time.sleep(5)
"""
    run = python(sandbox, code, processes=8)
    if sandbox.name == "bubblewrap" and os.getuid() == 0:
        assert "limit on processes" in run.stderr
    else:
        assert "BlockingIOError" in run.stderr


def test_threads_are_bounded(sandbox):
    code = """
import threading, time
threading.stack_size(2**18)
for _ in range(60):
    threading.Thread(target=time.sleep, args=[5], daemon=True).start()
time.sleep(5)
"""
    run = python(sandbox, code, processes=8)
    assert "limit on processes" in run.stderr or "can't start new thread" in run.stderr


@pytest.mark.parametrize(
    "opened",
    ["open(str(n), 'wb')", "tempfile.TemporaryFile()", "open(os.memfd_create('m'), 'wb')"],
)
def test_disk_is_bounded(sandbox, opened):
    code = f"""
import os, tempfile, time
for file in (files := [{opened} for n in range(16)]):
    file.write(b"x" * 2**20)
time.sleep(5)
"""
    run = python(sandbox, code, disk=4 * MB)
    assert run.stopped == "output"
    assert "limit on disk" in run.stderr


def test_one_file_cannot_pass_the_disk_limit(sandbox):
    run = python(sandbox, "open('f', 'wb').truncate(16 * 2**20)", disk=4 * MB)
    assert "File too large" in run.stderr


def test_awkward_folders_are_removed(sandbox, scratch):
    code = """
import os
os.mkdir("closed", 0o300)
open("closed/file", "w")
for _ in range(1200):
    os.mkdir("d")
    os.chdir("d")
"""
    python(sandbox, code)
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_output_is_bounded(sandbox, stream):
    run = python(sandbox, f"import sys; sys.{stream}.write('x' * 2**22)", output=1000)
    assert (getattr(run, stream), run.stopped, run.exit_code) == ("x" * 1000, "output", None)


def test_a_mechanism_that_does_not_start_gives_no_exit_code(tmp_path):
    run = shell(Sandbox("bubblewrap", str(tmp_path / "missing")), "true")
    assert run.exit_code is None
    assert "did not start" in run.stderr


def test_the_best_working_mechanism_is_found(mechanism, clean_environment):
    name, program = mechanism
    if program:
        (clean_environment / "bin" / "bwrap").symlink_to(program)
    found = asyncio.run(find_sandbox())
    assert found.name in ({name, "sandlock"} if os.getuid() == 0 else {name})
    assert sys.version.split()[0] in found.runtime


def test_a_mechanism_that_contains_nothing_fails_the_probe(clean_environment, monkeypatch):
    bwrap = clean_environment / "bin" / "bwrap"
    bwrap.write_text('#!/bin/sh\nwhile [ "$1" != python ]; do shift; done\nLEAK=1 exec "$@"\n')
    bwrap.chmod(0o755)
    (clean_environment / "sandlock.py").write_text("raise ImportError('not built')")
    monkeypatch.syspath_prepend(clean_environment)
    found = asyncio.run(find_sandbox())
    assert isinstance(found, NoSandbox)
    for fault in ("read a file", "reach the network", "see advpanel's variables", "not built"):
        assert fault in found.reason
    assert "bubblewrap" in found.fix


def test_another_platform_is_told_how_to_get_a_sandbox(monkeypatch):
    with asyncio.Runner() as runner:
        runner.get_loop()
        monkeypatch.setattr(sys, "platform", "win32")
        assert "WSL" in runner.run(find_sandbox()).fix


def test_the_package_imports_where_there_is_no_fcntl():
    code = "import asyncio, sys; sys.modules['fcntl'] = None; import advpanel.evidence.sandbox"
    assert subprocess.run([sys.executable, "-c", code], cwd=Path.home()).returncode == 0
