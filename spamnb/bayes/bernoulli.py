"""The Bernoulli likelihood: each word is present or absent, and both are evidence."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spamnb.bayes import multinomial
from spamnb.bayes.counting import Floats, Matrix


def log_present(counts: ArrayLike, documents: ArrayLike, alpha: ArrayLike) -> NDArray[np.float64]:
    """log P(word present | class), where `counts` of the class's `documents` had the word."""
    return multinomial.log_probabilities(counts, documents, alpha, outcomes=2)


def log_absent(counts: ArrayLike, documents: ArrayLike, alpha: ArrayLike) -> NDArray[np.float64]:
    """log P(word absent | class)."""
    return log_present(np.subtract(documents, counts), documents, alpha)


def log_distributions(counts: Floats, documents: Floats, alpha: ArrayLike) -> tuple[Floats, Floats]:
    """`log_present` and `log_absent` of every word, with a row per class."""
    alpha = multinomial.alpha_for(documents, alpha)
    counts = np.minimum(counts, documents)  # Sums of fractional weights can round past it.
    return log_present(counts, documents, alpha), log_absent(counts, documents, alpha)


def log_likelihoods(
    presence: Matrix, present: Floats, absent: Floats, missing: Matrix | None = None
) -> Floats:
    """log P(row | class), from `log_distributions`. Words marked `missing` are left out."""

    def total(if_present: Floats, if_absent: Floats) -> Floats:
        # Starting from "all absent" visits only the words that a row has.
        result = presence @ (if_present - if_absent).T + if_absent.sum(axis=1)
        return result if missing is None else result - missing @ if_absent.T

    never, always = np.isinf(present), np.isinf(absent)
    if not (never.any() or always.any()):
        return total(present, absent)
    result = total(np.where(never, 0.0, present), np.where(always, 0.0, absent))
    result[total(never.astype(np.float64), always.astype(np.float64)) > 0] = -np.inf
    return result
