"""A model in one SQLite file. Its write-ahead log lets readers work beside the one writer."""

import json
import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from spamnb.errors import ModelError
from spamnb.store.database import SCHEMA, Access, DamagedModelError, Row, Tables, check_format
from spamnb.store.records import FORMAT_VERSION

IN_MEMORY = ":memory:"
_APPLICATION_ID = 0x53704E42  # "SpNB"
_PATIENCE_SECONDS = 600
_AMONG = " WHERE id IN (SELECT value FROM json_each(?))"


class SqliteTables:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def select(self, table: str, columns: str, ids: Sequence[Any] | None) -> list[Row]:
        return self._run(f"SELECT {columns} FROM {table}", ids, " ORDER BY id").fetchall()

    def put(self, table: str, rows: Iterable[Row]) -> None:
        rows = iter(rows)
        if first := next(rows, None):
            statement = f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(first))})"
            self._connection.executemany(statement, chain([first], rows))

    def delete(self, table: str, ids: Sequence[Any] | None) -> None:
        self._run(f"DELETE FROM {table}", ids)

    def _run(self, statement: str, ids: Sequence[Any] | None, ending: str = "") -> sqlite3.Cursor:
        if ids is None:
            return self._connection.execute(statement + ending)
        return self._connection.execute(statement + _AMONG + ending, [json.dumps(ids)])


class SqliteDatabase:
    def __init__(self, name: str, read_only: bool = False) -> None:
        self.name = name
        self._path = None if name == IN_MEMORY else Path(os.path.realpath(name))
        self._read_only = read_only
        # Idle connections, each with the process and file it belongs to.
        self._idle: list[tuple[sqlite3.Connection, object]] = []
        # A model in memory has one connection, so threads take turns.
        self._turn = threading.RLock() if self._path is None else nullcontext()

    def exists(self) -> bool:
        return self._path is None or (self._path.exists() and self._path.stat().st_size > 0)

    def is_writable(self) -> bool:
        if self._path is None or self._read_only:
            return not self._read_only
        folder = next(parent for parent in self._path.parents if parent.exists())
        needed = [folder, self._path] if self._path.exists() else [folder]
        # The mode counts too, so that a file made read-only is safe from root.
        return all(os.access(path, os.W_OK) and path.stat().st_mode & 0o222 for path in needed)

    @contextmanager
    def open(self, access: Access) -> Iterator[Tables | None]:
        if access == "write":
            self._create_file()
        elif not self.exists():
            yield None
            return
        with self._connection() as connection:
            if access == "write":
                self._begin_writing(connection)
            else:
                connection.execute("BEGIN")
            yield SqliteTables(connection) if self._has_tables(connection) else None
            connection.commit()

    def faults(self) -> list[str]:
        with self._connection() as connection:
            return [
                row[0] for row in connection.execute("PRAGMA integrity_check") if row != ("ok",)
            ]

    def reclaim_space(self) -> None:
        with self._connection() as connection:
            _patiently(connection, "VACUUM")
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def set_aside(self) -> str:
        """Rename a damaged model, so that a new one can take its place. Returns its new name."""
        self.close()
        new_name = f"{self._path}.damaged-{time.strftime('%Y%m%d-%H%M%S')}"
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                os.rename(f"{self._path}{suffix}", new_name + suffix)
        return new_name

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop()[0].close()

    def _create_file(self) -> None:
        if not self.is_writable():
            raise ModelError(f"{self.name} is read-only; make it and its folder writable")
        if self._path is not None:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):
                self._path.touch(mode=0o600, exist_ok=False)
            if self._path.is_file() and self._path.stat().st_size == 0:
                self._path.chmod(0o600)

    def _begin_writing(self, connection: sqlite3.Connection) -> None:
        if not self._has_tables(connection):
            _patiently(connection, "PRAGMA journal_mode = WAL")
        _patiently(connection, "BEGIN IMMEDIATE")
        if not self._has_tables(connection):  # Another writer may have made them meanwhile.
            for statement in SCHEMA:
                connection.execute(statement.format(blob="BLOB"))
            connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def _has_tables(self, connection: sqlite3.Connection) -> bool:
        application, version, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and application != _APPLICATION_ID:
            raise DamagedModelError(self.name, "it is another program's database")
        check_format(self.name, version)
        return tables > 0

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._turn:
                connection, owner = self._borrow()
                try:
                    yield connection
                finally:
                    connection.rollback()
                    if owner is None:
                        connection.close()
                    else:
                        self._idle.append((connection, owner))
        except sqlite3.DatabaseError as error:
            raise self._explained(error) from error

    def _borrow(self) -> tuple[sqlite3.Connection, object]:
        """A connection and its owner; one without an owner must not be used twice."""
        owner = (os.getpid(), self._path.stat().st_ino) if self._path else IN_MEMORY
        with suppress(IndexError):
            while True:
                connection, previous_owner = self._idle.pop()
                if previous_owner == owner:
                    return connection, owner
        if self._path is None:
            return _connect(IN_MEMORY), owner
        if not self._path.is_file() or not os.access(self._path, os.R_OK):
            raise ModelError(f"{self.name} is not a file that you may read; name another model")
        if self.is_writable() or os.path.exists(f"{self._path}-wal"):
            return _connect(f"{self._path.as_uri()}?mode=rw"), owner
        # SQLite would fail to make its log beside a read-only model, or leave a read-only one.
        return _connect(f"{self._path.as_uri()}?immutable=1"), None

    def _explained(self, error: sqlite3.DatabaseError) -> ModelError:
        kind = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").partition("_")[0]
        remedies = {
            "FULL": "free some disk space and try again",
            "IOERR": "check that the disk is sound and not full",
            "CANTOPEN": "check its permissions and that the disk is not full",
            "READONLY": "make it and its folder writable",
            "BUSY": "try again when the other writer has finished",
        }
        if kind in remedies:
            return ModelError(f"{self.name}: {error}; nothing was changed; {remedies[kind]}")
        return DamagedModelError(self.name, error)


def _connect(target: str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        target, timeout=2, uri=True, isolation_level=None, check_same_thread=False
    )
    connection.execute("PRAGMA secure_delete = ON")  # Forgotten words leave the file.
    connection.execute("PRAGMA journal_size_limit = 64000000")
    connection.execute("PRAGMA wal_autocheckpoint = 10000")
    connection.execute("PRAGMA cache_size = -32000")
    return connection


def _patiently(connection: sqlite3.Connection, statement: str) -> None:
    """Wait for other writers here and not inside SQLite, where Ctrl-C is not heard."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            connection.execute(statement)
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
