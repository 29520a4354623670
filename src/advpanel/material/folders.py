"""Reading whole files and folders, and deciding what is left out."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from advpanel.errors import UsageError
from advpanel.language import tr
from advpanel.material import kinds
from advpanel.material.documents import document_text, is_document
from advpanel.material.git import SUBMODULE
from advpanel.material.project import Project
from advpanel.material.secrets import mask
from advpanel.material.text import (
    MOST_BYTES,
    MOST_PARSED_BYTES,
    decode,
    megabytes,
    read_bytes,
    size_of,
)
from advpanel.result import Skipped

MOST_SOURCE_BYTES = 2**20
MOST_DATA_BYTES = 2**18

_SNIFF_BYTES = 8000


def shown(path: str) -> str:
    """A path that can be stored and sent, even if its bytes are not UTF-8."""
    return mask(path.encode(errors="backslashreplace").decode())


def skip(path: str, reason: str, source: bool = False) -> Skipped:
    return Skipped(path=shown(path), reason=reason, source=source)


def read_file(path: Path) -> str:
    """The text of a file that the user named, or a refusal."""
    if kinds.is_private(path.as_posix()) or kinds.is_private(path.resolve().as_posix()):
        raise UsageError(f"{path} {kinds.PRIVATE}.")
    if is_document(path.name):
        return document_text(read_bytes(path, MOST_PARSED_BYTES), str(path))
    return decode(read_bytes(path, MOST_BYTES), str(path))


def read_member(project: Project, path: str) -> str | Skipped:
    """The text of a file that was found in a folder, or why it is left out."""
    if kinds.is_private(path):
        return skip(path, tr(kinds.PRIVATE))
    size = project.size_on_disk(path)
    if size is None:
        return not_a_file(path, is_folder=project.mode_on_disk(path) == SUBMODULE)
    try:
        if is_document(path):
            return read_file(project.root / path)
        with (project.root / path).open("rb") as file:
            start = file.read(_SNIFF_BYTES)
            if is_binary(start) and not kinds.is_code(path):
                return skip(path, tr("binary"))
            if size > MOST_BYTES:
                return too_large(path, size)
            return text_or_skip(path, start + file.read())
    except OSError as error:
        return skip(path, tr("cannot be read: {error}", error=error.strerror), source=True)
    except UsageError as error:
        return skip(path, str(error).removeprefix(f"{project.root / path} ").rstrip("."), True)


def not_a_file(path: str, is_folder: bool) -> Skipped:
    if is_folder:
        return skip(path.rstrip("/"), tr("a submodule or nested repository"))
    return skip(path, tr("a link or special file, which is not followed"))


def oversized(project: Project, path: str, size: int) -> Skipped | None:
    """Why a file is left out of a review without being read, if it is."""
    if kinds.is_media(path):
        return skip(path, tr("binary"))
    if size <= (MOST_DATA_BYTES if kinds.is_data(path) else MOST_SOURCE_BYTES):
        return None
    if project.size_on_disk(path) is not None and not kinds.is_code(path):
        with suppress(OSError), (project.root / path).open("rb") as file:
            if is_binary(file.read(_SNIFF_BYTES)):
                return skip(path, tr("binary"))
    return too_large(path, size)


def too_large(path: str, size: int) -> Skipped:
    if kinds.is_data(path):
        return skip(path, tr("a data file of {size}", size=megabytes(size)))
    return skip(path, tr("too large, at {size}", size=megabytes(size)), source=True)


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:_SNIFF_BYTES] and not data.startswith((b"\xff\xfe", b"\xfe\xff"))


def text_or_skip(path: str, data: bytes) -> str | Skipped:
    if is_binary(data) and not kinds.is_code(path):
        return skip(path, tr("binary"))
    try:
        return decode(data, path)
    except UsageError:
        is_source = not (kinds.is_data(path) or is_document(path))
        return skip(path, tr("not text in UTF-8 or UTF-16"), source=is_source)


def check_total(size: int) -> None:
    if size > MOST_BYTES:
        raise UsageError(f"The files together pass the limit of {megabytes(MOST_BYTES)}.")


def read_members(project: Project, paths: Sequence[str]) -> tuple[dict[str, str], list[Skipped]]:
    texts, skipped, total = {}, [], 0
    for path in paths:
        found = read_member(project, path)
        if isinstance(found, Skipped):
            skipped.append(found)
        elif found.strip():
            texts[path] = found
            total += size_of(found)
            check_total(total)
    return texts, skipped
