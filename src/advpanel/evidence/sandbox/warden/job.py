"""One run, as the runner hands it to the warden, and the scratch folder that they share."""

import os
from types import SimpleNamespace

# The names inside a scratch folder. A check can reach only the first three.
WORK = "work"
TEMPORARY = "tmp"
INTERPRETER = "python"
REPORT = "report"
WARDEN_LOCK = "warden.lock"


class Job(SimpleNamespace):
    mechanism: str
    program: str
    scratch: str
    argv: list[str]
    start: str
    env: dict[str, str]
    readable: list[str]
    links: dict[str, str]
    hidden: list[str]
    writable: list[str]
    seconds: float
    memory: int
    reserved: int
    processes: int
    disk: int


def lock(path: str) -> int:
    """Wait for the lock on a file or folder. Closing the descriptor, or dying, releases it."""
    import fcntl  # Windows has none, and must still be able to import the package.

    descriptor = os.open(path, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    return descriptor


def remove(scratch: str) -> None:
    # A check can leave folders that are unreadable, or nested too deep for shutil.rmtree.
    argv = ["sh", "-c", 'chmod -R u+rwx "$0" 2>/dev/null; exec rm -rf "$0"', scratch]
    os.waitpid(os.posix_spawn("/bin/sh", argv, {"PATH": "/usr/bin:/bin"}), 0)
