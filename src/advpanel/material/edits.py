"""Parsing a unified diff as git, `diff -u` and mail write one."""

import codecs
import re
from dataclasses import dataclass
from itertools import pairwise

from unidiff import errors
from unidiff import patch as unidiff

from advpanel.errors import UsageError
from advpanel.language import tr
from advpanel.material import kinds
from advpanel.material.folders import MOST_DATA_BYTES, not_a_file, shown, skip, too_large
from advpanel.material.text import MOST_BYTES, megabytes, size_of
from advpanel.result import Skipped

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_PREFIX = re.compile(r"[abciow12]/")
_NOTE = re.compile(r"(old mode|new mode) \d+\n")
# What follows a hunk whose counts are too small. The parser would drop it as a comment.
_SURPLUS = re.compile(r"(?!--- |-- ?$|---$)[-+]| +\S")
_LAST_LINE = 10**6


@dataclass(frozen=True)
class Side:
    start: int  # the number of lines before it
    lines: list[str]  # with their ends


@dataclass(frozen=True)
class Hunk:
    old: Side
    new: Side
    marks: str  # " ", "-" or "+" for each line in turn


@dataclass(frozen=True)
class Edit:
    old: str | None
    new: str | None
    hunks: list[Hunk]
    note: str

    @property
    def path(self) -> str:
        return self.new or self.old or ""


def parse_patch(patch: str) -> tuple[list[Edit], list[Skipped]]:
    patch = _tidy(patch)
    edits: dict[str, Edit] = {}
    skipped = [
        skip(
            f"{folder}/{name}",
            tr("named in the patch without its text: use `diff -N`"),
            source=True,
        )
        for folder, name in re.findall(r"^Only in ([^:\n]+): (.+)", patch, re.M)
    ]
    for file in _files(patch):
        edit = _edit(file)
        if left_out := _left_out(file, edit):
            skipped.append(left_out)
        elif edits.setdefault(edit.path, edit) is not edit:
            raise UsageError(f"The patch changes {shown(edit.path)!r} twice. Pass it as one diff.")
    return list(edits.values()), skipped


def _tidy(patch: str) -> str:
    if size_of(patch) > MOST_BYTES:
        raise UsageError(f"The patch passes the limit of {megabytes(MOST_BYTES)}.")
    if not patch.strip():
        raise UsageError("There is nothing to review: the patch is empty.")
    patch = patch.removeprefix("\ufeff").replace("\r\n", "\n").removesuffix("\n") + "\n"
    if re.search(r"^\x1b\[[\d;]*m@@ ", patch, re.M):
        patch = _COLOUR.sub("", patch)
    if re.search(r"^@@@ ", patch, re.M):
        raise UsageError("The patch is a combined diff of a merge. Diff against one parent.")
    return patch


def _files(patch: str) -> unidiff.PatchSet:
    try:
        files = unidiff.PatchSet(patch)
    except (errors.UnidiffParseError, ValueError) as error:
        cause = str(error).partition(":")[0].strip().lower()
        raise UsageError(f"The patch is damaged or cut short: {cause}.") from error
    if not files:
        raise UsageError("The patch is not a unified diff. Make one with `git diff` or `diff -u`.")
    lines = patch.split("\n")
    hunks = [hunk for file in files for hunk in file]
    for hunk in hunks:
        end = max((line.diff_line_no or 0 for line in hunk), default=0)
        if not end or _SURPLUS.match(lines[end]):
            raise UsageError(f"The patch is damaged: the hunk at line {end} miscounts its lines.")
    if len(hunks) != sum(line.startswith("@@") for line in lines):
        raise UsageError("The patch is damaged: a line that begins with @@ is no hunk header.")
    return files


def _left_out(file: unidiff.PatchedFile, edit: Edit) -> Skipped | None:
    if reason := kinds.why_not_reviewed(edit.path) or kinds.why_not_reviewed(edit.old or ""):
        return skip(edit.path, reason)
    if file.is_binary_file:
        return skip(edit.path, tr("binary"), source=kinds.is_code(edit.path))
    if file.is_symlink or file.is_submodule:
        return not_a_file(edit.path, is_folder=file.is_submodule)
    size = sum(size_of(line.value) for hunk in file for line in hunk)
    if kinds.is_data(edit.path) and size > MOST_DATA_BYTES:
        return too_large(edit.path, size)
    if not (edit.hunks or edit.note or edit.old != edit.new):
        return skip(edit.path, tr("named in the patch without its text"), source=True)
    return None


def _edit(file: unidiff.PatchedFile) -> Edit:
    info = list(file.patch_info or [])
    old, new = _unquoted(file.source_file), _unquoted(file.target_file)
    if old and new and "/" in old and "/" in new:
        (old_top, old_rest), (new_top, new_rest) = old.split("/", 1), new.split("/", 1)
        if old_top != new_top and (old_rest == new_rest or _PREFIX.match(old)):
            old, new = old_rest, new_rest
    elif not (old and new):
        old, new = (name and name[2:] if _PREFIX.match(name or "") else name for name in (old, new))
    # Two names are a rename only where git says so: `diff -u x.orig x` is none.
    if old and new and not any(line.startswith("rename from ") for line in info):
        old = new
    hunks = [_hunk(hunk) for hunk in file]
    for one, following in pairwise(hunks):
        sides = ((one.old, following.old), (one.new, following.new))
        if any(first.start + len(first.lines) > second.start for first, second in sides):
            raise UsageError("The patch is damaged: its hunks overlap or are out of order.")
    return Edit(_inside(old), _inside(new), hunks, "".join(filter(_NOTE.fullmatch, info)))


def _hunk(hunk: unidiff.Hunk) -> Hunk:
    if max(hunk.source_start, hunk.target_start) > _LAST_LINE:
        raise UsageError(f"The patch changes a file of more than {_LAST_LINE:,} lines.")
    rows: list[tuple[str, str]] = []
    for line in hunk:
        if line.line_type == "\\" and rows:
            rows[-1] = rows[-1][0], rows[-1][1].removesuffix("\n")
        elif line.line_type in (" ", "-", "+"):
            rows.append((line.line_type, line.value))

    def side(start: int, other: str) -> Side:
        lines = [text for mark, text in rows if mark != other]
        return Side(max(start - 1, 0) if lines else start, lines)

    marks = "".join(mark for mark, _ in rows)
    return Hunk(side(hunk.source_start, "+"), side(hunk.target_start, "-"), marks)


def _unquoted(name: str) -> str | None:
    if len(name) > 1 and name[0] == name[-1] == '"':
        escaped = codecs.decode(name[1:-1].encode(errors="replace"), "unicode_escape", "replace")
        return escaped.encode("latin-1", "replace").decode(errors="backslashreplace")
    return None if name == "/dev/null" else name or "unnamed"


def _inside(path: str | None) -> str | None:
    """A name that cannot lead out of the sandbox's copy."""
    if path is None:
        return None
    parts = [part for part in path.replace("\0", "").split("/") if part not in ("", ".")]
    if kinds.is_inside(path):
        return "/".join(parts)
    safe = (part if kinds.is_inside(part) else part.replace(".", "_") for part in parts)
    return "/".join(["outside", *safe])
