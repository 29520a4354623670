"""Runs and their steps in SQLite, readable by their owner only."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TypeVar

from pydantic import ValidationError

from advpanel import paths
from advpanel.errors import JournalError, StillRunningError, UsageError
from advpanel.journal.database import Database
from advpanel.journal.findings import Findings
from advpanel.journal.locks import RunLocks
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
    """One line. A run's `words` are a line for its question, and then one for its verdict."""
    words = " ".join(text[:5000] for text in texts).replace("\0", " ").casefold().split()
    return f"{' '.join(words)}\n".encode(errors="replace").decode()


class Journal:
    def __init__(self) -> None:
        folder = paths.history_folder()
        self._database, self._locks = Database(folder), RunLocks(folder)
        self.execute, self.transaction = self._database.execute, self._database.transaction
        self.require_room = self._database.require_room
        self.findings = Findings(self.execute)

    def close(self) -> None:
        self._database.close()

    def begin(self, run: str, question: str, request: Record, *, listed: bool) -> StoredRun:
        created = datetime.now(UTC).isoformat(timespec="seconds")
        self.require_room()
        with self.transaction():
            self.execute(
                "INSERT INTO runs (id, created, listed, status, question, words)"
                " VALUES (?, ?, ?, 'running', ?, ?)",
                *(run, created, listed, question[:500], _searchable(question)),
            )
            Steps(self, run).put("request", request)
        return StoredRun(run, created, "running", 0)

    def reopen(self, run: str) -> None:
        self.require_room()
        self.execute("UPDATE runs SET status = 'running' WHERE id = ?", run)

    def finish(self, result: Result) -> None:
        said = [result.answer or "", result.conclusion, *(f.problem for f in result.findings)]
        with self.transaction():
            Steps(self, result.id).put("result", result)
            Steps(self, result.id).put("transcript", _Transcript(exchanges=result.transcript))
            self.execute(
                "UPDATE runs SET status = ?, answer = ?, level = ?, seconds = ?,"
                " words = substr(words, 1, instr(words, char(10))) || ? WHERE id = ?",
                *(result.status, result.answer, result.confidence.level, result.seconds),
                *(_searchable(*said), result.id),
            )

    def result(self, run: StoredRun) -> Result | None:
        """None for a run that has not ended, or that was killed."""
        if run.status == "running":
            return None
        steps = Steps(self, run.id)
        result, transcript = steps.get("result", Result), steps.get("transcript", _Transcript)
        exchanges = transcript.exchanges if transcript else ()
        return result and result.model_copy(update={"transcript": exchanges})

    def recall(self, run: str) -> Result | None:
        """The stored result under this full id, if there is one."""
        stored = self.get(run)
        return self.result(stored) if stored else None

    def delete(self, run: str) -> None:
        """Unlike `forget`, this does not wait for other runs to let go of the log."""
        with self.transaction():
            self.execute("DELETE FROM steps WHERE run = ?", run)
            self.execute("DELETE FROM findings WHERE run = ?", run)
            self.execute("DELETE FROM runs WHERE id = ?", run)

    def forget(self, name: str) -> str:
        run = self.find(name).id
        with self.hold(run), self.transaction():
            paths.unfinished_marker(run).unlink(missing_ok=True)
            paths.opened_report(run).unlink(missing_ok=True)
            self.delete(run)
        if not self._database.empty_log():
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
            if name == "last":
                raise UsageError("There are no runs yet of ask or review. Name others by their id.")
            raise UsageError(f"There is no run {name!r}. `advpanel runs` lists the history.")
        return run

    def summaries(self, limit: int, search: str) -> list[RunSummary]:
        words = _searchable(search).split()[:20]
        condition = f"listed{' AND instr(words, ?)' * len(words)} ORDER BY number DESC LIMIT ?"
        return [
            now for run in self._summaries(condition, *words, limit) for now in self._as_now(run)
        ]

    def _as_now(self, run: RunSummary) -> list[RunSummary]:
        if run.status != "running" or self.is_held(run.id):
            return [run]
        # It may have ended, or been forgotten, since it was read.
        return [
            now.model_copy(update={"status": "interrupted"}) if now.status == "running" else now
            for now in self._summaries("id = ?", run.id)
        ]

    def _summaries(self, condition: str, *values: object) -> list[RunSummary]:
        columns = list(RunSummary.model_fields)
        rows = self.execute(f"SELECT {', '.join(columns)} FROM runs WHERE {condition}", *values)
        try:
            runs = [RunSummary(**dict(zip(columns, row, strict=True))) for row in rows]
            for run in runs:
                datetime.fromisoformat(run.created)
        except ValueError as error:
            raise self._database.fault() from error
        return runs

    @contextmanager
    def hold(self, run: str) -> Iterator[None]:
        """Mark a run as this process's. The system lets go of it however the process ends."""
        self._database.open()
        with self._database.errors():
            if not self._locks.acquire(run):
                raise StillRunningError(f"Run {run} is still going in another process.")
        try:
            yield
        finally:
            self._locks.release(run)

    def is_held(self, run: str) -> bool:
        with self._database.errors():
            return self._locks.is_held(run)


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
            "SELECT CAST(value AS BLOB) FROM steps WHERE run = ? AND key = ?", self.run, key
        )
        return self._read(rows[0][0], shape) if rows else None

    def require(self, key: str, shape: type[Value]) -> Value:
        """A step that the run cannot be without."""
        if (value := self.get(key, shape)) is None:
            raise self._damaged()
        return value

    def all(self, prefix: str, shape: type[Value]) -> list[Value]:
        rows = self.journal.execute(
            "SELECT CAST(value AS BLOB) FROM steps WHERE run = ? AND key GLOB ? ORDER BY rowid",
            *(self.run, f"{prefix}*"),
        )
        return [self._read(value, shape) for (value,) in rows]

    def _read(self, value: bytes, shape: type[Value]) -> Value:
        try:
            return shape.model_validate_json(value)
        except ValidationError as error:
            raise self._damaged() from error

    def _damaged(self) -> JournalError:
        remedy = f"`advpanel forget {self.run}` deletes it"
        return JournalError(f"The record of run {self.run} is damaged. {remedy}.")

    def set_aside(self, prefix: str) -> None:
        """Keep these steps on record, under keys that the run will not look for again."""
        self.journal.execute(
            "UPDATE steps SET key = key || '#' || rowid WHERE run = ? AND key GLOB ?",
            *(self.run, f"{prefix}*"),
        )
