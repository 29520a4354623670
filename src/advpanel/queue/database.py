"""The queue in PostgreSQL. Every method blocks, and every time is the database's own.

DBOS holds each row as a workflow, gives it to one worker, and accepts one result for it. Two
tables beside its own say which workers live, which rows are still wanted, and how far they got.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple
from urllib.parse import quote

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from dbos import error as dbos_errors

from advpanel.errors import AdvpanelError, UsageError
from advpanel.queue.address import VERSION, OutageError
from advpanel.queue.messages import Job, Work

APPLICATION, QUEUE, WORKFLOW = "advpanel", "rows", "row"
# How long a row outlives its submitter's last word: running, and then stored.
WANTED_SECONDS = 60
KEPT_DAYS = 7

_MOST_AT_ONCE = 100
# It quotes no part of the URL, since a mistyped password can end up in any of them.
_BAD_URL = (
    "--queue takes postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with an @ in the password "
    "written as %40, or env:NAME for a variable that holds such a URL."
)
_CONNECTION = {
    "connect_timeout": 10,
    # A peer that vanishes must not leave a connection waiting, nor a paused one hold its locks.
    "keepalives_idle": 10,
    "tcp_user_timeout": 10_000,
    "options": "-c idle_in_transaction_session_timeout=10s",
}
_TABLES = """
    SELECT pg_advisory_xact_lock(hashtext('advpanel'));
    CREATE SCHEMA IF NOT EXISTS advpanel;
    CREATE TABLE IF NOT EXISTS advpanel.workers (
        id text PRIMARY KEY, version text NOT NULL, seen timestamptz NOT NULL, lease int NOT NULL
    );
    CREATE TABLE IF NOT EXISTS advpanel.rows (
        id text PRIMARY KEY, wanted timestamptz NOT NULL, work text NOT NULL
    )
"""
_OPEN = "status IN ('ENQUEUED', 'PENDING')"
# Nobody could speak while the server was down, so silence counts from its start at the earliest.
_SILENCE = "extract(epoch FROM now() - greatest({}, pg_postmaster_start_time()))"
_ALIVE = f"{_SILENCE.format('seen')} < lease"


class Closed(NamedTuple):
    """A row that no worker will take further. Its texts are not yet validated."""

    id: str
    status: str | None  # DBOS's word for it; None if the row is gone
    output: str | None
    work: str | None


class Database:
    def __init__(self, url: str) -> None:
        self.url = _parse(url)
        try:
            self.engine = sa.create_engine(
                self.url, connect_args=_CONNECTION, pool_pre_ping=True, hide_parameters=True
            )
        except sa.exc.ArgumentError:
            raise UsageError(_BAD_URL) from None
        self._direct = self.engine.execution_options(isolation_level="AUTOCOMMIT")
        # It would log rows' text and addresses. What matters to a user is reported in our words.
        logging.getLogger("dbos").disabled = True
        self._client = DBOSClient(
            system_database_engine=self.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            retry_connection_errors=False,
            lazy=True,
        )

    @property
    def passwords(self) -> list[str]:
        given = [self.url.password or "", *self.url.normalized_query.get("password", ())]
        return [form for word in given if word for form in (word, quote(word, safe=""))]

    def prepare(self) -> None:
        with self.errors():
            with self.engine.begin() as connection:
                connection.exec_driver_sql(_TABLES)
            DBOS.migrate(self.url.render_as_string(hide_password=False))

    def close(self) -> None:
        self._client.destroy()
        self.engine.dispose()

    # The submitter's side

    def submit(self, rows: Mapping[str, tuple[Job, Work]]) -> set[str]:
        """Enqueue the rows that the queue lacks, and return their ids."""
        present = "SELECT workflow_uuid FROM dbos.workflow_status WHERE workflow_uuid = ANY(:ids)"
        insert = """
            INSERT INTO advpanel.rows VALUES (:id, now(), :work)
            ON CONFLICT (id) DO UPDATE SET wanted = now(), work = excluded.work"""
        new = set(rows) - {row for (row,) in self._run(present, ids=list(rows))}
        with self.errors(), self.engine.begin() as connection:
            for row in filter(new.__contains__, rows):
                job, work = rows[row]
                connection.execute(sa.text(insert), {"id": row, "work": work.model_dump_json()})
                options = EnqueueOptions(
                    workflow_name=WORKFLOW, queue_name=QUEUE, workflow_id=row, app_version=VERSION
                )
                self._client.enqueue_in_transaction(
                    connection, options, job.model_dump(mode="json")
                )
        return new

    def want(self, rows: Sequence[str]) -> None:
        self._run("UPDATE advpanel.rows SET wanted = now() WHERE id = ANY(:ids)", ids=list(rows))

    def versions(self) -> set[str]:
        """Those that live workers run."""
        return {
            each for (each,) in self._run(f"SELECT version FROM advpanel.workers WHERE {_ALIVE}")
        }

    def closed(self, rows: Sequence[str]) -> list[Closed]:
        found = self._run(
            f"""SELECT id, status, o.output, work FROM unnest(CAST(:ids AS text[])) AS id
            LEFT JOIN advpanel.rows USING (id)
            LEFT JOIN dbos.workflow_status s ON s.workflow_uuid = id
            LEFT JOIN dbos.workflow_output o ON o.workflow_uuid = id
            WHERE ({_OPEN}) IS NOT TRUE LIMIT {_MOST_AT_ONCE}""",
            ids=list(rows),
        )
        return [Closed(*row) for row in found]

    def cancel(self, rows: Sequence[str]) -> None:
        with self.errors():
            self._client.cancel_workflows(list(rows))

    def remove(self, rows: Sequence[str]) -> None:
        with self.errors():
            self._client.delete_workflows(list(rows))
        self._run("DELETE FROM advpanel.rows WHERE id = ANY(:ids)", ids=list(rows))

    # The worker's side

    def report(self, worker: str, lease: int, progress: Mapping[str, Work]) -> set[str]:
        """Renew a worker's lease and save its progress. Returns the rows that are still its own."""
        owned = (
            "SELECT workflow_uuid FROM dbos.workflow_status"
            " WHERE status = 'PENDING' AND executor_id = :worker"
        )
        save = f"UPDATE advpanel.rows SET work = :work WHERE id = :id AND id IN ({owned})"
        for row, work in progress.items():
            self._run(save, id=row, work=work.model_dump_json(), worker=worker)
        renew = f"""
            WITH renewed AS (
                INSERT INTO advpanel.workers VALUES (:worker, :version, now(), :lease)
                ON CONFLICT (id) DO UPDATE SET seen = now()
            ) {owned}"""
        return {row for (row,) in self._run(renew, worker=worker, version=VERSION, lease=lease)}

    def work_on(self, row: str) -> str | None:
        found = self._run("SELECT work FROM advpanel.rows WHERE id = :id", id=row)
        return found[0][0] if found else None

    def leave(self, worker: str) -> None:
        """End a worker's lease. A row that is handed back has not used up one of its attempts."""
        self._run(
            """WITH gone AS (DELETE FROM advpanel.workers WHERE id = :worker)
            UPDATE dbos.workflow_status SET recovery_attempts = recovery_attempts - 1
            WHERE status = 'PENDING' AND executor_id = :worker""",
            worker=worker,
        )

    def sweep(self) -> list[str]:
        """Stop and delete the rows that nobody wants. Returns the dead workers that hold rows."""
        unwanted = f"""
            SELECT workflow_uuid FROM dbos.workflow_status
            LEFT JOIN advpanel.rows ON id = workflow_uuid
            WHERE {_OPEN} AND application_name = '{APPLICATION}'
            AND (wanted > now() - interval '{WANTED_SECONDS} seconds') IS NOT TRUE
            AND (status = 'ENQUEUED' OR {_SILENCE.format("wanted")} > {WANTED_SECONDS})"""
        expired = f"SELECT id FROM advpanel.rows WHERE wanted < now() - interval '{KEPT_DAYS} days'"
        for query, end in ((unwanted, self.cancel), (expired, self.remove)):
            if rows := [row for (row,) in self._run(query)]:
                end(rows)
        dead = f"""
            WITH gone AS (DELETE FROM advpanel.workers WHERE NOT {_ALIVE})
            SELECT DISTINCT executor_id FROM dbos.workflow_status
            WHERE status = 'PENDING' AND application_name = '{APPLICATION}'
            AND executor_id NOT IN (SELECT id FROM advpanel.workers WHERE {_ALIVE})"""
        return [worker for (worker,) in self._run(dead)]

    def _run(self, statement: str, **values: object) -> Sequence[Any]:
        with self.errors(), self._direct.connect() as connection:
            found = connection.execute(sa.text(statement), values)
            return found.all() if found.returns_rows else []

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, sa.exc.TimeoutError, dbos_errors.DBOSException) as error:
            cause = str(getattr(error, "orig", error))
            for password in self.passwords:
                cause = cause.replace(password, "***")
            passing = isinstance(error, sa.exc.OperationalError | sa.exc.TimeoutError)
            dropped = getattr(error, "connection_invalidated", False)
            kind = OutageError if passing or dropped else AdvpanelError
            first_line = " ".join(cause.partition("\n")[0].split()).rstrip(".")
            raise kind(f"Cannot use the queue: {first_line}.") from None


def _parse(text: str) -> sa.URL:
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    valid = url and url.drivername in ("postgres", "postgresql") and url.database
    if url is None or not valid or text.count("@") > 1 or not text.isprintable():
        raise UsageError(_BAD_URL)
    return url.set(drivername="postgresql+psycopg")
