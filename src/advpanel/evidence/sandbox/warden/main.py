"""The life of one check: start it confined, watch it, end it."""

# pathlib is too slow to import for every check.
# ruff: noqa: PTH110, PTH123

import marshal
import os
import select
import signal
import sys
import time
from contextlib import suppress

from . import usage
from .job import REPORT, WARDEN_LOCK, Job, lock, remove
from .mechanisms import MECHANISMS

POLL_SECONDS = 0.01
FEW_DESCRIPTORS = 64


def main() -> None:
    job = Job(**marshal.loads(sys.stdin.buffer.read()))
    lock(f"{job.scratch}/{WARDEN_LOCK}")
    lifeline = _detach()
    try:
        outcome = _supervise(job, lifeline)
        with open(f"{job.scratch}/{REPORT}", "w") as report:
            report.write(outcome)
    except OSError as error:
        print(f"The sandbox failed: {error}", file=sys.stderr, flush=True)
    _clear_up(job)
    os._exit(0)


def _supervise(job: Job, lifeline: int) -> str:
    usage.adopt_orphans()
    if not (check := os.fork()):
        _become_check(job)
    try:
        return _watch(job, check, lifeline)
    finally:
        usage.end_all(check)


def _detach() -> int:
    """Go on outside the process tree that was launched, leaving a process there that waits.

    That tree is killed on too much output, a cancellation or advpanel's death, and the warden must
    survive to catch processes that fork as they are killed. Returns a pipe that closes with it.
    """
    lifeline, launcher_alive = os.pipe()
    finished, warden_alive = os.pipe()
    if between := os.fork():
        os.close(warden_alive)
        os.waitpid(between, 0)
        os.read(finished, 1)
        os._exit(0)
    os.close(launcher_alive)
    os.setsid()
    if os.fork():
        os._exit(0)
    return lifeline


def _become_check(job: Job) -> None:
    try:
        usage.die_with_parent()
        os.chdir(job.start)
        os._exit(MECHANISMS[job.mechanism](job))
    except Exception as error:
        print(f"The sandbox did not start: {error}", file=sys.stderr, flush=True)
    finally:
        # Any exit code could be mistaken for the check's own.
        os.kill(os.getpid(), signal.SIGKILL)


def _watch(job: Job, check: int, lifeline: int) -> str:
    """The exit code or the name of the limit that was passed; nothing once nobody is waiting."""
    pause, deadline = POLL_SECONDS, time.monotonic() + job.seconds
    while not select.select([lifeline], [], [], pause)[0]:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == check:
                return str(os.waitstatus_to_exitcode(ended[1]))
        if time.monotonic() > deadline:
            return "time"
        started = time.process_time()
        if limit := usage.passed_limit(job, check):
            return limit
        # A large folder is slow to measure, and the check needs the processor more.
        pause = POLL_SECONDS + time.process_time() - started
    return ""


def _clear_up(job: Job) -> None:
    """Let the runner go on, and remove the scratch folder if it dies before it does so."""
    # Among these are the output pipes, the launcher's pipe and the warden's lock.
    os.closerange(0, FEW_DESCRIPTORS)
    with suppress(FileNotFoundError):
        lock(job.scratch)
    if os.path.exists(job.scratch):
        remove(job.scratch)
