"""The estimator for columns of categories."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from spamnb.bayes import multinomial
from spamnb.bayes.counting import Floats, Indices, Labels
from spamnb.estimators.base import CountingClassifier
from spamnb.estimators.categories import CategoryCounts, look_up, places_among
from spamnb.estimators.validation import Priors

# Whole numbers below this are codes, as in scikit-learn: 0, 1 and 3 imply that 2 exists too.
# Larger ones are names, such as postcodes.
MAX_CODE = 1 << 16


class TableCounts(NamedTuple):
    columns: list[CategoryCounts]

    def take_classes(self, rows: Indices) -> "TableCounts":
        return TableCounts([column.take_classes(rows) for column in self.columns])

    def add(self, other: "TableCounts", sign: int) -> "TableCounts":
        pairs = zip(self.columns, other.columns, strict=True)
        return TableCounts([mine.add(theirs, sign) for mine, theirs in pairs])


class CategoricalNB(CountingClassifier):
    """Naive Bayes for categories, which may be strings or numbers.

    A missing or unseen value is left out of the product. `min_categories` says how many codes a
    column of whole numbers has at least. The other parameters are MultinomialNB's.

    >>> CategoricalNB().fit([["sun"], ["rain"]], ["go", "stay"]).predict([["sun"]]).tolist()
    ['go']
    """

    tally_: TableCounts

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Priors = None,
        min_categories: ArrayLike | None = None,
    ) -> None:
        super().__init__(
            alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior
        )
        self.min_categories = min_categories

    def _checked(self, X: Any, reset: bool) -> Any:
        if isinstance(X, pd.DataFrame) and not X.empty:  # Its columns keep their own types.
            return validate_data(self, X, reset=reset, skip_check_array=True)
        dtype = object if isinstance(X, list | tuple) else None
        return validate_data(
            self, X, reset=reset, accept_sparse="csc", dtype=dtype, ensure_all_finite=False
        )

    def _count(self, X: Any, labels: Labels) -> TableCounts:
        return TableCounts([CategoryCounts.of(column, labels) for column in _columns(X)])

    def _estimate(self) -> None:
        least = 0 if self.min_categories is None else self.min_categories
        columns = [
            _with_implied_codes(column, int(count))
            for column, count in zip(
                self.tally_.columns, np.broadcast_to(least, self.n_features_in_), strict=True
            )
        ]
        self.categories_ = [column.values for column in columns]
        self.n_categories_ = np.array([len(column.values) for column in columns])
        self.category_count_ = [column.counts for column in columns]
        self.feature_log_prob_ = [
            multinomial.log_distributions(column.counts, self._alpha()) for column in columns
        ]

    def _log_likelihoods(self, X: Any) -> Floats:
        X = self._checked(X, reset=False)
        total = np.zeros((X.shape[0], len(self.classes_)))
        for column, values, log_probabilities in zip(
            _columns(X), self.categories_, self.feature_log_prob_, strict=True
        ):
            total += look_up(log_probabilities, places_among(column, values))
        return total

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags


def _columns(X: Any) -> Iterator[Any]:
    """One column at a time, so that a sparse matrix is never dense all at once."""
    for index in range(X.shape[1]):
        if sparse.issparse(X):
            yield X[:, [index]].toarray().ravel()
        else:
            yield X.iloc[:, index] if isinstance(X, pd.DataFrame) else X[:, index]


def _with_implied_codes(column: CategoryCounts, least: int) -> CategoryCounts:
    if not all(
        isinstance(value, int | float) and 0 <= value < MAX_CODE and value % 1 == 0
        for value in column.values
    ):
        return column
    return column.take_values(list(range(max(least, int(max(column.values, default=-1)) + 1))))
