"""The Multinomial likelihood: how probable an outcome is, from how often it was seen."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spamnb.bayes.counting import ROUNDING, Floats, Labels, Matrix


def log_probabilities(
    counts: ArrayLike, totals: ArrayLike, alpha: ArrayLike, outcomes: ArrayLike
) -> NDArray[np.float64]:
    """log P(outcome | class), after adding `alpha` to the count of each possible outcome.

    The arguments broadcast, so a caller may pass the counts of only the outcomes it needs.
    """
    with np.errstate(divide="ignore"):
        return np.log(np.add(counts, alpha)) - np.log(np.add(totals, np.multiply(alpha, outcomes)))


def log_distributions(counts: Floats, alpha: ArrayLike) -> Floats:
    """log P(outcome | class) from a row of counts per class. `alpha` may differ by outcome."""
    if np.ndim(alpha):
        return log_distributions(np.add(counts, alpha), 0.0)
    totals = counts.sum(axis=1, keepdims=True)
    return log_probabilities(counts, totals, alpha_for(totals, alpha), max(counts.shape[1], 1))


def alpha_for(totals: Floats, alpha: ArrayLike) -> ArrayLike:
    """Unsmoothed, a class that saw nothing would give 0/0; it finds all outcomes equally likely."""
    return alpha if np.all(alpha) else np.where(totals > 0, alpha, 1.0)


def log_likelihoods(bags: Matrix, log_words: Floats) -> Floats:
    """log P(bag of words | class) for each row, but for a term that all classes share."""
    impossible = np.isinf(log_words)
    if not impossible.any():
        return bags @ log_words.T
    # A word that is absent must count for nothing, but 0 * infinity is NaN.
    result = bags @ np.where(impossible, 0.0, log_words).T
    result[bags @ impossible.T.astype(np.float64) > 0] = -np.inf
    return result


def held_out_log_likelihoods(bags: Matrix, labels: Labels, counts: Floats, alpha: float) -> Floats:
    """The same for rows of a CSR matrix that are among the `counts`, each as if it were not."""
    rows = np.repeat(np.arange(bags.shape[0]), np.diff(bags.indptr))
    share = np.minimum(labels.weights, 1)
    own_counts = bags.data * share[rows]
    own_totals = np.bincount(rows, own_counts, bags.shape[0])
    # A word that only this row has would not have been in the vocabulary.
    known = counts.sum(axis=0)[bags.indices] > own_counts * (1 + ROUNDING)

    result = np.empty((bags.shape[0], labels.n_classes))
    for index, class_counts in enumerate(counts):
        own = labels.codes == index
        logs = log_probabilities(
            np.maximum(class_counts[bags.indices] - own_counts * own[rows], 0),
            np.maximum(class_counts.sum() - own_totals * own, 0)[rows],
            alpha,
            counts.shape[1],
        )
        result[:, index] = np.bincount(rows, bags.data * known * logs, bags.shape[0])
    return result
