"""Which runs are going now. The system lets go of a lock however its process ends.

Each run locks one byte of one empty file, so nothing is left to clear up, and a lock can be seen
without being taken.
"""

import hashlib
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

_BUSY = (BlockingIOError, PermissionError)


@dataclass
class _Open:
    descriptor: int
    runs: set[str] = field(default_factory=set)


# These locks belong to the whole process: it is never refused its own, and closing any descriptor
# of the file drops them all. So each file is opened once, and its runs are listed here.
_files: dict[Path, _Open] = {}
_guard = threading.Lock()


class RunLocks:
    def __init__(self, folder: Path) -> None:
        self._path = folder.resolve() / "running.lock"

    def acquire(self, run: str) -> bool:
        with self._file(run, os.O_RDWR | os.O_CREAT) as file:
            if run in file.runs:
                return False
            try:
                _lock(file.descriptor)
            except _BUSY:
                return False
            file.runs.add(run)
            return True

    def release(self, run: str) -> None:
        with self._file(run, os.O_RDWR) as file:
            file.runs.remove(run)
            _unlock(file.descriptor)

    def is_held(self, run: str) -> bool:
        if not self._path.exists():
            return False
        with self._file(run, os.O_RDONLY) as file:
            try:
                _test(file.descriptor)
            except _BUSY:
                return True
            return run in file.runs

    @contextmanager
    def _file(self, run: str, flags: int) -> Iterator[_Open]:
        """The file, at the run's byte. It stays open while this process holds any run."""
        with _guard:
            if self._path not in _files:
                _files[self._path] = _Open(os.open(self._path, flags, 0o600))
            file = _files[self._path]
            try:
                byte = int.from_bytes(hashlib.sha256(run.encode()).digest()[:5])
                os.lseek(file.descriptor, byte, os.SEEK_SET)
                yield file
            finally:
                if not file.runs:
                    os.close(_files.pop(self._path).descriptor)


if sys.platform == "win32":
    import msvcrt

    def _lock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

    def _unlock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

    def _test(descriptor: int) -> None:
        _lock(descriptor)
        _unlock(descriptor)

else:

    def _lock(descriptor: int) -> None:
        os.lockf(descriptor, os.F_TLOCK, 1)

    def _unlock(descriptor: int) -> None:
        os.lockf(descriptor, os.F_ULOCK, 1)

    def _test(descriptor: int) -> None:
        os.lockf(descriptor, os.F_TEST, 1)
