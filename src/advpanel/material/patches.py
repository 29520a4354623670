"""A patch, set into the files that it changes where those are at hand."""

import re
from collections.abc import Sequence

from advpanel.language import tr
from advpanel.material.change import Change, Reviewed
from advpanel.material.diffs import compare, header
from advpanel.material.edits import Edit, Side, parse_patch
from advpanel.material.folders import shown, text_or_skip
from advpanel.material.project import Project
from advpanel.material.secrets import mask
from advpanel.material.text import MOST_BYTES

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_DRIFTS = sorted(range(-500, 501), key=abs)


def read_patch(patch: str, project: Project | None) -> Change:
    edits, skipped = parse_patch(patch)
    # Context alone can fit both ways, so the side with more lines to match is tried first.
    growth = sum(len(h.new.lines) - len(h.old.lines) for edit in edits for h in edit.hunks)
    for is_applied in (growth >= 0, growth < 0):
        if project and (files := _in_tree(edits, project, is_applied)):
            state, root = (
                tr("already applied") if is_applied else tr("not applied"),
                str(project.root),
            )
            break
    else:
        files, root = [file for edit in edits for file in _alone(edit)], None
        state = tr("read alone") + (
            tr(", as it does not fit this tree") if project and edits else ""
        )
    return Change(
        kind="change",
        target=tr("a patch ({state})", state=state),
        root=root,
        files=tuple(files),
        skipped=tuple(skipped),
    )


def _in_tree(edits: Sequence[Edit], project: Project, is_applied: bool) -> list[Reviewed]:
    """The change with whole files, or nothing if some part of it does not fit."""
    present: dict[str, str] = {}
    other: dict[str, str] = {}
    for edit in edits:
        here, there = (edit.new, edit.old) if is_applied else (edit.old, edit.new)
        if there and there != here and there in project.sizes:
            return []
        text = _text(project, here) if here else ""
        swaps = [(h.new, h.old) if is_applied else (h.old, h.new) for h in edit.hunks]
        swapped = None if text is None else _swap(text, swaps)
        if text is None or swapped is None or (swapped and not there):
            return []
        present |= {shown(here): mask(text)} if here else {}
        other |= {shown(there): mask(swapped)} if there else {}
    notes = {shown(edit.path): edit.note for edit in edits}
    return compare(other, present, notes) if is_applied else compare(present, other, notes)


def _text(project: Project, path: str) -> str | None:
    data = project.read(path) if project.sizes.get(path, 0) <= MOST_BYTES else None
    text = None if data is None else text_or_skip(path, data)
    return text if isinstance(text, str) else None


def _swap(text: str, swaps: Sequence[tuple[Side, Side]]) -> str | None:
    """The text with each first side replaced by the second, which may have moved a little."""
    lines, result, done = _LINE.findall(text), [], 0
    for found, wanted in swaps:
        size = len(found.lines)
        starts = (found.start + drift for drift in _DRIFTS)
        fitting = (at for at in starts if done <= at and lines[at : at + size] == found.lines)
        if (start := next(fitting, None)) is None:
            return None
        result += lines[done:start] + wanted.lines
        done = start + size
    return "".join(result + lines[done:])


def _alone(edit: Edit) -> list[Reviewed]:
    old_path, new_path = (path and shown(path) for path in (edit.old, edit.new))
    old, new = _spread([h.old for h in edit.hunks]), _spread([h.new for h in edit.hunks])
    old_lines, new_lines = old.split("\n"), new.split("\n")
    rows = [edit.note, header(old_path, new_path)]
    for hunk in edit.hunks:
        at_old, at_new = hunk.old.start, hunk.new.start
        rows.append(f"@@ -{_range(hunk.old)} +{_range(hunk.new)} @@\n")
        for mark in hunk.marks:
            rows.append(f"{mark}{old_lines[at_old] if mark == '-' else new_lines[at_new]}\n")
            at_old, at_new = at_old + (mark != "+"), at_new + (mark != "-")
    return [
        Reviewed(
            path=path,
            text=new if path == new_path else None,
            base_text=old if path == old_path else None,
            diff="".join(rows if path == (new_path or old_path) else rows[:2]),
            partial=old_path is not None,
        )
        for path in dict.fromkeys([new_path, old_path])
        if path
    ]


def _spread(sides: Sequence[Side]) -> str:
    """The lines that the patch shows, masked, each on its own line number."""
    pieces, count = [], 0
    for side in sides:
        pieces.append("\n" * (side.start - count))
        pieces += (line.removesuffix("\n") + "\n" for line in side.lines)
        count = side.start + len(side.lines)
    return mask("".join(pieces))


def _range(side: Side) -> str:
    return f"{side.start + bool(side.lines)},{len(side.lines)}"
