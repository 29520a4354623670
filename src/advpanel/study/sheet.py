"""A batch's output file, which takes the place of an earlier one only if nothing is lost."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from advpanel.errors import AdvpanelError, UsageError
from advpanel.study.batches import Summary
from advpanel.study.rows import read_rows


class Sheet:
    def __init__(self, path: Path, source: Path) -> None:
        """A file that cannot be written is found out before any call is paid for."""
        self._file: TextIO | None = None
        with self._errors(path, UsageError):
            is_stream = path.exists() and not path.is_file()  # such as a pipe
            self._path = path if is_stream else Path(os.path.realpath(path))
            self._draft = path if is_stream else self._path.with_name(f"{self._path.name}.partial")
            for each in (self._path, self._draft):
                if each.is_file() and source.exists() and each.samefile(source):
                    raise UsageError(f"The output would overwrite {source}. Give -o another name.")
            needed = [path] if is_stream else [self._path.parent, *filter(Path.exists, [path])]
            if path.is_dir() or not all(os.access(each, os.W_OK) for each in needed):
                raise UsageError(f"Cannot write the output to {path}.")

    def write(self, text: str) -> None:
        with self._errors(self._draft):
            if self._file is None:
                self._file = self._draft.open("w", encoding="utf-8", newline="", buffering=1)
                if self._draft != self._path and self._path.exists():
                    shutil.copymode(self._path, self._draft)
            self._file.write(text)

    def finish(self, summary: Summary) -> Path | None:
        """Returns where the rows are, if the earlier output is kept."""
        assert self._file
        with self._errors(self._path):
            self._file.close()
            if self._draft == self._path:
                return None
            if summary.exit_code and summary.verdicts < _verdicts_in(self._path):
                return self._draft
            self._draft.replace(self._path)
            return None

    @staticmethod
    @contextmanager
    def _errors(path: Path, kind: type[AdvpanelError] = AdvpanelError) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise kind(f"Cannot write {path}: {error.strerror}.") from error


def _verdicts_in(path: Path) -> int:
    """A file that is not a batch's output is worth more than any unfinished batch."""
    if not path.exists():
        return 0
    try:
        rows = read_rows(path, ["status"])
        return sum(bool(row.fault or row.fields.get("level")) for row in rows)
    except UsageError:
        return sys.maxsize
