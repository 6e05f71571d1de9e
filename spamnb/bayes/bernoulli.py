"""The Bernoulli likelihood: each word is present or absent, and both are evidence."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spamnb.bayes import multinomial


def log_present(counts: ArrayLike, documents: ArrayLike, alpha: ArrayLike) -> NDArray[np.float64]:
    """log P(word present | class), where `counts` of the class's `documents` had the word."""
    return multinomial.log_probabilities(counts, documents, alpha, outcomes=2)


def log_absent(counts: ArrayLike, documents: ArrayLike, alpha: ArrayLike) -> NDArray[np.float64]:
    """log P(word absent | class)."""
    return log_present(np.subtract(documents, counts), documents, alpha)
