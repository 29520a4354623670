"""The files around a change: all that lookups and the sandbox's copy may hold."""

import os
import stat
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from advpanel.errors import UsageError
from advpanel.material import kinds
from advpanel.material.git import FILES, LINK, SUBMODULE, Entry, Repository, find_repository

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

    from advpanel.material.change import Change


def project_files(root: str) -> list[str]:
    """Relative paths of the regular files that are neither ignored nor private."""
    return list(Project(Path(root)).sizes)


def read_project_file(change: "Change", path: str) -> bytes | None:
    """A file as the change's snapshot holds it, unmasked. None if it is absent or forbidden."""
    return change.project.read(path) if change.project else None


class Project:
    """A folder as it is on disk or, if `staged`, as git's index has it. It is listed once."""

    def __init__(self, root: Path, staged: bool = False) -> None:
        self.root = root.resolve()
        self._staged = staged
        self._is_real: dict[str, bool] = {}

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The size of each file that may be read, by path, in order."""
        sizes = {}
        for path in self._index if self._staged else self.names:
            if (size := self.size_on_disk(path)) is not None:
                sizes[path] = size
        if self._unlike_disk:
            blobs = Repository(self.root).sizes(self._unlike_disk.values())
            sizes |= {path: blobs[blob] for path, blob in self._unlike_disk.items()}
        return {path: sizes[path] for path in sorted(sizes) if not kinds.is_private(path)}

    @cached_property
    def names(self) -> list[str]:
        """All that is not ignored, with links, private files and nested repositories."""
        repository = find_repository(self.root)
        if repository is None:
            return sorted(name for name, is_kept in self._walked if is_kept)
        untracked = [name for name in repository.untracked() if not kinds.installed_folder(name)]
        return self._under_root(repository, [*repository.index(), *untracked])

    @cached_property
    def ignored(self) -> list[str]:
        repository = find_repository(self.root)
        if repository is None:
            return [name for name, is_kept in self._walked if not is_kept]
        return self._under_root(repository, repository.ignored())

    def names_within(self, path: str) -> list[str]:
        """The name of a file, or the names in a folder."""
        start = bisect_left(self.names, path)
        alike = self.names[start : bisect_left(self.names, f"{path}0")]  # "0" follows "/"
        return self.names if path == "." else [n for n in alike if kinds.is_within(n, (path,))]

    def read(self, path: str) -> bytes | None:
        if path not in self.sizes:
            return None
        if blob := self._unlike_disk.get(path):
            return Repository(self.root).contents([blob]).get(blob)
        self._is_real.pop(path.rpartition("/")[0], None)  # it may have become a link since
        try:
            return None if self.size_on_disk(path) is None else (self.root / path).read_bytes()
        except (OSError, UsageError):
            return None

    def size_on_disk(self, path: str) -> int | None:
        """None unless this is a regular file, reached through no link."""
        status = self._status(path)
        return status.st_size if status and stat.S_ISREG(status.st_mode) else None

    def mode_on_disk(self, path: str) -> str | None:
        """The mode that git would record, where anything special counts as a link."""
        status = self._status(path)
        if status is None:
            return None
        if stat.S_ISREG(status.st_mode):
            return "100755" if status.st_mode & stat.S_IXUSR else "100644"
        if stat.S_ISDIR(status.st_mode):
            return SUBMODULE if os.path.lexists(self.root / path / ".git") else None
        return LINK

    def _status(self, path: str) -> os.stat_result | None:
        folder = path.rpartition("/")[0]
        if folder not in self._is_real:
            place = self.root / folder
            is_inside = not folder or kinds.is_inside(folder)
            self._is_real[folder] = is_inside and os.path.realpath(place) == str(place)
        try:
            return os.lstat(f"{self.root}/{path}") if self._is_real[folder] else None
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise UsageError(f"Cannot read {self.root / path}: {error.strerror}.") from error

    @cached_property
    def _index(self) -> dict[str, Entry]:
        entries = Repository(self.root).index().items()
        return {p: e for p, e in entries if e.blob and e.mode in FILES}

    @cached_property
    def _unlike_disk(self) -> dict[str, str]:
        modified = Repository(self.root).modified() if self._staged else set()
        return {path: self._index[path].blob for path in modified if path in self._index}

    @cached_property
    def _walked(self) -> list[tuple[str, bool]]:
        return list(_walk(self.root, "", []))

    def _under_root(self, repository: Repository, names: list[str]) -> list[str]:
        prefix = "".join(f"{part}/" for part in self.root.relative_to(repository.root).parts)
        return sorted(name.removeprefix(prefix) for name in names if name.startswith(prefix))


def _walk(
    root: Path, folder: str, rules: list[tuple[str, "GitIgnoreSpec"]]
) -> Iterator[tuple[str, bool]]:
    """Each name outside git, and whether it is kept. Hidden folders hold logins, so are not."""
    from pathspec import GitIgnoreSpec

    try:
        entries = sorted(os.scandir(root / folder), key=lambda entry: entry.name)
        if any(e.name == ".gitignore" and e.is_file(follow_symlinks=False) for e in entries):
            lines = (root / folder / ".gitignore").read_text("utf-8-sig", "replace").splitlines()
            rules = [(folder, GitIgnoreSpec.from_lines(lines)), *rules]
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read {root / folder}: {error}.") from error
    for entry in entries:
        is_folder = entry.is_dir(follow_symlinks=False)
        name = folder + entry.name + "/" * is_folder
        verdicts = (spec.check_file(name.removeprefix(base)).include for base, spec in rules)
        is_ignored = next((verdict for verdict in verdicts if verdict is not None), False)
        if is_ignored or (is_folder and entry.name[0] == ".") or kinds.installed_folder(name):
            yield name, False
        elif is_folder:
            yield from _walk(root, name, rules)
        else:
            yield name, True
