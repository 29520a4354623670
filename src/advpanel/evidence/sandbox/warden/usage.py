"""Find, measure and end all the processes of a check. Kernel limits count only one at a time."""

# pathlib is too slow to import for every check.
# ruff: noqa: PTH116, PTH123, PTH208

import ctypes
import os
import signal
import sys
from contextlib import suppress

from .job import Job

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
BLOCK = 4096
# Room for the processes and threads of the mechanism itself.
SPARE_TASKS = 16
# A process or file can vanish between any two calls.
GONE = (FileNotFoundError, ProcessLookupError, NotADirectoryError)


def adopt_orphans() -> None:
    """Keep every process of the check a descendant of this one, however it detaches itself."""
    if sys.platform != "linux":
        return
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError("this kernel does not let a process adopt orphans")
    if not os.access("/proc/thread-self/children", os.R_OK):
        raise OSError("this kernel does not list the children of a process")


def die_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)


def end_all(check: int) -> None:
    with suppress(ChildProcessError):
        while True:
            # Raises once no child is left. Until then, the ids below cannot have been reused.
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            for process in _processes(check):
                with suppress(ProcessLookupError):
                    os.kill(process, signal.SIGKILL)


def passed_limit(job: Job, check: int) -> str | None:
    processes = _processes(check)
    if sum(len(_entries(f"/proc/{p}/task")) for p in processes) > job.processes + SPARE_TASKS:
        return "processes"
    if sum(map(_memory, processes)) > job.memory:
        return "memory"
    try:
        if sum(map(folder_size, job.writable)) + _unlinked_size(processes) > job.disk:
            return "disk"
    except OSError:
        # A folder that cannot be measured could hold any amount.
        return "disk"
    return None


def folder_size(root: str) -> int:
    """Every entry counts as a block at least, which also bounds their number."""
    size, folders = 0, [root]
    while folders:
        with suppress(*GONE), os.scandir(folders.pop()) as entries:
            for entry in entries:
                with suppress(*GONE):
                    size += max(BLOCK, entry.stat(follow_symlinks=False).st_blocks * 512)
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
    return size


def _processes(check: int) -> list[int]:
    if sys.platform != "linux":
        return [check]  # Seatbelt lets it start no other.
    found = [os.getpid()]
    for process in found:
        for thread in _entries(f"/proc/{process}/task"):
            found += map(int, _read(f"/proc/{process}/task/{thread}/children").split())
    return found[1:]


def _memory(process: int) -> int:
    if sys.platform != "linux":
        with os.popen(f"/bin/ps -o rss= -p {process}") as listing:
            return int(listing.read().strip() or 0) * 1024
    lines = _read(f"/proc/{process}/status").splitlines()
    private = (b"RssAnon:", b"RssShmem:", b"VmSwap:")
    return sum(int(line.split()[1]) for line in lines if line.startswith(private)) * 1024


def _unlinked_size(processes: list[int]) -> int:
    """Files that are open but have no name take space without showing in any folder."""
    sizes = {}
    for process in processes:
        for descriptor in _entries(f"/proc/{process}/fd"):
            with suppress(*GONE, PermissionError):
                file = os.stat(f"/proc/{process}/fd/{descriptor}")
                if file.st_nlink == 0:
                    sizes[file.st_dev, file.st_ino] = file.st_blocks * 512
    return sum(sizes.values())


def _entries(folder: str) -> list[str]:
    with suppress(*GONE, PermissionError):
        return os.listdir(folder)
    return []


def _read(path: str) -> bytes:
    with suppress(*GONE), open(path, "rb") as file:
        return file.read()
    return b""
