"""From counts to scores. docs/accuracy.md gives the formulas and how the constants were chosen.

Headers and body are two Naive Bayes models. Each one's log-odds are divided by the amount of
evidence behind them, so a long message is not surer than a short one merely for being long.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes import bernoulli, multinomial
from spamnb.store.counts import Counts, Keys, Values, field_of
from spamnb.store.records import LABELS, Record, Summary
from spamnb.store.store import Evidence

Floats = NDArray[np.float64]

METHODS = ("multinomial", "bernoulli")
ALPHA = 0.5  # 0.1 to 0.5 rank mail alike; short texts want no less.
# Every token counts as 1 of evidence while unknown, and as its log-odds over this once known.
LOG_ODDS_PER_UNIT = 3.0
# Added to each field's evidence, so that a few tokens never make a sure verdict.
DOUBT = 25.0


class Bags:
    """The distinct tokens of several messages, end to end."""

    def __init__(self, bags: Sequence[Keys]) -> None:
        self.keys = np.concatenate(bags)
        self.messages = len(bags)
        # Each message has two slots, for its body and its headers.
        self.slots = np.arange(0, 2 * len(bags), 2).repeat([len(bag) for bag in bags])
        self.slots += field_of(self.keys)
        self.sizes = self.sum_by_slot(None)
        self.is_mail = self.sizes[1::2] > 0

    def sum_by_slot(self, values: NDArray[np.number] | None) -> Floats:
        return np.bincount(self.slots, values, 2 * self.messages).astype(np.float64)


class Scores(NamedTuple):
    scores: Floats  # by message: the sum of its tokens' weights and its absence
    absences: Floats  # by slot: the weight of the words it lacks; 0 for Multinomial
    weights: Floats  # by token
    counts: Values  # by token
    is_mail: NDArray[np.bool_]  # by message


def score(bags: Bags, evidence: Evidence, method: str) -> Scores:
    totals = np.tile(evidence.summary.totals, (bags.messages, 1))
    documents = np.tile(evidence.summary.weights, (2 * bags.messages, 1))
    return _score(bags, evidence.counts.get(bags.keys), totals, documents, evidence, method)


def score_left_out(
    records: Sequence[Record], bags: Bags, evidence: Evidence, method: str
) -> Scores:
    """Score each learned message as if the model had learned all the others but not this one."""
    own = np.zeros((len(records), 2), np.int32)
    for row, record in zip(own, records, strict=True):
        row[LABELS.index(record.label)] = record.weight
    own = own.repeat(2, axis=0)
    counts = evidence.counts.get(bags.keys) - own.take(bags.slots, axis=0)
    totals = np.tile(evidence.summary.totals, (bags.messages, 1)) - own * bags.sizes[:, None]
    return _score(bags, counts, totals, evidence.summary.weights - own, evidence, method)


def _score(
    bags: Bags,
    counts: Values,
    totals: NDArray[np.number],
    documents: NDArray[np.number],
    evidence: Evidence,
    method: str,
) -> Scores:
    """`totals` and `documents` have a row for each slot."""
    known = np.flatnonzero(counts[:, 0] | counts[:, 1])
    slots, known_counts = bags.slots[known], counts.take(known, axis=0)
    if method == "multinomial":
        log_odds = multinomial_log_odds(known_counts, totals, slots)
        absences = np.zeros(len(totals))
    else:
        log_odds = _bernoulli_log_odds(known_counts, documents, slots)
        absences = np.tile(_all_absent_log_odds(evidence.summary, evidence.spectrum), bags.messages)

    def by_slot(values: Floats | None) -> Floats:
        return np.bincount(slots, values, len(totals)).astype(np.float64)

    unknown = bags.sizes - by_slot(None)
    amount = (by_slot(np.abs(log_odds)) + np.abs(absences)) / LOG_ODDS_PER_UNIT + unknown + DOUBT
    # If one class was learned from plain text alone, headers cannot be compared.
    comparable = ((totals > 0) | (documents == 0)).all(axis=1) & (bags.sizes > 0)
    scale = comparable / amount
    # The less the headers can say, the more the body does: for plain text, twice as much.
    scale[::2] *= 1 + np.where(comparable, DOUBT / amount, 1)[1::2]

    weights = np.zeros(len(bags.keys))
    weights[known] = log_odds * scale[slots]
    by_field = (by_slot(log_odds) + absences) * scale
    return Scores(by_field[::2] + by_field[1::2], absences * scale, weights, counts, bags.is_mail)


def multinomial_log_odds(
    counts: NDArray[np.integer], totals: NDArray[np.number], rows: NDArray[np.intp]
) -> Floats:
    """log P(token | spam) / P(token | ham), where token i is in a field of `totals[rows[i]]`."""
    totals, alphas = _smoothing(totals)
    # With these alphas the vocabulary's size cancels out of the ratio.
    by_class = multinomial.log_probabilities(
        counts, totals.take(rows, axis=0), alphas.take(rows, axis=0), outcomes=0
    )
    return by_class[:, 0] - by_class[:, 1]


def _bernoulli_log_odds(
    counts: Values, documents: NDArray[np.number], rows: NDArray[np.intp]
) -> Floats:
    """What a token's presence adds to the log-odds of a message that has no tokens at all."""
    documents, alphas = _smoothing(documents)
    model = counts, documents[rows], alphas[rows]
    gain = bernoulli.log_present(*model) - bernoulli.log_absent(*model)
    return gain[:, 0] - gain[:, 1]


def _all_absent_log_odds(summary: Summary, spectrum: Counts) -> Floats:
    """By field, the log-odds of every known token being absent. Equal counts share one term."""
    documents, alphas = _smoothing(np.array([summary.weights]))
    counts = np.minimum((spectrum.keys >> np.uint64(1))[:, None], documents)
    # A count of 0 gives the same term in both classes, so only the others need adding up.
    terms = bernoulli.log_absent(counts, documents, alphas)
    terms -= bernoulli.log_absent(0, documents, alphas)
    log_odds = (terms * spectrum.values) @ (1, -1)
    return np.bincount(field_of(spectrum.keys), log_odds, minlength=2).astype(np.float64)


def _smoothing(totals: NDArray[np.number]) -> tuple[Floats, Floats]:
    """Share 2 * ALPHA out by the classes' sizes, so that rare tokens favour neither class."""
    sizes = np.maximum(totals, 1.0)
    return sizes, 2 * ALPHA * sizes / sizes.sum(axis=1, keepdims=True)
