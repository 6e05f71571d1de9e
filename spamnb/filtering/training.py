"""One training run: messages are read with no lock held, then learned in one transaction."""

import tempfile
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import IO, NamedTuple
from zlib import crc32

import numpy as np

from spamnb.errors import ModelError, SourceError
from spamnb.filtering import learning
from spamnb.filtering.reading import Item, Lesson, checked_label, content_of, read_lesson
from spamnb.filtering.workers import Failure, Workers, in_chunks, map_chunks
from spamnb.mail.identity import identify
from spamnb.store.records import Entry, Record, Summary
from spamnb.store.store import Store
from spamnb.tokens import stemmer, tokenizer

_SPOOL_MEMORY_BYTES = 64 * 2**20


@dataclass
class TrainingReport:
    """What became of each message. The dictionaries are keyed by its position in the batch."""

    new: int = 0
    known: int = 0
    relabelled: int = 0
    refreshed: int = 0  # known, but from an older tokenizer
    skipped: dict[int, str] = field(default_factory=dict)
    limits_exceeded: dict[int, tuple[str, ...]] = field(default_factory=dict)


def stem_in_force(summary: Summary, requested: str | None) -> str | None:
    """A model keeps the stemming that it first learned with."""
    stored = summary.settings.get("stem")
    if requested is None or requested == stored:
        return stored
    if any(summary.messages):
        learned_with = f"{stored} stemming" if stored else "no stemming"
        raise ModelError(f"this model learned with {learned_with}; train a new one to change that")
    stemmer(requested)
    return requested


def train(
    store: Store, examples: Iterable[tuple[Item, str]], stem: str | None, workers: Workers
) -> TrainingReport:
    stem = stem_in_force(store.summary(), stem)
    with tempfile.SpooledTemporaryFile(_SPOOL_MEMORY_BYTES) as file:
        run = _Run(store, file)
        work = partial(read_lesson, stem=stem, now=time.time())
        lessons = in_chunks(run.unlearned(examples), lambda lesson: len(lesson.content))
        for results in map_chunks(work, lessons, workers):
            run.keep(results)
        run.commit(stem)
    return run.report


class _Spooled(NamedTuple):
    checksum: int  # decides between copies that came by different routes, whatever their order
    entry: Entry
    offset: int
    key_bytes: int
    word_bytes: int


class _Run:
    def __init__(self, store: Store, spool: IO[bytes]) -> None:
        self.report = TrainingReport()
        self._store, self._spool = store, spool
        self._spooled: dict[str, _Spooled] = {}
        self._labels: dict[str, str] = {}
        self._conflicts: set[str] = set()
        self._identities: dict[int, str] = {}
        self._being_read: deque[int] = deque()

    def unlearned(self, examples: Iterable[tuple[Item, str]]) -> Iterator[Lesson]:
        """Skip what the model already has, which is most of a nightly run."""
        for chunk in in_chunks(self._identified(examples), lambda job: len(job[1].content)):
            known = self._store.entries([lesson.identity for _, lesson in chunk])
            for position, lesson in chunk:
                if not _is_current(known.get(lesson.identity), lesson.label):
                    self._being_read.append(position)
                    yield lesson

    def keep(self, results: Sequence[tuple[Record, tuple[str, ...]] | Failure]) -> None:
        for result in results:
            position = self._being_read.popleft()
            if isinstance(result, Failure):
                self.report.skipped[position] = result.reason
                continue
            record, limits_exceeded = result
            if limits_exceeded:
                self.report.limits_exceeded[position] = limits_exceeded
            keys = record.keys.tobytes()
            spooled = _Spooled(
                crc32(keys), Entry(*record[:6]), self._spool.tell(), len(keys), len(record.words)
            )
            rival = self._spooled.get(record.identity)
            if rival is None or spooled.checksum < rival.checksum:
                self._spooled[record.identity] = spooled
                self._spool.write(keys + record.words)

    def commit(self, stem: str | None) -> None:
        report = self.report
        for position, identity in self._identities.items():
            if identity in self._conflicts:
                report.skipped[position] = "given as both spam and ham"
        if wanted := sorted(self._spooled.keys() - self._conflicts):
            self._write(wanted, stem)
        changed = report.new + report.relabelled + report.refreshed
        report.known = len(self._identities.keys() - report.skipped.keys()) - changed

    def _write(self, wanted: list[str], stem: str | None) -> None:
        with self._store.writing() as change:
            # Ask again under the lock: another trainer may have been here meanwhile.
            if stem_in_force(change.summary, stem) != stem:
                raise ModelError("another trainer has just turned stemming on; run this again")
            known = change.entries(wanted)
            wanted = [i for i in wanted if not _is_current(known.get(i), self._labels[i])]
            replaced = [known[identity] for identity in wanted if identity in known]
            self.report.new = len(wanted) - len(replaced)
            self.report.relabelled = sum(e.label != self._labels[e.identity] for e in replaced)
            self.report.refreshed = len(replaced) - self.report.relabelled
            learning.learn(change, wanted, map(self._read_back, wanted))
            change.summary.settings["stem"] = stem
            change.summary.last_trained = time.time()

    def _identified(self, examples: Iterable[tuple[Item, str]]) -> Iterator[tuple[int, Lesson]]:
        for position, (item, given_label) in enumerate(examples):
            label = checked_label(given_label)
            try:
                content = content_of(item)
            except SourceError as error:
                self.report.skipped[position] = str(error)
                continue
            identity = self._identities[position] = identify(content)
            if self._labels.setdefault(identity, label) != label:
                self._conflicts.add(identity)
            yield position, Lesson(identity, label, content)

    def _read_back(self, identity: str) -> Record:
        spooled = self._spooled[identity]
        self._spool.seek(spooled.offset)
        keys = np.frombuffer(self._spool.read(spooled.key_bytes), np.uint64)
        return Record(*spooled.entry, keys, self._spool.read(spooled.word_bytes))


def _is_current(entry: Entry | None, label: str) -> bool:
    return entry is not None and (entry.label, entry.tokenizer) == (label, tokenizer.VERSION)
