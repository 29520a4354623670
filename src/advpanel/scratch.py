"""Temporary folders that are removed even if this process is killed."""

import errno
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Sleeps on a pipe from us, so it also wakes if we are killed. A check can leave folders that are
# unreadable, or nested too deep for shutil.rmtree.
_REMOVER = 'read -r line; rm -rf "$FOLDER" && exit; chmod -R u+rwx "$FOLDER"; exec rm -rf "$FOLDER"'

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

_lifelines: dict[Path, int] = {}


@contextmanager
def temporary_folder(purpose: str) -> Iterator[Path]:
    """An empty, private folder. Its path holds no link."""
    prefix = f"advpanel-{purpose}-"
    if sys.platform == "win32":
        with tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True) as name:
            yield Path(name).resolve()
        return
    folder = Path(tempfile.gettempdir()).resolve() / f"{prefix}{os.urandom(8).hex()}"
    # The remover starts first, so there is no moment at which a kill would leave the folder.
    remover = subprocess.Popen(
        ["/bin/sh", "-c", _REMOVER, "advpanel-remover"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env={"FOLDER": str(folder), "PATH": "/usr/bin:/bin"},
        start_new_session=True,
    )
    assert remover.stdin
    _lifelines[folder] = remover.stdin.fileno()
    try:
        folder.mkdir(mode=0o700)
        yield folder
    finally:
        del _lifelines[folder]
        remover.communicate(b"\n")


def lifelines(path: Path) -> list[int]:
    """After a kill, the temporary folders around `path` last while a process has these open."""
    return [_lifelines[folder] for folder in (path, *path.parents) if folder in _lifelines]
