"""The likelihoods that NaiveBayes gives to columns. Each is plain data, so it can be saved."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse

from spamnb.bayes import bernoulli, binning, gaussian, multinomial
from spamnb.bayes.counting import Floats, Indices, Labels, Matrix, split_missing, take_rows
from spamnb.estimators.categories import CategoryCounts, look_up, places_among
from spamnb.estimators.detection import as_numbers
from spamnb.estimators.vectorizer import Vectorizer

VAR_SMOOTHING = 1e-9


class Column(ABC):
    """P(cell | class) for one column. `cells` is a Series, or a whole sparse matrix."""

    kind: ClassVar[str]

    @abstractmethod
    def log_likelihoods(self, cells: Any) -> Floats:
        """With a row per cell and a column per class; zero for a missing or unseen value."""

    @abstractmethod
    def describe(self) -> pd.DataFrame:
        """What was learned, with a column per class."""

    def held_out(self, cells: Any, labels: Labels) -> Floats:
        """`log_likelihoods` of cells that were learned, allowing for their own influence."""
        return self.log_likelihoods(cells)


@dataclass
class GaussianColumn(Column):
    kind = "gaussian"
    mean: Floats
    variance: Floats
    varies: Floats

    @classmethod
    def fit(cls, cells: Any, labels: Labels, steadied: bool) -> Self:
        """`steadied` adds one row of typical spread to each class, so no small one is too sure."""
        moments = gaussian.measure(_as_matrix(cells), labels)
        if steadied:
            typical = moments.squares.sum(axis=0) / np.maximum(moments.seen.sum(axis=0), 1)
            squares = (moments.squares + typical) * moments.seen / (moments.seen + 1)
            moments = moments._replace(squares=squares)
        return cls(*gaussian.curves(moments, VAR_SMOOTHING))

    def log_likelihoods(self, cells: Any) -> Floats:
        curves = gaussian.Curves(self.mean, self.variance, self.varies)
        return gaussian.log_likelihoods(_as_matrix(cells), curves)

    def describe(self) -> pd.DataFrame:
        names = np.repeat(["mean", "standard deviation"], self.mean.shape[1])
        return pd.DataFrame(np.hstack([self.mean, np.sqrt(self.variance)]).T, index=names)


def _as_matrix(cells: Any) -> Matrix:
    if sparse.issparse(cells):
        return cells
    numbers = as_numbers(cells)
    if np.isinf(numbers).any():
        raise ValueError("infinity has no place on a bell curve")
    return numbers[:, None]


@dataclass
class CountedColumn(Column):
    """A column whose cells fall into a few outcomes, which are counted by class."""

    counts: Floats
    alpha: float

    @abstractmethod
    def _places(self, cells: pd.Series) -> Indices: ...

    @abstractmethod
    def _outcomes(self) -> list[Any]: ...

    def log_likelihoods(self, cells: pd.Series) -> Floats:
        return look_up(multinomial.log_distributions(self.counts, self.alpha), self._places(cells))

    def held_out(self, cells: pd.Series, labels: Labels) -> Floats:
        own = np.zeros((len(cells), labels.n_classes))
        own[np.arange(len(cells)), labels.codes] = np.minimum(labels.weights, 1)
        counts = np.maximum(take_rows(self.counts.T, self._places(cells)) - own, 0)
        totals = np.maximum(self.counts.sum(axis=1) - own, 0)
        alpha = multinomial.alpha_for(totals, self.alpha)
        logs = multinomial.log_probabilities(counts, totals, alpha, max(self.counts.shape[1], 1))
        return np.where(counts.any(axis=1, keepdims=True), logs, 0)

    def describe(self) -> pd.DataFrame:
        logs = multinomial.log_distributions(self.counts, self.alpha)
        return pd.DataFrame(np.exp(logs).T, index=self._outcomes())


@dataclass
class CategoricalColumn(CountedColumn):
    kind = "categorical"
    values: list[Any]

    @classmethod
    def fit(cls, cells: pd.Series, labels: Labels, alpha: float) -> Self:
        values, counts = CategoryCounts.of(cells, labels)
        return cls(counts, alpha, values)

    def _places(self, cells: pd.Series) -> Indices:
        return places_among(cells, self.values)

    def _outcomes(self) -> list[Any]:
        return self.values


@dataclass
class BinnedColumn(CountedColumn):
    kind = "binned"
    cuts: Floats

    @classmethod
    def fit(cls, cells: pd.Series, labels: Labels, alpha: float) -> Self:
        numbers = as_numbers(cells)
        cuts = cls._find_cuts(numbers, labels)
        return cls(labels.count_values(binning.bins_of(numbers, cuts), len(cuts) + 1), alpha, cuts)

    @staticmethod
    def _find_cuts(numbers: Floats, labels: Labels) -> Floats:
        return binning.find_cuts(numbers, labels)

    def _places(self, cells: pd.Series) -> Indices:
        return binning.bins_of(as_numbers(cells), self.cuts)

    def _outcomes(self) -> list[Any]:
        return [pd.Interval(*ends) for ends in pairwise([-np.inf, *self.cuts, np.inf])]


class BernoulliColumn(BinnedColumn):
    """Present or absent: two bins that meet at zero."""

    kind = "bernoulli"

    @staticmethod
    def _find_cuts(numbers: Floats, labels: Labels) -> Floats:
        return np.zeros(1)

    def _outcomes(self) -> list[Any]:
        return [False, True]


@dataclass
class CountsColumn(Column):
    """A sparse matrix of counts, taken as one bag of words per row."""

    kind = "multinomial"
    counts: Floats
    alpha: float

    def _bags(self, cells: Any) -> Matrix:
        bags, _ = split_missing(cells)
        if bags.data.min(initial=0) < 0:
            raise ValueError("counts cannot be negative")
        return bags

    @classmethod
    def fit(cls, cells: Any, labels: Labels, alpha: float) -> Self:
        column = cls(np.empty(0), alpha)
        column.counts = labels.sum_rows(column._bags(cells))
        return column

    def _log_words(self) -> Floats:
        return multinomial.log_distributions(self.counts, self.alpha)

    def log_likelihoods(self, cells: Any) -> Floats:
        return multinomial.log_likelihoods(self._bags(cells), self._log_words())

    def held_out(self, cells: Any, labels: Labels) -> Floats:
        alpha = max(self.alpha, np.finfo(np.float64).eps)
        return multinomial.held_out_log_likelihoods(self._bags(cells), labels, self.counts, alpha)

    def describe(self) -> pd.DataFrame:
        return pd.DataFrame(np.exp(self._log_words()).T)


@dataclass
class PresenceColumn(Column):
    """A sparse matrix in which only the presence and absence of each word matter."""

    kind = "bernoulli"
    counts: Floats
    documents: Floats
    alpha: float

    @classmethod
    def fit(cls, cells: Any, labels: Labels, alpha: float) -> Self:
        bags, missing = split_missing(cells)
        documents = labels.totals()[:, None] - (0 if missing is None else labels.sum_rows(missing))
        return cls(labels.sum_rows(bags > 0), documents, alpha)

    def _log_words(self) -> tuple[Floats, Floats]:
        return bernoulli.log_distributions(self.counts, self.documents, self.alpha)

    def log_likelihoods(self, cells: Any) -> Floats:
        bags, missing = split_missing(cells)
        return bernoulli.log_likelihoods(bags > 0, *self._log_words(), missing)

    def describe(self) -> pd.DataFrame:
        present, _ = self._log_words()
        return pd.DataFrame(np.exp(present).T)


@dataclass
class TextColumn(Column):
    """Texts, turned into bags of words for a likelihood of sparse matrices."""

    kind = "text"
    tokens: list[str]
    textbook: bool
    bags: Column

    @staticmethod
    def new_vectorizer(textbook: bool) -> Vectorizer:
        return Vectorizer() if textbook else Vectorizer(binary=True, ngram_range=(1, 2), marks=True)

    @cached_property
    def _vectorizer(self) -> Vectorizer:
        vectorizer = self.new_vectorizer(self.textbook)
        vectorizer.vocabulary_ = {token: place for place, token in enumerate(self.tokens)}
        return vectorizer

    def log_likelihoods(self, cells: pd.Series) -> Floats:
        logs = self.bags.log_likelihoods(self._vectorizer.transform(cells))
        return np.where(cells.notna().to_numpy()[:, None], logs, 0)

    def describe(self) -> pd.DataFrame:
        return self.bags.describe().set_axis(self.tokens)
