"""Reading what `advpanel review` was pointed at."""

import os
from pathlib import Path

from advpanel.errors import UsageError
from advpanel.language import tr
from advpanel.material import kinds
from advpanel.material.change import Change
from advpanel.material.files import absolute
from advpanel.material.folders import shown, skip
from advpanel.material.git import Repository, find_repository
from advpanel.material.project import Project
from advpanel.material.whole import read_whole
from advpanel.material.worktree import read_differences
from advpanel.options import Target
from advpanel.result import Skipped


def read_target(target: Target) -> Change:
    """The change, masked. It holds at least one file."""
    folder = (target.folder or Path.cwd()).resolve()
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder.")
    paths = absolute(target.paths, folder)
    compares = target.staged or target.base is not None
    repository = find_repository(folder)
    if target.patch is not None:
        if paths or compares:
            raise UsageError("A patch is reviewed alone, without paths, --base or --staged.")
        from advpanel.material.patches import read_patch

        change = read_patch(target.patch, Project(repository.root) if repository else None)
    elif paths and not compares:
        change = read_whole(paths, folder)
    elif repository:
        change = _read_change(repository, target, paths)
    else:
        raise UsageError(f"{folder} is not in a git repository. Name the files to review.")
    if not change.files:
        raise UsageError(f"There is nothing to review in {change.target}{_left_out(change)}.")
    return change


def _read_change(repository: Repository, target: Target, paths: list[Path]) -> Change:
    head = repository.commit("HEAD")
    base = head if target.base is None else _merge_base(repository, target.base, head)
    within = tuple(_relative(path, repository.root) for path in paths)
    files, skipped = read_differences(repository, base, target.staged, within or (".",))
    if within:
        known = {file.path for file in files} | {left.path for left in skipped}
        skipped += _ignored(repository, within, known)
    work = tr("staged changes") if target.staged else tr("uncommitted work")
    words = (
        tr("{work} on {head}", work=work, head=head[:12])
        if head
        else tr("{work} before the first commit", work=work)
    )
    if base and head and target.base is not None:
        start = tr("{commit} (merge base with {base})", commit=base[:12], base=shown(target.base))
        words = tr(
            "changes from {start} to {head}, with any {work}",
            start=start,
            head=head[:12],
            work=work,
        )
    return Change(
        kind="change",
        target=words + (tr(", in {paths}", paths=shown(", ".join(within))) if within else ""),
        root=str(repository.root),
        snapshot="index" if target.staged else "tree",
        files=tuple(files),
        skipped=tuple(sorted(skipped, key=lambda left: left.path)),
    )


def _merge_base(repository: Repository, ref: str, head: str | None) -> str:
    commit = repository.commit(ref)
    if commit is None:
        raise UsageError(f"The base {ref!r} is not a commit here. Check its name, or fetch it.")
    base = repository.merge_base(commit, head) if head else None
    if base is None:
        raise UsageError(
            f"The base {ref!r} and HEAD have no common ancestor."
            " In a shallow clone, run `git fetch --unshallow` first."
        )
    return base


def _relative(path: Path, root: Path) -> str:
    for place in (path, path.parent.resolve() / path.name, Path(os.path.realpath(path))):
        if place.is_relative_to(root):
            return place.relative_to(root).as_posix()
    raise UsageError(f"{path} is outside the repository {root}.")


def _ignored(repository: Repository, within: tuple[str, ...], known: set[str]) -> list[Skipped]:
    """What the paths hold that git ignores. A mistyped path must not narrow the review unseen."""
    for path in within:
        exists = os.path.lexists(repository.root / path)
        if not exists and not any(kinds.is_within(name, (shown(path),)) for name in known):
            raise UsageError(f"{path} is neither in the working tree nor in the change.")
    return [
        skip(name, tr(kinds.IGNORED))
        for name in repository.ignored()
        if kinds.is_within(name, within)
        or any(path.startswith(name) for path in within if name[-1] == "/")
    ]


def _left_out(change: Change) -> str:
    named = [f"{left.path!r} ({left.reason})" for left in change.skipped[:3]]
    more = f" and {len(change.skipped) - 3} more" if len(change.skipped) > 3 else ""
    return f". Skipped: {', '.join(named)}{more}" if named else ""
