"""Files, folders and plans that are reviewed whole."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from advpanel.errors import UsageError
from advpanel.language import tr
from advpanel.material import kinds
from advpanel.material.change import Change
from advpanel.material.diffs import whole_file
from advpanel.material.documents import is_document
from advpanel.material.files import common_root
from advpanel.material.folders import (
    check_total,
    not_a_file,
    oversized,
    read_file,
    read_member,
    shown,
    skip,
)
from advpanel.material.git import find_repository
from advpanel.material.project import Project
from advpanel.material.secrets import mask
from advpanel.material.text import size_of
from advpanel.result import Skipped

# By absolute path: the text, or why it is left out.
_Found = dict[Path, str | Skipped]


def read_whole(paths: Sequence[Path], folder: Path) -> Change:
    projects: dict[Path, Project] = {}
    found: _Found = {}
    size = 0
    for path in paths:
        for place, text in _read(path, projects):
            size += size_of(text) if isinstance(text, str) and place not in found else 0
            check_total(size)
            found[place] = text
    texts = {place: text for place, text in found.items() if isinstance(text, str) and text.strip()}
    is_plan = all(kinds.is_prose(place.name) for place in texts)
    root = _root(list(projects), folder, is_plan)
    outside = [place for place in found if not (root and place.is_relative_to(root))]
    outer_root = common_root(outside, folder)

    def name(place: Path) -> str:
        if root and place.is_relative_to(root):
            return shown(place.relative_to(root).as_posix())
        return shown(("outside/" if root else "") + place.relative_to(outer_root).as_posix())

    named = [shown(os.path.relpath(path, folder)) for path in paths]
    return Change(
        kind="plan" if is_plan else "files",
        target=", ".join(named[:5])
        + (tr(" and {count} more", count=len(named) - 5) if len(named) > 5 else ""),
        root=str(root) if root else None,
        files=tuple(whole_file(name(place), mask(text)) for place, text in texts.items()),
        skipped=tuple(
            left.model_copy(update={"path": name(place)})
            for place, left in found.items()
            if isinstance(left, Skipped)
        ),
    )


def _root(homes: list[Path], folder: Path, is_plan: bool) -> Path | None:
    """Outside git, only a folder that the user named: the one around a file may be their home."""
    if homes:
        return homes[0]
    repository = find_repository(folder) if is_plan else None
    return repository.root if repository else None


def _read(path: Path, projects: dict[Path, Project]) -> Iterator[tuple[Path, str | Skipped]]:
    if not os.path.lexists(path):
        raise UsageError(f"Cannot read {path}: No such file or directory.")
    real = Path(os.path.realpath(path))
    repository = find_repository(path.parent if path.is_symlink() else path)
    repository = repository or find_repository(real)
    if repository is None and not real.is_dir():
        is_private = kinds.is_private(path.name)
        yield (
            path.parent.resolve() / path.name,
            skip(path.name, tr(kinds.PRIVATE)) if is_private else read_file(path),
        )
        return
    home = repository.root.resolve() if repository else real
    project = projects.setdefault(home, Project(home))
    if not (real.is_relative_to(home) and real.exists()):
        assert repository
        yield home / path.relative_to(repository.root), not_a_file(path.name, is_folder=False)
        return
    within = (real.relative_to(home).as_posix(),)
    names = [name for name in project.names_within(*within) if project.mode_on_disk(name)]
    for name in names:
        yield home / name, _read_one(project, name, is_named=name in within)
    if real.is_dir():
        for name in project.ignored:
            if kinds.is_within(name, within):
                yield home / name, skip(name, tr(kinds.IGNORED))
    elif not names:
        yield real, skip(path.name, tr(kinds.IGNORED))


def _read_one(project: Project, name: str, is_named: bool) -> str | Skipped:
    if reason := kinds.why_not_reviewed(name):
        return skip(name, reason)
    if is_named and kinds.is_prose(name):
        return read_file(project.root / name)
    size = 0 if is_document(name) else project.size_on_disk(name) or 0
    return oversized(project, name, size) or read_member(project, name)
