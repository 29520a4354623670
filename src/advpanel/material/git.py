"""Reading a repository, which may be hostile, without running or writing anything in it."""

import os
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from advpanel.errors import UsageError

FILES, LINK, SUBMODULE = ("100644", "100755"), "120000", "160000"

_DEADLINE = 120
_INERT = ("--no-pager", "-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")
# A partial clone fetches missing objects on demand, through commands that its config names.
_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
# GIT_INDEX_FILE is kept: under `git commit -a` it tells a hook what is being committed.
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_DIFF_OPTS", "GIT_CONFIG")


class Entry(NamedTuple):
    mode: str
    blob: str  # empty while a merge conflict stands


def run_git(
    folder: Path, *arguments: str, feed: str = "", accept: Sequence[int] = (0,), **variables: str
) -> bytes:
    inherited = {name: value for name, value in os.environ.items() if name not in _REDIRECTS}
    try:
        done = subprocess.run(
            ["git", *_INERT, *arguments],
            cwd=folder,
            env=inherited | _ENVIRONMENT | variables,
            input=feed.encode(),
            capture_output=True,
            timeout=_DEADLINE,
        )
    except OSError as error:
        raise UsageError(f"Cannot run git in {folder}: {error.strerror}.") from error
    except subprocess.TimeoutExpired as error:
        raise UsageError(f"git took more than {_DEADLINE} s in {folder}.") from error
    if done.returncode not in accept:
        said = " ".join(done.stderr.decode(errors="replace").split())
        raise UsageError(f"git failed in {folder}: {said}")
    return done.stdout


def find_repository(folder: Path) -> "Repository | None":
    for root in (folder, *folder.parents):
        if os.path.isfile(root / ".git") or os.path.isfile(root / ".git/HEAD"):  # noqa: PTH113
            return Repository(root)
    return None


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root

    def commit(self, ref: str) -> str | None:
        if "\0" in ref:
            return None
        arguments = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        return self._run(*arguments, accept=(0, 1)).decode().strip() or None

    def branch(self) -> str:
        """Empty for a detached head."""
        return self._run("branch", "--show-current").decode(errors="replace").strip()

    def merge_base(self, one: str, other: str) -> str | None:
        return self._run("merge-base", one, other, accept=(0, 1)).decode().strip() or None

    def tree(self, commit: str) -> dict[str, Entry]:
        rows = self._rows("ls-tree", "-r", "-z", commit)
        return {path: Entry(mode, blob) for (mode, _, blob), path in rows}

    def index(self) -> dict[str, Entry]:
        rows = self._rows("ls-files", "-z", "--stage")
        return {
            path: Entry(mode, blob if stage == "0" else "") for (mode, blob, stage), path in rows
        }

    def untracked(self) -> list[str]:
        """Files that are not ignored. A nested repository is one name that ends in a slash."""
        return self._names("ls-files", "-z", "--others", "--exclude-standard")

    def ignored(self) -> list[str]:
        """A folder that is ignored whole is one name that ends in a slash."""
        names = self._names(
            "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
        )
        return sorted(names)

    def modified(self) -> set[str]:
        """Tracked files that differ from the index, or are gone."""
        # Comparing content runs clean filters, so each one is set to nothing first.
        keys = self._names("config", "-z", "--name-only", "--list")
        blanks = [f"--config-env={key}=BLANK" for key in keys if key.startswith("filter.")]
        return set(self._names(*blanks, "ls-files", "-z", "--modified"))

    def trusts_modes(self) -> bool:
        return self._run("config", "--type=bool", "--default=true", "core.fileMode") == b"true\n"

    def sizes(self, blobs: Iterable[str]) -> dict[str, int]:
        rows = self._run("cat-file", "--batch-check", feed=_lines(blobs)).decode().splitlines()
        if any(row.endswith(" missing") for row in rows):
            raise UsageError("This clone lacks part of the change. Fetch it in full first.")
        return {blob: int(size) for blob, _, size in map(str.split, rows)}

    def contents(self, blobs: Iterable[str]) -> dict[str, bytes]:
        output, at, found = self._run("cat-file", "--batch", feed=_lines(blobs)), 0, {}
        while at < len(output):
            start = output.index(b"\n", at) + 1
            blob, *_, size = output[at:start].decode().split()
            at = start
            if size != "missing":
                found[blob] = output[start : start + int(size)]
                at += int(size) + 1
        return found

    def _run(self, *arguments: str, feed: str = "", accept: Sequence[int] = (0,)) -> bytes:
        # Naming the work tree overrules core.worktree, which could point anywhere.
        where = f"--work-tree={self.root}"
        return run_git(self.root, where, *arguments, feed=feed, accept=accept, BLANK="")

    def _names(self, *arguments: str) -> list[str]:
        return os.fsdecode(self._run(*arguments)).split("\0")[:-1]

    def _rows(self, *arguments: str) -> Iterable[tuple[list[str], str]]:
        for row in self._names(*arguments):
            facts, _, path = row.partition("\t")
            yield facts.split(), path


def _lines(blobs: Iterable[str]) -> str:
    return "".join(f"{blob}\n" for blob in set(blobs))
