"""Reading a text file as people really save one."""

import json
from pathlib import Path

from advpanel.errors import UsageError

MOST_BYTES = 20 * 2**20
MOST_PARSED_BYTES = 64 * 2**20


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
        raise UsageError(f"{path} is larger than the limit of {megabytes(limit)}.")
    return data


def megabytes(size: int) -> str:
    return f"{size / 2**20:.3g} MB"


def lines_of(text: str) -> list[str]:
    """Lines as git and editors count them: `splitlines` also breaks at a form feed."""
    return text.removesuffix("\n").split("\n") if text else []


def size_of(text: str) -> int:
    return len(text.encode(errors="replace"))


def numbered(number: int | None, line: str, mark: str = " ") -> str:
    """A line as seats are shown it. A removed line has no number."""
    return f"{number or '':>4} {mark} {line}\n"
