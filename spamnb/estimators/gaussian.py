"""The estimator for measurements."""

from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from spamnb.bayes import gaussian
from spamnb.bayes.counting import Floats, Labels, Matrix
from spamnb.estimators.base import IncrementalClassifier
from spamnb.estimators.validation import (
    Priors,
    checked_smoothing,
    with_nan_for_missing,
    without_duplicates,
)


class GaussianNB(IncrementalClassifier):
    """Naive Bayes for measurements: a bell curve per class and column, `theta_` and `var_`.

    `priors` replaces the classes' shares of the rows. Every variance gains `var_smoothing`
    times the largest column's.

    >>> GaussianNB().fit([[1.0], [1.2], [4.8], [5.0]], list("aabb")).predict([[4]]).tolist()
    ['b']
    """

    tally_: gaussian.Moments

    def __init__(self, *, priors: Priors = None, var_smoothing: float = 1e-9) -> None:
        self.priors = priors
        self.var_smoothing = var_smoothing

    @property
    def theta_(self) -> Floats:
        return self.curves_.mean

    @property
    def var_(self) -> Floats:
        return self.curves_.variance

    @property
    def class_prior_(self) -> Floats:
        return np.exp(self.class_log_prior_)

    def _given_priors(self) -> Priors:
        return self.priors

    def _checked(self, X: Any, reset: bool) -> Matrix:
        matrix = validate_data(
            self,
            with_nan_for_missing(X),
            reset=reset,
            accept_sparse="csr",
            dtype=np.float64,
            ensure_all_finite="allow-nan",
        )
        return without_duplicates(matrix)

    def _count(self, X: Matrix, labels: Labels) -> gaussian.Moments:
        return gaussian.measure(X, labels)

    def _estimate(self) -> None:
        smoothing = checked_smoothing("var_smoothing", self.var_smoothing)
        self.curves_ = gaussian.curves(self.tally_, smoothing)

    def _log_likelihoods(self, X: Any) -> Floats:
        return gaussian.log_likelihoods(self._checked(X, reset=False), self.curves_)
