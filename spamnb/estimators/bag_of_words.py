"""Estimators for matrices of counts, in which a column is typically a word."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from spamnb.bayes import bernoulli, complement, multinomial
from spamnb.bayes.counting import (
    Floats,
    Indices,
    Labels,
    Matrix,
    add_counts,
    split_missing,
    stored_values,
    take_rows,
    with_values,
)
from spamnb.estimators.base import CountingClassifier
from spamnb.estimators.validation import Priors, with_nan_for_missing


class WordCounts(NamedTuple):
    """By class and word: how often it was seen, and in how many rows it was missing."""

    seen: Floats
    missing: Floats

    def take_classes(self, rows: Indices) -> "WordCounts":
        return WordCounts(take_rows(self.seen, rows), take_rows(self.missing, rows))

    def add(self, other: "WordCounts", sign: int) -> "WordCounts":
        words = max(self.seen.shape[1], other.seen.shape[1])

        def widened(counts: Floats) -> Floats:
            new_words = words - counts.shape[1]
            return np.pad(counts, ((0, 0), (0, new_words))) if new_words else counts

        return WordCounts(
            add_counts(widened(self.seen), widened(other.seen), sign),
            add_counts(widened(self.missing), widened(other.missing), sign),
        )


class BagClassifier(CountingClassifier):
    _columns_can_grow = True
    tally_: WordCounts

    @property
    def feature_count_(self) -> Floats:
        return self.tally_.seen

    def _checked(self, X: Any, reset: bool) -> Matrix:
        return validate_data(
            self,
            with_nan_for_missing(X),
            reset=reset,
            accept_sparse="csr",
            ensure_all_finite="allow-nan",
        )

    def _bags(self, X: Matrix) -> tuple[Matrix, Matrix | None]:
        """What to count, and where values are missing."""
        bags, missing = split_missing(X)
        if stored_values(bags).min(initial=0) < 0:
            raise ValueError(
                f"Negative values in data passed to {type(self).__name__}, which needs counts; "
                "for measurements use GaussianNB."
            )
        return bags, missing

    def _count(self, X: Matrix, labels: Labels) -> WordCounts:
        bags, missing = self._bags(X)
        seen = labels.sum_rows(bags)
        return WordCounts(
            seen, np.zeros(seen.shape) if missing is None else labels.sum_rows(missing)
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        tags.classifier_tags.poor_score = True  # scikit-learn's checks use blobs, not counts.
        return tags


class MultinomialNB(BagClassifier):
    """Naive Bayes for counts: P(word | class) is the word's share of the class's words.

    `alpha` is added to every count. `class_prior` gives the priors; otherwise they are the
    classes' shares of the rows, or equal if `fit_prior` is false.

    >>> MultinomialNB().fit([[3, 0], [0, 2]], ["spam", "ham"]).predict([[1, 0]]).tolist()
    ['spam']
    """

    def _estimate(self) -> None:
        alpha = self._alpha(self.n_features_in_)
        self.feature_log_prob_ = multinomial.log_distributions(self.feature_count_, alpha)

    def _log_likelihoods(self, X: Any) -> Floats:
        bags, _ = self._bags(self._checked(X, reset=False))
        return multinomial.log_likelihoods(bags, self.feature_log_prob_)


class ComplementNB(MultinomialNB):
    """Naive Bayes for counts that judges a class by how badly all the others fit.

    It suits classes of very different sizes. As in scikit-learn, priors play no part in its
    scores, and `norm` scales each class's weights to sum to one.
    """

    def __init__(
        self,
        *,
        alpha: ArrayLike = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Priors = None,
        norm: bool = False,
    ) -> None:
        super().__init__(
            alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior
        )
        self.norm = norm

    def _estimate(self) -> None:
        alpha = self._alpha(self.n_features_in_)
        self.feature_log_prob_ = complement.word_weights(self.feature_count_, alpha, self.norm)

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """Each class's score, which takes the place of log P(row, class)."""
        check_is_fitted(self)
        return self._log_likelihoods(X)


class BernoulliNB(BagClassifier):
    """Naive Bayes for presence: a word's absence is evidence too, and repeats are not.

    Values above `binarize` are present; None means that they are already 0 or 1. The other
    parameters are MultinomialNB's.
    """

    def __init__(
        self,
        *,
        alpha: ArrayLike = 1.0,
        force_alpha: bool = True,
        binarize: float | None = 0.0,
        fit_prior: bool = True,
        class_prior: Priors = None,
    ) -> None:
        super().__init__(
            alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior
        )
        self.binarize = binarize

    def _bags(self, X: Matrix) -> tuple[Matrix, Matrix | None]:
        bags, missing = split_missing(X)
        if self.binarize is None:
            values = stored_values(bags)
            if values.min(initial=0) < 0 or values.max(initial=0) > 1:
                raise ValueError("With binarize=None values must be 0 or 1; set a threshold.")
            return bags, missing
        if self.binarize < 0 and not isinstance(X, np.ndarray):
            raise ValueError("With sparse input binarize must be zero or more.")
        return with_values(X, (stored_values(X) > self.binarize).astype(np.float64)), missing

    def _estimate(self) -> None:
        documents = self.class_count_[:, None]
        if self.tally_.missing.any():
            documents = np.maximum(documents - self.tally_.missing, 0)
        self.feature_log_prob_, self.absent_log_prob_ = bernoulli.log_distributions(
            self.feature_count_, documents, self._alpha(self.n_features_in_)
        )

    def _log_likelihoods(self, X: Any) -> Floats:
        presence, missing = self._bags(self._checked(X, reset=False))
        return bernoulli.log_likelihoods(
            presence, self.feature_log_prob_, self.absent_log_prob_, missing
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = False
        return tags
