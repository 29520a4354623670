"""The journal's format. Its version is the number of migrations applied; only ever append."""

import sqlite3

from advpanel.errors import JournalError

MIGRATIONS = [
    [
        """CREATE TABLE runs (
            number INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            created TEXT NOT NULL,
            listed INTEGER NOT NULL,
            status TEXT NOT NULL,
            question TEXT NOT NULL,
            answer TEXT,
            level TEXT,
            words TEXT NOT NULL,
            seconds REAL NOT NULL DEFAULT 0
        )""",
        """CREATE TABLE steps (
            run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
            key TEXT NOT NULL,
            value TEXT NOT NULL,
            PRIMARY KEY (run, key)
        )""",
        """CREATE TABLE findings (
            project TEXT NOT NULL,
            id TEXT NOT NULL,
            dismissed INTEGER NOT NULL,
            run TEXT NOT NULL,
            value TEXT NOT NULL,
            branch TEXT NOT NULL
        )""",
        "CREATE UNIQUE INDEX open_findings ON findings (project, id) WHERE NOT dismissed",
    ],
]


def migrate(database: sqlite3.Connection) -> None:
    if _version(database) == len(MIGRATIONS):
        return
    with database:
        # Another process may be migrating too, so look again while holding the write lock.
        database.execute("BEGIN IMMEDIATE")
        version = _version(database)
        if version > len(MIGRATIONS):
            raise JournalError(f"The history has format {version}, which needs a newer advpanel.")
        for migration in MIGRATIONS[version:]:
            for statement in migration:
                database.execute(statement)
        database.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])
