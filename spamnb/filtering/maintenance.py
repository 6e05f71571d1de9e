"""Looking after a model: merging, pruning, checking it, and listing what it knows."""

import time
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from spamnb.errors import ModelError
from spamnb.filtering import learning
from spamnb.filtering.scoring import multinomial_log_odds
from spamnb.store.records import LABELS, Record
from spamnb.store.store import Evidence, Store, View
from spamnb.tokens.keys import word_keys

_MESSAGES_TO_TRUST_A_WORD = 3


class MergeReport(NamedTuple):
    new: int
    shared: int
    relabelled: int


class TellingWord(NamedTuple):
    label: str
    word: str
    spam: int
    ham: int
    log_odds: float


def merge(store: Store, others: list[Store]) -> MergeReport:
    """Add other models' messages. Where labels differ, the one learned later holds."""
    new = shared = relabelled = 0
    with store.writing() as change:
        for other in others:
            with other.reading() as view:
                stem = view.evidence([]).summary.settings.get("stem")
                if any(change.summary.messages) and stem != change.summary.settings.get("stem"):
                    raise ModelError(f"{other.database.name} was trained with other stemming")
                change.summary.settings["stem"] = stem
                ours, theirs = change.entries(), view.entries()
                unknown = theirs.keys() - ours.keys()
                corrected = [
                    identity
                    for identity in theirs.keys() & ours.keys()
                    if theirs[identity].label != ours[identity].label
                    and theirs[identity].learned > ours[identity].learned
                ]
                change.remove(corrected)
                change.add(r._replace(weight=1) for r in view.records([*unknown, *corrected]))
            new, relabelled = new + len(unknown), relabelled + len(corrected)
            shared += len(theirs) - len(unknown) - len(corrected)
        if new or relabelled:
            learning.weigh_afresh(change)
            change.summary.last_trained = time.time()
    return MergeReport(new, shared, relabelled)


def older_than(view: View, moment: float, by_arrival: bool) -> list[str]:
    """The messages learned before `moment`, or with `by_arrival` those that arrived before it."""
    return [
        entry.identity
        for entry in view.entries().values()
        if (entry.arrived if by_arrival and entry.arrived is not None else entry.learned) < moment
    ]


def prune(store: Store, moment: float, by_arrival: bool = False) -> int:
    """Forget old messages and give their space back. Returns how many there were."""
    with store.writing() as change:
        old = older_than(change, moment, by_arrival)
        learning.forget(change, old)
    store.database.reclaim_space()
    return len(old)


def telling_words(
    evidence: Evidence, records: Iterable[Record], per_class: int
) -> list[TellingWord]:
    """The body words that point most strongly to spam, then those that point to ham."""
    summary, counts, _ = evidence
    # Only records have the words themselves. They also show which are in several messages.
    messages_with: Counter[bytes] = Counter()
    for record in records:
        messages_with.update(record.words.split())
    common = [word for word, seen in messages_with.items() if seen >= _MESSAGES_TO_TRUST_A_WORD]
    words = sorted(common if len(common) >= 2 * per_class else messages_with)
    if not words:
        return []
    values = counts.get(word_keys(words))
    log_odds = multinomial_log_odds(values, np.array(summary.totals), np.zeros(len(words), np.intp))
    found = []
    for label, sign in zip(LABELS, (1, -1), strict=True):
        for at in np.argsort(-sign * log_odds, kind="stable")[:per_class]:
            if sign * log_odds[at] > 0:
                word, (spam, ham) = words[at].decode(errors="replace")[:60], values[at].tolist()
                found.append(TellingWord(label, word, spam, ham, float(log_odds[at])))
    return found
