"""A PostgreSQL of one's own on 127.0.0.1, for tests and benchmarks."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg

PASSWORD = "hunter-two-of-the-queue"


class Cluster:
    def __init__(self, binaries):
        self._binaries = Path(binaries)
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="advpanel-postgres-"))
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self._folder, self._user)
            shutil.chown(self._folder / "password", self._user)
        login = ["-U", "panel", "-A", "scram-sha-256", "--pwfile", "password"]
        self._run("initdb", "-D", "data", "-E", "UTF8", "--no-locale", "--no-sync", *login)
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        settings = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync=off"
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", settings)

    def stop(self):
        self._run("pg_ctl", "stop", "-D", "data", "-m", "fast")

    def url(self, database):
        return f"postgresql://panel:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def create(self, template="template1"):
        """The URL of a new database."""
        name = f"queue_{secrets.token_hex(4)}"
        sql(self.url("postgres"), f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def dump(self, url):
        return self._run("pg_dump", url)

    def _run(self, program, *arguments):
        command = [self._binaries / program, *arguments]
        return subprocess.check_output(command, cwd=self._folder, user=self._user, text=True)


def sql(url, statement, *values):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else []
