"""The Multinomial likelihood: how probable an outcome is, from how often it was seen."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def log_probabilities(
    counts: ArrayLike, totals: ArrayLike, alpha: ArrayLike, outcomes: ArrayLike
) -> NDArray[np.float64]:
    """log P(outcome | class), after adding `alpha` to the count of each possible outcome.

    The arguments broadcast, so a caller may pass the counts of only the outcomes it needs.
    """
    with np.errstate(divide="ignore"):
        return np.log(np.add(counts, alpha)) - np.log(np.add(totals, np.multiply(alpha, outcomes)))
