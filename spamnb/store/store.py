"""The store: consistent views of a model, and changes that happen whole or not at all.

Counts live in 65,536 blocks of packed entries and not in a row per token, so one message takes
one query and a whole model loads in a moment.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from spamnb.errors import ModelError
from spamnb.store.counts import BUCKETS, Counts, Keys, buckets_of, field_totals, spectrum_of
from spamnb.store.database import (
    BLOCKS,
    ENTRY_COLUMNS,
    RECORDS,
    Access,
    DamagedModelError,
    Database,
    Row,
    Tables,
)
from spamnb.store.records import Entry, Record, Summary, count_records, in_batches

# These two blocks sort before the buckets, and come with them in the same query.
_SUMMARY, _SPECTRUM = -1, -2
_RECORDS_PER_QUERY = 500
_BUCKETS_OF_A_BATCH = BUCKETS // 6


class Evidence(NamedTuple):
    """All that scoring needs, from one state of the model."""

    summary: Summary
    counts: Counts  # at least those that were asked for
    spectrum: Counts  # empty unless it was asked for


class View:
    """One state of a model."""

    def __init__(self, tables: Tables | None, name: str) -> None:
        self._tables, self._name = tables, name

    def evidence(self, buckets: list[int] | None, with_spectrum: bool = False) -> Evidence:
        """The counts in `buckets`; with None, the whole model."""
        ids = None if buckets is None else [_SPECTRUM] * with_spectrum + [_SUMMARY, *buckets]
        blocks: dict[int, bytes] = dict(self._select(BLOCKS, "id, data", ids))
        with self._decoding():
            summary = Summary.from_bytes(blocks.pop(_SUMMARY, None))
            spectrum = Counts.from_bytes([blocks.pop(_SPECTRUM, b"")])
            return Evidence(summary, Counts.from_bytes(blocks.values()), spectrum)

    def entries(self, identities: Sequence[str] | None = None) -> dict[str, Entry]:
        return {row[0]: Entry(*row) for row in self._select(RECORDS, ENTRY_COLUMNS, identities)}

    def records(self, identities: Sequence[str] | None = None) -> Iterator[Record]:
        identities = sorted(self.entries() if identities is None else identities)
        for start in range(0, len(identities), _RECORDS_PER_QUERY):
            rows = self._select(RECORDS, "*", identities[start : start + _RECORDS_PER_QUERY])
            with self._decoding():
                records = [Record.from_row(row) for row in rows]
            yield from records

    def _select(self, table: str, columns: str, ids: Sequence[int | str] | None) -> list[Row]:
        return [] if self._tables is None else self._tables.select(table, columns, ids)

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError) as error:
            raise DamagedModelError(self._name, error) from error


class Change(View):
    """A view that can be changed. Counts move with the records that explain them."""

    def __init__(self, tables: Tables, name: str) -> None:
        super().__init__(tables, name)
        self._writable = tables
        self.summary, self._counts, self._spectrum = self.evidence([], with_spectrum=True)
        self._loaded = np.zeros(BUCKETS, bool)
        self._original_summary = self.summary.to_bytes()

    def current(self, keys: Keys) -> Evidence:
        """The evidence on `keys`, with what has been changed so far."""
        self._load(keys)
        return Evidence(self.summary, self._counts, self._spectrum)

    def reserve(self, keys: Keys) -> None:
        """Make room for keys at once, ahead of many small additions."""
        self._load(keys)
        self._counts.add(Counts.tally(keys, column=0, amount=0))

    def add(self, records: Iterable[Record]) -> None:
        """Add records of messages that are not in the model."""
        for batch in in_batches(records):
            self._count(batch, [record.weight for record in batch], messages=1)
            self._writable.put(RECORDS, map(Record.to_row, batch))

    def remove(self, identities: Sequence[str]) -> None:
        for batch in in_batches(self.records(identities)):
            self._count(batch, [-record.weight for record in batch], messages=-1)
            self._writable.delete(RECORDS, [record.identity for record in batch])

    def reweigh(self, identities: Sequence[str], weight: int) -> None:
        for batch in in_batches(self.records(identities)):
            self._count(batch, [weight - record.weight for record in batch], messages=0)
            self._writable.put(RECORDS, (r._replace(weight=weight).to_row() for r in batch))

    def save(self) -> None:
        if not self._loaded.any() and self.summary.to_bytes() == self._original_summary:
            return
        blocks = dict(self._counts.to_buckets(np.flatnonzero(self._loaded)))
        # Derived from the last revision and this change, so that builds are reproducible.
        revision = hashlib.sha256(self.summary.to_bytes())
        revision.update(self._counts.values.ravel().data)
        self.summary.revision = revision.hexdigest()[:16]
        blocks |= {_SUMMARY: self.summary.to_bytes(), _SPECTRUM: self._spectrum.to_bytes()}
        self._writable.delete(BLOCKS, [block for block, data in blocks.items() if not data])
        self._writable.put(BLOCKS, (row for row in blocks.items() if row[1]))

    def _load(self, keys: Keys) -> None:
        buckets = buckets_of(keys)
        missing = buckets[~self._loaded[buckets]]
        if len(missing):
            self._counts.add(self.evidence(missing.tolist()).counts)
            self._loaded[missing] = True

    def _count(self, records: list[Record], amounts: list[int], messages: int) -> None:
        self.add_counts(count_records(records, amounts, messages, self.summary))

    def add_counts(self, delta: Counts) -> None:
        """Counts without records can never be forgotten: only the starter model is built so."""
        self._load(delta.keys)
        before = Counts(delta.keys, self._counts.add(delta))
        after = Counts(delta.keys, before.values + delta.values)
        self._spectrum.add(spectrum_of(before.keys, before.values, sign=-1))
        self._spectrum.add(spectrum_of(after.keys, after.values))
        self.summary.tokens += int(after.in_use().sum() - before.in_use().sum())
        self.summary.totals = (self.summary.totals + field_totals(delta)).tolist()


class Store:
    """Safe to share between threads. Every call sees the latest change by any process."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._whole: Evidence | None = None
        self._revision, self._buckets_fetched = "", 0

    def evidence(self, keys: Keys, with_spectrum: bool = False) -> Evidence:
        """The evidence on `keys`, in one query.

        Once the queries since the last change have cost as much as loading the whole model, it
        is loaded, and the one query only asks whether it is still current.
        """
        with self._view("glance") as view:
            whole = self._whole
            if whole is not None and whole.summary.revision == view.evidence([]).summary.revision:
                return whole
            self._whole = None
            buckets = buckets_of(keys)
            if len(buckets) > _BUCKETS_OF_A_BATCH or self._buckets_fetched > BUCKETS:
                self._buckets_fetched = 0
                whole = self._whole = view.evidence(None)
                return whole
            evidence = view.evidence(buckets.tolist(), with_spectrum)
        if evidence.summary.revision != self._revision:
            self._revision, self._buckets_fetched = evidence.summary.revision, 0
        self._buckets_fetched += len(buckets)
        return evidence

    def require_existing(self) -> None:
        if not self.database.exists():
            raise ModelError(
                f"there is no model at {self.database.name}; check the name, or run 'spamnb train'"
            )

    def summary(self) -> Summary:
        with self._view("glance") as view:
            return view.evidence([]).summary

    def entries(self, identities: Sequence[str]) -> dict[str, Entry]:
        """Those of these messages that the model has learned."""
        with self.reading() as view:
            return view.entries(identities)

    @contextmanager
    def reading(self) -> Iterator[View]:
        with self._view("read") as view:
            yield view

    @contextmanager
    def writing(self, from_scratch: bool = False) -> Iterator[Change]:
        with self.database.open("write") as tables:
            assert tables is not None
            if from_scratch:
                tables.delete(BLOCKS, None)
                tables.delete(RECORDS, None)
            change = Change(tables, self.database.name)
            yield change
            change.save()

    def close(self) -> None:
        self._whole = None
        self.database.close()

    @contextmanager
    def _view(self, access: Access) -> Iterator[View]:
        with self.database.open(access) as tables:
            yield View(tables, self.database.name)
