"""The life of one check: start it confined, watch it, end it."""

# pathlib is too slow to import for every check.
# ruff: noqa: PTH123

import marshal
import os
import select
import signal
import sys
import time

from . import usage
from .job import REPORT, RUNNER_LOCK, WARDEN_LOCK, WORK, Job, lock, remove
from .mechanisms import MECHANISMS

POLL_SECONDS = 0.01


def main() -> None:
    job = Job(**marshal.loads(sys.stdin.buffer.read()))
    held = lock(f"{job.scratch}/{WARDEN_LOCK}")
    lifeline = _detach()
    usage.adopt_orphans()
    if not (check := os.fork()):
        _become_check(job)
    try:
        outcome = _watch(job, check, lifeline)
    finally:
        usage.end_all(check)
    if outcome:
        with open(f"{job.scratch}/{REPORT}", "w") as report:
            report.write(outcome)
    else:
        _clear_up(job, held)
    os._exit(0)


def _detach() -> int:
    """Go on outside the process tree that was launched, leaving a process there that waits.

    That tree is killed at a timeout, a cancellation or advpanel's death, and the warden must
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
        os.chdir(f"{job.scratch}/{WORK}")
        os._exit(MECHANISMS[job.mechanism](job))
    except Exception as error:
        print(f"The sandbox did not start: {error}", file=sys.stderr, flush=True)
    finally:
        # Any exit code could be mistaken for the check's own.
        os.kill(os.getpid(), signal.SIGKILL)


def _watch(job: Job, check: int, lifeline: int) -> str | None:
    """The exit code or the name of the limit that was passed; None once nobody is waiting."""
    pause = POLL_SECONDS
    while not select.select([lifeline], [], [], pause)[0]:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == check:
                return str(os.waitstatus_to_exitcode(ended[1]))
        started = time.process_time()
        if limit := usage.passed_limit(job, check):
            return limit
        # A large folder is slow to measure, and the check needs the processor more.
        pause = POLL_SECONDS + time.process_time() - started
    return None


def _clear_up(job: Job, held: int) -> None:
    """Remove the scratch folder if the runner dies before it does so."""
    for descriptor in (1, 2, held):
        os.close(descriptor)
    try:
        lock(f"{job.scratch}/{RUNNER_LOCK}")
    except FileNotFoundError:
        return
    remove(job.scratch)
