"""Run a program to its end, and leave none of its descendants alive."""

import asyncio
import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import psutil

OUTPUT_LIMIT = 16 * 2**20
_GRACE_SECONDS = 2.0  # for killed processes to vanish, and again for their pipes to drain
_STDOUT, _STDERR = 1, 2
_UNKNOWN = -1  # as a leader, it leaves only the marker to go by


@dataclass(frozen=True)
class Finished:
    stdout: bytes
    stderr: bytes
    exit_code: int | None  # None if we ended it; negative for a signal from elsewhere
    overflowed: bool
    timed_out: bool


async def run_process(
    argv: Sequence[str],
    *,
    stdin: bytes = b"",
    cwd: str | Path,
    env: Mapping[str, str],
    timeout: float | None = None,
    output_limit: int = OUTPUT_LIMIT,
    stop_on: Callable[[bytes], bool] | None = None,
) -> Finished:
    """Run `argv` with no shell, and end its whole tree on return or cancellation.

    The run stops early after `timeout` seconds, when either stream passes `output_limit` bytes,
    or when `stop_on` accepts a line of standard output. A failure to start raises OSError.
    The program gets `env` plus one ADVPANEL_TREE_* variable, which marks its descendants.
    """
    tree = _Tree(f"ADVPANEL_TREE_{os.urandom(8).hex().upper()}", time.time())
    child = _Child(stdin, output_limit, stop_on)
    with _watched(tree, Path(cwd)) as announce:
        start = asyncio.get_running_loop().subprocess_exec(
            lambda: child,
            *argv,
            cwd=cwd,
            env={**env, tree.marker: "1"},
            start_new_session=True,
            preexec_fn=announce,
        )
        transport = await _started(start, child, tree)
        with contextlib.closing(transport):
            try:
                timed_out = not await _within(timeout, child.done)
                exit_code = transport.get_returncode()
            finally:
                tree.end()
                await _within(_GRACE_SECONDS, child.exited)
            await _within(_GRACE_SECONDS, child.drained)
    stdout, stderr = bytes(child.output[_STDOUT]), bytes(child.output[_STDERR])
    return Finished(stdout, stderr, exit_code, child.overflowed, timed_out)


async def _started(
    start: Coroutine[None, None, tuple[asyncio.SubprocessTransport, object]],
    child: "_Child",
    tree: "_Tree",
) -> asyncio.SubprocessTransport:
    loop = asyncio.get_running_loop()
    starting = loop.create_task(start)
    try:
        transport, _ = await asyncio.shield(starting)
    except asyncio.CancelledError:  # left to itself, asyncio would kill the first process only
        # A loop that shuts down cancels the start as well, which then waits for ever on pipes
        # that it never connected. Another cancellation ends that wait.
        loop.call_later(_GRACE_SECONDS, starting.cancel)
        try:
            transport, _ = await starting
        except (OSError, asyncio.CancelledError):
            tree.end()
        else:
            tree.leader = transport.get_pid()
            with contextlib.closing(transport):
                tree.end()
                await _within(_GRACE_SECONDS, child.exited)
        raise
    tree.leader = transport.get_pid()
    return transport


class _Child(asyncio.SubprocessProtocol):
    """Unlike asyncio's Process, this sees the exit while a grandchild still holds the pipes."""

    def __init__(self, stdin: bytes, limit: int, stop_on: Callable[[bytes], bool] | None) -> None:
        self.output = {_STDOUT: bytearray(), _STDERR: bytearray()}
        self.overflowed = False
        self.done, self.exited, self.drained = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._stdin, self._limit, self._stop_on = stdin, limit, stop_on
        self._open_line = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        pipe = transport.get_pipe_transport(0)
        assert isinstance(pipe, asyncio.WriteTransport)
        pipe.write(self._stdin)
        pipe.close()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        room = self._limit - len(self.output[fd])
        self.output[fd] += data[:room]
        if len(data) > room:
            self.overflowed = True
            self.done.set()
        elif fd == _STDOUT and self._stop_on:
            *lines, self._open_line = (self._open_line + data).split(b"\n")
            if any(map(self._stop_on, lines)):
                self.done.set()

    def process_exited(self) -> None:
        self.exited.set()
        self.done.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()


async def _within(seconds: float | None, event: asyncio.Event) -> bool:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


@dataclass
class _Tree:
    marker: str
    started: float
    leader: int = _UNKNOWN

    def end(self) -> None:
        """Kill until nothing is left. It blocks, so a second cancellation cannot cut it short."""
        import psutil

        deadline = time.monotonic() + _GRACE_SECONDS
        doomed: set[psutil.Process] = set()
        while doomed := set(filter(_alive, doomed | self._members())):
            # Parents first, or a shell would see its child die and start its next command.
            for process in sorted(doomed, key=lambda p: (p.pid != self.leader, p.pid)):
                with contextlib.suppress(psutil.Error):
                    process.kill()
            if time.monotonic() > deadline:
                return
            time.sleep(0.002)

    def _members(self) -> "set[psutil.Process]":
        """The leader's session, whatever inherited the marker, and the descendants of both."""
        import psutil

        found: set[psutil.Process] = set()
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if process in found:  # its descendants are too, and each search is slow
                    continue
                in_session = sys.platform != "win32" and os.getsid(pid) == self.leader
                # Start times are coarse. An older process is not ours, so it is left unread.
                recent = process.create_time() > self.started - _GRACE_SECONDS
                if in_session or (recent and self.marker in process.environ()):
                    found.add(process)
                    found.update(process.children(recursive=True))
        return found


@contextlib.contextmanager
def _watched(tree: _Tree, cwd: Path) -> Iterator[Callable[[], object] | None]:
    """Gives what the new process calls to name itself, since we may not live to learn its id."""
    if sys.platform == "win32":
        yield None
        return
    with _start_watchdog(tree, cwd) as watchdog:
        assert watchdog.stdin
        pipe = watchdog.stdin.fileno()
        try:
            yield lambda: os.write(pipe, b"%d\n" % os.getpid())
        finally:
            watchdog.kill()


def _start_watchdog(tree: _Tree, cwd: Path) -> "subprocess.Popen[bytes]":
    """Start a shell that sleeps on a pipe from us, and ends the tree if we are killed."""
    from advpanel.scratch import lifelines  # as a script, this file imports nothing of ours

    sweep = [sys.executable, "-P", __file__, tree.marker, str(tree.started)]
    script = 'read -r leader; read -r line; exec "$@" $leader'
    return subprocess.Popen(
        ["/bin/sh", "-c", script, "advpanel-watchdog", *sweep],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=lifelines(cwd),  # or the tree could write in a folder that was just removed
        start_new_session=True,
    )


def _alive(process: "psutil.Process") -> bool:
    import psutil

    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


if __name__ == "__main__":
    _Tree(sys.argv[1], float(sys.argv[2]), *map(int, sys.argv[3:])).end()
