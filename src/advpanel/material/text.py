"""Reading a text file as people really save one."""

import json
from pathlib import Path

from advpanel.errors import UsageError


def decode(data: bytes, name: str) -> str:
    """Return the text with its line ends made plain, or refuse data that is not text."""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise UsageError(f"{name} is not a text file in UTF-8 or UTF-16. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > limit:
        raise UsageError(f"{path} is larger than the limit of {limit // 2**20} MB.")
    return data
