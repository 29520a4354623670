"""What differs between a commit and the index or working tree."""

from dataclasses import dataclass

from advpanel.errors import UsageError
from advpanel.language import tr
from advpanel.material import kinds
from advpanel.material.change import Reviewed
from advpanel.material.diffs import compare
from advpanel.material.folders import (
    check_total,
    not_a_file,
    oversized,
    shown,
    skip,
    text_or_skip,
)
from advpanel.material.git import FILES, SUBMODULE, Entry, Repository
from advpanel.material.project import Project
from advpanel.material.secrets import mask
from advpanel.result import Skipped

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


@dataclass(frozen=True)
class _Difference:
    path: str
    old: Entry | None
    new: Entry | None  # with no blob, it is read from the working tree

    @property
    def blobs(self) -> list[str]:
        return [entry.blob for entry in (self.old, self.new) if entry and entry.blob]

    @property
    def on_disk(self) -> bool:
        return self.new is not None and not self.new.blob


def read_differences(
    repository: Repository, base: str | None, staged: bool, within: tuple[str, ...]
) -> tuple[list[Reviewed], list[Skipped]]:
    project = Project(repository.root)
    differences, skipped = _list(repository, project, base, staged, within)
    sizes = repository.sizes(blob for each in differences for blob in each.blobs)
    wanted, total = [], 0
    for each in differences:
        size = max(
            [project.size_on_disk(each.path) or 0] * each.on_disk + [sizes[b] for b in each.blobs]
        )
        if left_out := oversized(project, each.path, size):
            skipped.append(left_out)
        else:
            wanted.append(each)
            check_total(total := total + size)
    blobs = repository.contents(blob for each in wanted for blob in each.blobs)
    before: dict[str, str] = {}
    after: dict[str, str] = {}
    notes = {}
    for each in wanted:
        texts = _texts(each, blobs, project)
        if isinstance(texts, Skipped):
            skipped.append(texts)
        elif texts:
            path, (old, new) = shown(each.path), texts
            before |= {} if old is None else {path: old}
            after |= {} if new is None else {path: new}
            notes[path] = _mode_note(each)
    return compare(before, after, notes), skipped


def _list(
    repository: Repository,
    project: Project,
    base: str | None,
    staged: bool,
    within: tuple[str, ...],
) -> tuple[list[_Difference], list[Skipped]]:
    """The files that may differ, and those that are left out by name or type."""
    old, new = repository.tree(base) if base else {}, repository.index()
    if staged and (conflict := next((p for p, entry in new.items() if not entry.blob), None)):
        raise UsageError(f"{shown(conflict)} has a merge conflict. Resolve it and stage it first.")
    tracked, trusts_modes = {*old, *new}, repository.trusts_modes()
    skipped: dict[str, Skipped] = {}
    for path in [] if staged else [*repository.modified(), *repository.untracked()]:
        if not kinds.is_within(path, within):
            continue
        if path not in tracked and (folder := kinds.installed_folder(path)):
            skipped[folder] = skip(folder, tr("installed packages or a cache"))
        elif mode := project.mode_on_disk(path):
            is_noise = (
                not trusts_modes and mode in FILES and path in new and new[path].mode in FILES
            )
            new[path] = Entry(new[path].mode if is_noise else mode, "")
        else:
            new.pop(path, None)
    differences = []
    for path in sorted(p for p in {*old, *new} if old.get(p) != new.get(p)):
        each = _Difference(path, old.get(path), new.get(path))
        if kinds.is_within(path, within):
            differences += _sorted_out(each, project, skipped)
    return differences, list(skipped.values())


def _sorted_out(
    each: _Difference, project: Project, skipped: dict[str, Skipped]
) -> list[_Difference]:
    if reason := kinds.why_not_reviewed(each.path):
        skipped[each.path] = skip(each.path, reason)
        return []
    # A file that became a link is a deletion, and a link that became a file is a new file.
    old, new = (None if e and e.mode not in FILES else e for e in (each.old, each.new))
    if new != each.new or not (old or new):
        entry = each.new or each.old
        skipped[each.path] = not_a_file(
            each.path, is_folder=bool(entry and entry.mode == SUBMODULE)
        )
    return [_Difference(each.path, old, new)] if old or new else []


def _texts(
    each: _Difference, blobs: dict[str, bytes], project: Project
) -> tuple[str | None, str | None] | Skipped | None:
    """Both sides, masked. None if the file turns out to be as it was."""
    old, new = (blobs.get(entry.blob) if entry else None for entry in (each.old, each.new))
    if each.on_disk:
        try:
            new = (project.root / each.path).read_bytes()
        except OSError as error:
            return skip(each.path, tr("cannot be read: {error}", error=error.strerror), source=True)
    if old == new and not _mode_note(each):
        return None
    if any(data and data.startswith(_LFS_POINTER) for data in (old, new)):
        return skip(each.path, tr("stored in Git LFS"), source=kinds.is_code(each.path))
    texts: list[str | None] = []
    for data in (new, old):
        text = None if data is None else text_or_skip(each.path, data)
        if isinstance(text, Skipped):
            return text
        texts.append(text)
    after, before = (text and mask(text) for text in texts)
    if before == after and not _mode_note(each):
        if texts[0] == texts[1]:
            return skip(each.path, tr("only its line ends or encoding changed"))
        return skip(each.path, tr("only its masked secrets changed"))
    return before, after


def _mode_note(each: _Difference) -> str:
    if each.old and each.new and each.old.mode != each.new.mode:
        return f"old mode {each.old.mode}\nnew mode {each.new.mode}\n"
    return ""
