"""Each store test runs on SQLite and on a real PostgreSQL server."""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

from tests.support import program

PASSWORD = "s3cret-walrus"


class PostgresServer:
    """Listens only on a unix socket in a folder of its own."""

    def __init__(self):
        installed = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self._programs = Path(program("pg_ctl", *installed)).resolve().parent
        self._user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        self._names = (f"model{number}" for number in itertools.count())
        self.folder = Path(tempfile.mkdtemp(prefix="spamnb-pg-"))
        (self.folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "-N", "-U", "mail", "-A", "password", "--pwfile", "password", "data")

    def start(self):
        options = f"-k {self.folder} -c listen_addresses= -c fsync=off"
        self._run("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "-D", "data", "-m", "fast")

    def url(self, database):
        return f"postgresql://mail:{PASSWORD}@/{database}?host={self.folder}"

    def new_model(self):
        """A URL with a schema of its own."""
        name = next(self._names)
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA {name}")
        return f"{self.url('postgres')}&options=-csearch_path%3D{name}"

    def _run(self, name, *arguments):
        command = [self._programs / name, *arguments]
        subprocess.run(command, cwd=self.folder, user=self._user, check=True, capture_output=True)


@pytest.fixture(scope="session")
def postgres():
    server = PostgresServer()
    server.start()
    yield server
    server.stop()
    shutil.rmtree(server.folder)


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def new_model(request, tmp_path_factory):
    """A function that gives the name of a model that does not exist yet."""
    if request.param == "postgresql":
        return request.getfixturevalue("postgres").new_model
    return lambda: str(tmp_path_factory.mktemp("store") / "model.db")
