"""Attached files, folders and addresses: what `-f` takes."""

import os
from collections.abc import Sequence
from pathlib import Path

from advpanel.errors import UsageError
from advpanel.language import tr
from advpanel.material import kinds
from advpanel.material.folders import check_total, read_file, read_members, skip
from advpanel.material.project import Project
from advpanel.material.text import MOST_BYTES as MOST_BYTES
from advpanel.material.text import size_of
from advpanel.record import Record
from advpanel.result import Skipped


class Attached(Record):
    files: dict[str, str]  # by the relative name that seats and checks know; not yet masked
    skipped: tuple[Skipped, ...] = ()


def is_url(source: str | Path) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


def read_files(sources: Sequence[str | Path]) -> Attached:
    paths = absolute([source for source in sources if not is_url(source)], Path.cwd())
    root = common_root(paths, Path.cwd())
    files: dict[str, str] = {}
    skipped: list[Skipped] = []
    size = 0
    for path in paths:
        found = _read_path(path, path.relative_to(root))
        size += sum(size_of(text) for name, text in found.files.items() if name not in files)
        check_total(size)
        files |= found.files
        skipped += found.skipped
    for url in dict.fromkeys(map(str, filter(is_url, sources))):
        from advpanel.material.web import read_url

        name, text = read_url(url)
        check_total(size := size + size_of(text))
        files[f"{len(files)}_{name}" if name in files else name] = text
    return Attached(files=files, skipped=tuple(s for s in skipped if s.path not in files))


def absolute(paths: Sequence[str | Path], folder: Path) -> list[Path]:
    # Links are left unresolved, so that a file keeps the name that the user typed.
    return list(dict.fromkeys(Path(os.path.normpath(folder / path)) for path in paths))


def common_root(paths: Sequence[Path], folder: Path) -> Path:
    if all(path.is_relative_to(folder) for path in paths):
        return folder
    return Path(os.path.commonpath([path.parent for path in paths]))


def _read_path(path: Path, name: Path) -> Attached:
    if not os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        text = read_file(path)
        if not text.strip():
            raise UsageError(f"{path} is empty.")
        return Attached(files={name.as_posix(): text})
    project = Project(path)
    texts, skipped = read_members(project, project.names)
    if not texts:
        raise UsageError(f"{path} holds no text file that is not ignored or private.")
    skipped += [skip(ignored, tr(kinds.IGNORED)) for ignored in project.ignored]
    return Attached(
        files={(name / inner).as_posix(): text for inner, text in texts.items()},
        skipped=tuple(skip((name / s.path).as_posix(), s.reason, s.source) for s in skipped),
    )
