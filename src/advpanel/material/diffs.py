"""Unified diffs of masked text, made away from the repository and its settings."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack

from advpanel.errors import UsageError
from advpanel.material.change import Reviewed
from advpanel.material.git import run_git
from advpanel.material.text import lines_of
from advpanel.scratch import temporary_folder

CONTEXT_LINES = 12

_SECTION = re.compile(r"^diff --git a/[ab]/(\d+) b/[ab]/(\d+)\n", re.M)


def whole_file(path: str, text: str) -> Reviewed:
    lines = lines_of(text)
    hunk = f"@@ -0,0 +1,{len(lines)} @@\n" + "".join(f"+{line}\n" for line in lines)
    return Reviewed(path=path, text=text, base_text=None, diff=header(None, path) + hunk)


def compare(
    before: Mapping[str, str], after: Mapping[str, str], notes: Mapping[str, str]
) -> list[Reviewed]:
    """One record for each path, which is absent from a side where the file does not exist."""
    diffs = {path: header(path, path) for path in sorted({*before, *after})}
    for old, new, hunks in _differences(before, after):
        diffs[old] = header(old if old in before else None, new if new in after else None)
        diffs[new] = diffs[old] + hunks
    return [
        Reviewed(
            path=path,
            text=after.get(path),
            base_text=before.get(path),
            diff=notes.get(path, "") + diff,
        )
        for path, diff in diffs.items()
    ]


def header(old: str | None, new: str | None) -> str:
    renamed = old and new and old != new
    note = f"rename from {one_line(old)}\nrename to {one_line(new)}\n" if renamed else ""
    return f"{note}--- {_side('a', old)}\n+++ {_side('b', new)}\n"


def one_line(path: str | None) -> str:
    return (path or "").replace("\n", "\\n")


def _side(letter: str, path: str | None) -> str:
    return f"{letter}/{one_line(path)}" if path else "/dev/null"


def _differences(
    before: Mapping[str, str], after: Mapping[str, str]
) -> Iterator[tuple[str, str, str]]:
    """Old path, new path and hunks. Git finds renames, and is quick where difflib is quadratic."""
    paths = sorted({*before, *after})
    with ExitStack() as stack:
        try:
            scratch = stack.enter_context(temporary_folder("diff"))
            for side, texts in (("a", before), ("b", after)):
                (scratch / side).mkdir()
                for number, path in enumerate(paths):
                    if path in texts:
                        (scratch / side / str(number)).write_bytes(texts[path].encode())
        except OSError as error:
            raise UsageError(f"Cannot use the temporary folder: {error.strerror}.") from error
        output = run_git(
            scratch,
            *("diff", "--no-index", "--no-ext-diff", "--no-textconv", "--text", "--find-renames"),
            *(f"--unified={CONTEXT_LINES}", "a", "b"),
            accept=(0, 1),
            GIT_DIR=os.devnull,
            GIT_CONFIG_GLOBAL=os.devnull,
            GIT_CONFIG_NOSYSTEM="1",
            GIT_CONFIG_COUNT="0",
            GIT_CONFIG_PARAMETERS="",
        )
    _, *fields = _SECTION.split(output.decode(errors="replace"))
    for old, new, section in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
        _, found, hunks = section.partition("\n@@ ")
        yield paths[int(old)], paths[int(new)], found[1:] + hunks
