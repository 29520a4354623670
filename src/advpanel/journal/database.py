"""The SQLite file: opening it, reading it where it cannot be written, and naming its faults."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from advpanel.errors import JournalError
from advpanel.journal.migrations import migrate
from advpanel.paths import has_room

_LONGEST_WAIT = 30
# Enough for the replies of the runs that are under way, and for `forget` to do its work.
_RESERVE_MB = 4
_DAMAGED = "history.sqlite is damaged. Move it away to start a new history"
_CAUSES = {
    sqlite3.SQLITE_FULL: "the disk is full",
    sqlite3.SQLITE_IOERR: "the disk refused a read or a write. It may be full, "
    "or past a quota or a limit on file size",
    sqlite3.SQLITE_READONLY: "it is read-only",
    sqlite3.SQLITE_BUSY: f"another program has kept it locked for {_LONGEST_WAIT} s",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
}


class Database:
    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / "history.sqlite"

    def execute(self, statement: str, *values: object) -> list[Any]:
        with self.errors():
            try:
                connection = self._connection
            except (sqlite3.OperationalError, OSError):
                if statement.startswith("SELECT"):
                    with suppress(sqlite3.OperationalError):  # the first error names the cause
                        return self._read_only(statement, values)
                raise
            return connection.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the block's writes or none. One inside another is part of the outer one."""
        with self.errors():
            if self._connection.in_transaction:
                yield
                return
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                yield

    def open(self) -> None:
        """Raises unless it can be written."""
        with self.errors():
            _ = self._connection

    def require_room(self) -> None:
        """A reply that cannot be stored would be paid for and lost."""
        self.open()
        with self.errors():
            if not has_room(self._folder, _RESERVE_MB * 2**20):
                raise self.fault(f"the disk is full, or has less than {_RESERVE_MB} MB free")

    def empty_log(self) -> bool:
        """The log holds pages as they were. Writers wait for each try, so each is short."""
        self.execute("PRAGMA busy_timeout = 50")
        try:
            for _ in range(30):
                if not self.execute("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
                    return True
                time.sleep(0.05)
            return False
        finally:
            self.execute(f"PRAGMA busy_timeout = {_LONGEST_WAIT * 1000}")

    def close(self) -> None:
        if "_connection" in vars(self):
            self._connection.close()

    def fault(self, cause: str = _DAMAGED) -> JournalError:
        return JournalError(f"Cannot use the history in {self._folder}: {cause}.")

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self.fault(error.strerror or str(error)) from error
        except sqlite3.Error as error:
            raise self.fault(self._cause(error)) from error
        except UnicodeDecodeError as error:
            raise self.fault() from error

    def _cause(self, error: sqlite3.Error) -> str:
        code = _code(error)
        if code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
            with suppress(OSError):
                code = code if has_room(self._folder, 1) else sqlite3.SQLITE_FULL
        is_unlike_its_version = str(error).startswith(("no such column", "no such table"))
        return _DAMAGED if is_unlike_its_version else _CAUSES.get(code, str(error))

    @cached_property
    def _connection(self) -> sqlite3.Connection:
        """A failure is not cached, so a server recovers once there is room or permission."""
        self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        if not self._path.exists():
            self._path.touch(mode=0o600)
        # SQLite would go on, and leave read-only files that block the next writer.
        if not (os.access(self._folder, os.W_OK) and os.access(self._path, os.W_OK)):
            raise PermissionError(_CAUSES[sqlite3.SQLITE_READONLY])
        connection = sqlite3.connect(self._path, timeout=_LONGEST_WAIT, isolation_level=None)
        try:
            _use_log(connection)
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute("PRAGMA secure_delete = ON")
            migrate(connection)
        except BaseException:
            connection.close()
            raise
        connection.text_factory = bytes.decode  # the default's error holds the whole text
        return connection

    def _read_only(self, statement: str, values: Sequence[object]) -> list[Any]:
        """With no log there is no writer, and SQLite must be told so, or it tries to make one."""
        log = self._path.with_name(f"{self._path.name}-wal")
        mode = "readonly_shm=1" if log.exists() and log.stat().st_size else "immutable=1"
        address = f"{self._path.absolute().as_uri()}?mode=ro&{mode}"
        with closing(sqlite3.connect(address, uri=True)) as connection:
            connection.text_factory = bytes.decode
            migrate(connection)
            return connection.execute(statement, values).fetchall()


def _use_log(connection: sqlite3.Connection) -> None:
    """SQLite does not wait for its turn when two processes both switch a new file to WAL."""
    deadline = time.monotonic() + _LONGEST_WAIT
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
        time.sleep(0.005)


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
