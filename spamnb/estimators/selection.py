"""Fitting one column: choosing among the likelihoods that could suit it."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from spamnb.bayes.counting import Floats, Indices, Labels
from spamnb.estimators.columns import (
    BernoulliColumn,
    BinnedColumn,
    CategoricalColumn,
    Column,
    CountsColumn,
    GaussianColumn,
    PresenceColumn,
    TextColumn,
)
from spamnb.estimators.detection import detect
from spamnb.estimators.weighting import fit_weights

LAPLACE = 1.0
# Long texts want little smoothing and short ones more, so the training rows decide.
WORD_ALPHAS = (1.0, 0.3, 0.1, 0.03)
# Among a handful of texts, length and punctuation are chance, yet would outvote the words.
FEWEST_TEXTS_FOR_MARKS = 50
COUNTED: dict[str, type[CategoricalColumn | BinnedColumn]] = {
    "categorical": CategoricalColumn,
    "binned": BinnedColumn,
    "bernoulli": BernoulliColumn,
}


class Choice(NamedTuple):
    column: Column
    evidence: Floats  # The held-out log-likelihoods of the judging rows.


@dataclass
class Selector:
    """Fits columns on all the rows, and judges between likelihoods on the `judging` ones."""

    labels: Labels
    judging: Indices
    alpha: float | None
    textbook: bool

    def fit(self, kind: str, cells: Any) -> Choice:
        if sparse.issparse(cells):
            return self._best(self._for_matrix(kind, cells), cells[self.judging])
        if kind == "multinomial" and not _holds_words(cells):
            raise ValueError("one count alone is no evidence")
        has_words = kind in ("text", "multinomial") or (kind == "bernoulli" and _holds_words(cells))
        if has_words and kind == "bernoulli" and cells.nunique() <= 2:
            return self.fit("categorical", cells)  # For yes and no, that is the same model.
        if has_words:
            vectorizer = TextColumn.new_vectorizer(self.textbook)
            vectorizer.marks &= bool(self.labels.weights.sum() >= FEWEST_TEXTS_FOR_MARKS)
            bags, evidence = self.fit(kind, vectorizer.fit_transform(cells))
            return Choice(TextColumn(list(vectorizer.vocabulary_), self.textbook, bags), evidence)
        return self._best(self._for_series(kind, cells), cells.iloc[self.judging])

    def _for_series(self, kind: str, cells: Any) -> list[Column]:
        if kind == "number":
            kinds = ["gaussian"] if self.textbook else ["gaussian", "binned"]
            return [column for kind in kinds for column in self._for_series(kind, cells)]
        if kind == "gaussian":
            return [GaussianColumn.fit(cells, self.labels, steadied=not self.textbook)]
        return [COUNTED[kind].fit(cells, self.labels, self._plain_alpha())]

    def _for_matrix(self, kind: str, cells: Any) -> list[Column]:
        if kind == "gaussian":
            return self._for_series(kind, cells)
        if kind == "bernoulli":
            return [PresenceColumn.fit(cells, self.labels, self._plain_alpha())]
        if kind not in ("text", "multinomial"):
            raise ValueError("a sparse matrix is multinomial, bernoulli or gaussian")
        column = CountsColumn.fit(cells, self.labels, self._plain_alpha())
        if self.textbook or self.alpha is not None:
            return [column]
        return [replace(column, alpha=alpha) for alpha in WORD_ALPHAS]

    def _plain_alpha(self) -> float:
        return LAPLACE if self.alpha is None else self.alpha

    def _best(self, candidates: list[Column], cells: Any) -> Choice:
        labels = self.labels.take(self.judging)

        def loss(choice: Choice) -> float:
            # Cuts were placed with the labels in view, so each pays for the places it could be.
            cuts = len(choice.column.cuts) if isinstance(choice.column, BinnedColumn) else 0
            _, held_out_loss = fit_weights(choice.evidence[None], labels)
            return round(held_out_loss + cuts * np.log(labels.weights.sum() + 1), 6)

        choices = [Choice(column, column.held_out(cells, labels)) for column in candidates]
        return min(choices, key=loss) if len(choices) > 1 else choices[0]


def _holds_words(cells: Any) -> bool:
    return detect("", cells, may_be_identifier=False) in ("text", "categorical")
