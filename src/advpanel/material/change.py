"""What is under review, as read once before the first call. All of its text is masked."""

from functools import cached_property
from pathlib import Path
from typing import Literal

from advpanel.material.project import Project
from advpanel.record import Record
from advpanel.result import Skipped


class Reviewed(Record):
    """One file. A renamed file is two: the old path deleted, and the new one added."""

    path: str  # from the root, with forward slashes
    text: str | None  # None for a deleted file
    base_text: str | None  # None for a new file, or where there is no base
    diff: str  # unified, with the code around each change; a whole file is one added hunk
    # A patch that fits no tree: the texts hold its hunks alone, on their lines. They cannot be run.
    partial: bool = False


class Change(Record):
    kind: Literal["change", "files", "plan"]
    target: str  # in words, with the resolved base and head
    root: str | None  # the project that lookups read and checks copy
    snapshot: Literal["tree", "index"] = "tree"  # where the rest of the project is read from
    files: tuple[Reviewed, ...]
    skipped: tuple[Skipped, ...] = ()

    @cached_property
    def project(self) -> Project | None:
        return Project(Path(self.root), self.snapshot == "index") if self.root else None


class Part(Record):
    """As much of a change as one seat reads at once."""

    views: dict[str, str]  # by path: its diff or a piece of it, with the new line numbers shown
