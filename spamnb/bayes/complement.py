"""Complement Naive Bayes: a word speaks for a class by being rare in all the others.

From Rennie, Shih, Teevan and Karger, "Tackling the Poor Assumptions of Naive Bayes Text
Classifiers", 2003.
"""

import numpy as np
from numpy.typing import ArrayLike

from spamnb.bayes import multinomial
from spamnb.bayes.counting import Floats

# Unsmoothed, a word that no other class has would weigh infinitely much.
LEAST_LOG = np.log(np.finfo(np.float64).tiny)


def word_weights(counts: Floats, alpha: ArrayLike, normalise: bool) -> Floats:
    """What each word adds to each class's score."""
    in_other_classes = counts.sum(axis=0) - counts
    weights = -np.maximum(multinomial.log_distributions(in_other_classes, alpha), LEAST_LOG)
    if normalise and weights.shape[1] > 1:
        weights /= weights.sum(axis=1, keepdims=True)
    return weights
