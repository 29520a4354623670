"""Reading and replacing a user's file, with its encoding, links and permissions kept."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from advpanel.errors import UsageError

_BOM = "\ufeff"


@dataclass(frozen=True)
class TextFile:
    path: Path
    text: str  # empty for a file that does not exist
    bom: str
    newline: str

    @classmethod
    def read(cls, path: Path) -> Self:
        with _explained("read", path):
            data = path.read_bytes() if path.exists() else b""
        try:
            text = data.decode()
        except UnicodeDecodeError:
            raise UsageError(f"{path} is not in UTF-8. Nothing was changed.") from None
        # Mixed line ends are left as they are.
        newline = "\r\n" if text.count("\r\n") == text.count("\n") > 0 else "\n"
        bom = _BOM if text.startswith(_BOM) else ""
        return cls(path, text.removeprefix(bom).replace(newline, "\n"), bom, newline)

    def write(self, text: str) -> None:
        """The host never sees half a file. A new file is readable by its owner only."""
        with _explained("write", self.path):
            target = self.path.resolve()
            target.parent.mkdir(parents=True, exist_ok=True)
            if target.exists() and not os.access(target, os.W_OK):
                raise UsageError(f"Cannot write {self.path}: it is read-only.")
            with tempfile.TemporaryDirectory(dir=target.parent, prefix=".advpanel-") as folder:
                draft = Path(folder, target.name)
                with draft.open("w", encoding="utf-8", newline=self.newline) as file:
                    file.write(self.bom + text)
                    file.flush()
                    os.fsync(file.fileno())
                draft.chmod(0o600)
                if target.exists():
                    shutil.copymode(target, draft)
                draft.replace(target)

    def remove(self) -> None:
        """Remove the file, and its folder unless that holds something else."""
        folder = self.path.parent
        with _explained("remove", self.path):
            if folder.is_symlink():  # what it points to may serve another host too
                folder.unlink()
                return
            self.path.unlink()
            if not any(folder.iterdir()):
                folder.rmdir()


@contextmanager
def _explained(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"Cannot {verb} {path}: {error.strerror}.") from error
