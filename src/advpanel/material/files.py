"""Attached files."""

import os
from collections.abc import Sequence
from pathlib import Path

from advpanel.errors import UsageError
from advpanel.material.text import decode, read_bytes

MOST_BYTES = 20 * 2**20


def read_files(paths: Sequence[str | Path]) -> dict[str, str]:
    """Return each file's text under the relative name that seats and checks know it by."""
    # Links are left unresolved, so that a file keeps the name that the user typed.
    absolute = list(dict.fromkeys(Path(os.path.normpath(Path(p).absolute())) for p in paths))
    if not absolute:
        return {}
    root = Path.cwd()
    if not all(path.is_relative_to(root) for path in absolute):
        root = Path(os.path.commonpath([path.parent for path in absolute]))
    files, size = {}, 0
    for path in absolute:
        data = read_bytes(path, MOST_BYTES)
        size += len(data)
        if size > MOST_BYTES:
            raise UsageError(f"The files together pass the limit of {MOST_BYTES // 2**20} MB.")
        text = decode(data, str(path))
        if not text.strip():
            raise UsageError(f"{path} is empty.")
        files[path.relative_to(root).as_posix()] = text
    return files
