"""The little that the store asks of a database."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, Protocol

from spamnb.errors import ModelError
from spamnb.store.records import FORMAT_VERSION

Row = tuple[Any, ...]
# "glance" is a single query; "read" sees one state throughout; "write" excludes other writers.
Access = Literal["glance", "read", "write"]

# Both tables have the primary key `id`. docs/model.md describes them.
BLOCKS, RECORDS = "spamnb_blocks", "spamnb_records"
ENTRY_COLUMNS = "id, label, weight, tokenizer, learned, arrived"
SCHEMA = (
    f"CREATE TABLE {BLOCKS} (id INTEGER PRIMARY KEY, data {{blob}} NOT NULL)",
    f"CREATE TABLE {RECORDS} (id TEXT PRIMARY KEY, label TEXT NOT NULL, weight INTEGER NOT NULL,"
    " tokenizer INTEGER NOT NULL, learned DOUBLE PRECISION NOT NULL, arrived DOUBLE PRECISION,"
    " keys {blob} NOT NULL, words {blob} NOT NULL)",
)


class Tables(Protocol):
    """Rows by `id`, where None stands for all."""

    def select(self, table: str, columns: str, ids: Sequence[Any] | None) -> list[Row]:
        """The rows that exist, in order of `id`."""

    def put(self, table: str, rows: Iterable[Row]) -> None: ...

    def delete(self, table: str, ids: Sequence[Any] | None) -> None: ...


class Database(Protocol):
    name: str  # safe to show: never holds a password

    def open(self, access: Access) -> AbstractContextManager[Tables | None]:
        """The tables. They are made for a writer; a reader gets None while there are none."""

    def exists(self) -> bool: ...

    def is_writable(self) -> bool: ...

    def faults(self) -> list[str]:
        """What the database's own integrity check finds."""

    def reclaim_space(self) -> None: ...

    def close(self) -> None: ...


class DamagedModelError(ModelError):
    def __init__(self, name: str, symptom: object = None) -> None:
        super().__init__(
            f"{name} is damaged or not a spamnb model ({symptom}); name another model,"
            " or replace it with 'spamnb model restore --force BACKUP'"
        )


def check_format(name: str, version: int) -> None:
    if version > FORMAT_VERSION:
        raise ModelError(
            f"{name} has format {version}, newer than this spamnb reads ({FORMAT_VERSION});"
            " upgrade spamnb"
        )
