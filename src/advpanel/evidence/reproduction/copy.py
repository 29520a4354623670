"""The one throwaway copy of a project. Checks only read it, so they can share it."""

import asyncio
import threading
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

from advpanel.evidence.reproduction.environment import MODULES, VIRTUAL_ENVIRONMENTS
from advpanel.material import kinds
from advpanel.material.change import Change
from advpanel.scratch import temporary_folder

Version = Mapping[str, bytes | None]  # the files that differ from the reviewed ones; None: absent


class ProjectCopy:
    def __init__(self, change: Change) -> None:
        with ExitStack() as stack:
            self.folder = stack.enter_context(temporary_folder("review"))
            self.root = self.folder / "project"
            self.runs = self.folder / "runs"
            self.root.mkdir()
            self.runs.mkdir()
            self.remove = stack.pop_all().close
        self._change = change
        self._reviewed = {file.path: encode(file.text) for file in change.files}
        self._is_stopped = threading.Event()
        self._shown: Version = {}
        self._readers = 0
        self._is_free = asyncio.Event()

    def fill(self) -> list[str]:
        """Write the reviewed project, and give its paths. It blocks, and `stop` cuts it short."""
        project = self._change.project
        paths = [*{**(project.sizes if project else {}), **self._reviewed}]
        for path in paths:
            if self._is_stopped.is_set():
                break
            if (content := self.read(path)) is not None:
                self._write(path, content)
        return paths

    def read(self, path: str) -> bytes | None:
        """A file of the reviewed project, whichever version is on show."""
        if path in self._reviewed:
            return self._reviewed[path]
        return self._change.project.read(path) if self._change.project else None

    @asynccontextmanager
    async def showing(self, version: Version) -> AsyncIterator[None]:
        """Hold the copy at this version. Runs that want another one wait their turn."""
        while self._readers and version != self._shown:
            self._is_free.clear()
            await self._is_free.wait()
        if version != self._shown:
            self._swap(version)
        self._readers += 1
        try:
            yield
        finally:
            self._readers -= 1
            self._is_free.set()

    def stop(self) -> None:
        self._is_stopped.set()

    def _swap(self, version: Version) -> None:
        wanted = {**{path: self.read(path) for path in self._shown}, **version}
        self._shown = {**self._shown, **version}
        # All removals come first, since a file of one version can be a folder of another.
        for path in filter(_belongs, wanted):
            with suppress(OSError):
                (self.root / path).unlink()
                for folder in Path(path).parents[:-1]:
                    (self.root / folder).rmdir()
        for path, content in wanted.items():
            if content is not None:
                self._write(path, content)
        self._shown = version

    def _write(self, path: str, content: bytes) -> None:
        if not _belongs(path):
            return
        target = self.root / path
        if not target.parent.is_dir():
            target.parent.mkdir(parents=True)
        target.write_bytes(content)
        if content.startswith((b"#!", b"\x7fELF")):
            target.chmod(0o755)


def encode(text: str | None) -> bytes | None:
    return None if text is None else text.encode(errors="replace")


def _belongs(path: str) -> bool:
    """The environment's folders are links out of the copy, so nothing may be written in them."""
    parts = path.lower().split("/")
    is_environment = parts[0] in VIRTUAL_ENVIRONMENTS or MODULES in parts
    return kinds.is_inside(path) and not kinds.is_private(path) and not is_environment
