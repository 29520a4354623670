"""Runs and their steps in SQLite, readable by their owner only."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout
from pydantic import ValidationError

from advpanel import paths
from advpanel.errors import JournalError, UsageError
from advpanel.journal.findings import Findings
from advpanel.journal.migrations import migrate
from advpanel.record import Record
from advpanel.result import Exchange, Result, RunSummary

Value = TypeVar("Value", bound=Record)


@dataclass(frozen=True)
class StoredRun:
    id: str
    created: str
    status: str
    seconds: float


class _Transcript(Record):
    exchanges: tuple[Exchange, ...]


def _searchable(*texts: str) -> str:
    return f" {' '.join(text[:5000] for text in texts).casefold()}".encode(
        errors="replace"
    ).decode()


class Journal:
    def __init__(self) -> None:
        self._folder = folder = paths.history_folder()
        path = folder / "history.sqlite"
        with self._errors():
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            (folder / "locks").mkdir(exist_ok=True, mode=0o700)
            if not path.exists():
                path.touch(mode=0o600)
            self._database = sqlite3.connect(path, timeout=30, isolation_level=None)
            # SQLite does not wait for its turn when two processes both switch a new file to WAL.
            with FileLock(folder / "locks" / "open"):
                self._database.execute("PRAGMA journal_mode = WAL")
            self._database.execute("PRAGMA synchronous = NORMAL")
            self._database.execute("PRAGMA secure_delete = ON")
            migrate(self._database)
        self.findings = Findings(self.execute)

    def close(self) -> None:
        self._database.close()

    def begin(self, run: str, question: str, request: Record, *, listed: bool) -> StoredRun:
        created = datetime.now(UTC).isoformat(timespec="seconds")
        with self._errors(), self._database:
            self._database.execute("BEGIN IMMEDIATE")
            self._database.execute(
                "INSERT INTO runs (id, created, listed, status, question, words)"
                " VALUES (?, ?, ?, 'running', ?, ?)",
                (run, created, listed, question[:500], _searchable(question)),
            )
            Steps(self, run).put("request", request)
        return StoredRun(run, created, "running", 0)

    def reopen(self, run: str) -> None:
        self.execute("UPDATE runs SET status = 'running' WHERE id = ?", run)

    def finish(self, result: Result) -> None:
        with self._errors(), self._database:
            self._database.execute("BEGIN IMMEDIATE")
            Steps(self, result.id).put("result", result)
            Steps(self, result.id).put("transcript", _Transcript(exchanges=result.transcript))
            said = [result.answer or "", result.conclusion, *(f.problem for f in result.findings)]
            self.execute(
                "UPDATE runs SET words = words || ? WHERE id = ?", _searchable(*said), result.id
            )
            self.execute(
                "UPDATE runs SET status = ?, answer = ?, level = ?, seconds = ? WHERE id = ?",
                *(result.status, result.answer, result.confidence.level, result.seconds, result.id),
            )

    def result(self, run: StoredRun) -> Result | None:
        """None for a run that has not ended, or that was killed."""
        if run.status == "running":
            return None
        steps = Steps(self, run.id)
        result, transcript = steps.get("result", Result), steps.get("transcript", _Transcript)
        exchanges = transcript.exchanges if transcript else ()
        return result and result.model_copy(update={"transcript": exchanges})

    def forget(self, name: str) -> str:
        run = self.find(name).id
        with self.hold(run), self._errors(), self._database:
            self._database.execute("BEGIN IMMEDIATE")
            self.execute("DELETE FROM steps WHERE run = ?", run)
            self.execute("DELETE FROM findings WHERE run = ?", run)
            self.execute("DELETE FROM runs WHERE id = ?", run)
        # Until this, the log still holds the pages as they were.
        [(busy, _, _)] = self.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        if busy:
            raise JournalError(
                f"Run {run} is deleted, but its text stays on disk until other runs end."
            )
        return run

    def get(self, run: str) -> StoredRun | None:
        rows = self.execute("SELECT id, created, status, seconds FROM runs WHERE id = ?", run)
        return StoredRun(*rows[0]) if rows else None

    def find(self, name: str) -> StoredRun:
        """Look a run up by its id, by the start of its id, or as `last`."""
        if not name.isalnum():
            raise UsageError(f"{name!r} is not a run's id. `advpanel runs` lists the history.")
        if name == "last":
            ids = self.execute("SELECT id FROM runs WHERE listed ORDER BY number DESC LIMIT 1")
        else:
            ids = self.execute(
                "SELECT id FROM runs WHERE id BETWEEN ? AND ? LIMIT 2", name, f"{name}~"
            )
        if len(ids) > 1:
            raise UsageError(f"More than one run starts with {name!r}.")
        if not ids or (run := self.get(ids[0][0])) is None:
            missing = "There are no runs yet" if name == "last" else f"There is no run {name!r}"
            raise UsageError(f"{missing}. `advpanel runs` lists the history.")
        return run

    def summaries(self, limit: int, search: str) -> list[RunSummary]:
        words = _searchable(search).split()[:20]
        rows = self.execute(
            "SELECT id, created, status, question, answer, level FROM runs WHERE listed"
            f"{' AND instr(words, ?)' * len(words)} ORDER BY number DESC LIMIT ?",
            *words,
            limit,
        )
        runs = [RunSummary(**dict(zip(RunSummary.model_fields, row, strict=True))) for row in rows]
        return [
            run.model_copy(update={"status": "interrupted"})
            if run.status == "running" and not self.is_held(run.id)
            else run
            for run in runs
        ]

    @contextmanager
    def hold(self, run: str) -> Iterator[None]:
        """Mark a run as this process's. The system lets go of it however the process ends."""
        lock = FileLock(self._folder / "locks" / run, timeout=0.2)
        try:
            with self._errors():
                lock.acquire()
        except JournalError as error:
            if isinstance(error.__cause__, Timeout):
                raise UsageError(f"Run {run} is still going in another process.") from error
            raise
        try:
            yield
        finally:
            with suppress(OSError):
                Path(lock.lock_file).unlink()
            lock.release()

    def is_held(self, run: str) -> bool:
        try:
            with FileLock(self._folder / "locks" / run, timeout=0):
                return False
        except Timeout:
            return True

    def execute(self, statement: str, *values: object) -> list[Any]:
        with self._errors():
            return self._database.execute(statement, values).fetchall()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            cause = getattr(error, "strerror", None) or error
            raise JournalError(f"Cannot use the history in {self._folder}: {cause}.") from error


@dataclass(frozen=True)
class Steps:
    """One run's records, each under a key that says where in the run it belongs."""

    journal: Journal
    run: str

    def put(self, key: str, value: Record) -> None:
        self.journal.execute(
            "INSERT OR REPLACE INTO steps VALUES (?, ?, ?)", self.run, key, value.model_dump_json()
        )

    def get(self, key: str, shape: type[Value]) -> Value | None:
        rows = self.journal.execute(
            "SELECT value FROM steps WHERE run = ? AND key = ?", self.run, key
        )
        return self._read(rows[0][0], shape) if rows else None

    def all(self, prefix: str, shape: type[Value]) -> list[Value]:
        rows = self.journal.execute(
            "SELECT value FROM steps WHERE run = ? AND key GLOB ? ORDER BY rowid",
            *(self.run, f"{prefix}*"),
        )
        return [self._read(value, shape) for (value,) in rows]

    def _read(self, value: str, shape: type[Value]) -> Value:
        try:
            return shape.model_validate_json(value)
        except ValidationError as error:
            remedy = f"`advpanel forget {self.run}` deletes it"
            raise JournalError(f"The record of run {self.run} is damaged. {remedy}.") from error

    def set_aside(self, prefix: str) -> None:
        """Keep these steps on record, under keys that the run will not look for again."""
        self.journal.execute(
            "UPDATE steps SET key = key || '#' || rowid WHERE run = ? AND key GLOB ?",
            *(self.run, f"{prefix}*"),
        )
