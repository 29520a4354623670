"""A mapping kept on disk, so that memory does not grow with a file's rows."""

import pickle
import sqlite3
from typing import Any, Generic, TypeVar

from advpanel.errors import AdvpanelError

Value = TypeVar("Value")


class Spool(Generic[Value]):
    def __init__(self) -> None:
        # With no name, SQLite makes a private file that is gone however the process ends.
        self._database = sqlite3.connect("", isolation_level=None)
        self._execute("PRAGMA journal_mode = OFF")
        self._execute("PRAGMA cache_size = 32")  # pages; the system caches the file as well
        self._execute("CREATE TABLE spool (key PRIMARY KEY, value BLOB)")

    def put(self, key: int | str, value: Value) -> None:
        self._execute("INSERT OR REPLACE INTO spool VALUES (?, ?)", key, pickle.dumps(value))

    def get(self, key: int | str) -> Value | None:
        return self._value("SELECT value FROM spool WHERE key = ?", key)

    def first(self) -> Value | None:
        return self._value("SELECT value FROM spool ORDER BY key LIMIT 1")

    def remove(self, key: int | str) -> None:
        self._execute("DELETE FROM spool WHERE key = ?", key)

    def close(self) -> None:
        self._database.close()

    def _value(self, statement: str, *values: object) -> Value | None:
        rows = self._execute(statement, *values)
        return pickle.loads(rows[0][0]) if rows else None

    def _execute(self, statement: str, *values: object) -> list[Any]:
        try:
            return self._database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise AdvpanelError(f"Cannot keep the rows in a temporary file: {error}.") from error
