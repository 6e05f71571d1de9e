"""Keeping a busy server's counts in memory, and never answering from old ones."""

from spamnb.store.counts import Keys
from spamnb.store.database import Database
from spamnb.store.store import Evidence, Store

# Loading this many tokens took about as long as the query for one message's.
_TOKENS_PER_QUERY = 5000


class CachingStore(Store):
    """Loads the whole model once the queries since its last change have cost as much as that.

    So a model that keeps changing costs at most twice what it would with no cache.
    """

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._cached: Evidence | None = None
        self._revision: str | None = None
        self._queries = 0

    def evidence(self, keys: Keys, with_spectrum: bool = False) -> Evidence:
        summary, cached = self.summary(), self._cached
        if cached is not None and cached.summary.revision == summary.revision:
            return cached
        if summary.revision != self._revision:
            self._cached, self._revision, self._queries = None, summary.revision, 0
        self._queries += 1
        if self._queries * _TOKENS_PER_QUERY < summary.tokens:
            return super().evidence(keys, with_spectrum)
        with self.reading() as view:
            cached = self._cached = view.evidence(None)
        return cached
