"""Texts to a sparse bag of words, with the tokenizer that the spam filter uses."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from spamnb.errors import SpamnbError
from spamnb.tokens import stemmer, text_marks, text_words


class Vectorizer(TransformerMixin, BaseEstimator):
    """Turns texts into a sparse matrix with a row per text and a column per token.

    `binary` records presence instead of counts. `ngram_range` is the fewest and the most adjacent
    words in a token. `stem` names a Snowball language. `marks` adds punctuation, digit shapes
    and length. New tokens get new columns at the end, so the vocabulary can grow.

    >>> Vectorizer().fit_transform(["Win, win", "lunch"]).toarray().tolist()
    [[2, 0], [0, 1]]
    """

    vocabulary_: dict[str, int]

    def __init__(
        self,
        *,
        binary: bool = False,
        ngram_range: tuple[int, int] = (1, 1),
        stem: str | None = None,
        marks: bool = False,
    ) -> None:
        self.binary = binary
        self.ngram_range = ngram_range
        self.stem = stem
        self.marks = marks

    def fit(self, X: Iterable[str], y: object = None) -> Self:
        """Learn the vocabulary of these texts alone."""
        self.fit_transform(X)
        return self

    def partial_fit(self, X: Iterable[str], y: object = None) -> Self:
        """Add these texts' new tokens to the vocabulary."""
        vocabulary = getattr(self, "vocabulary_", {})
        self._bags(X, vocabulary, grow=True)
        self.vocabulary_ = vocabulary
        return self

    def fit_transform(self, X: Iterable[str], y: object = None) -> sparse.csr_matrix:
        """`fit` and `transform`, reading the texts once."""
        self.vocabulary_ = {}
        return self._bags(X, self.vocabulary_, grow=True)

    def transform(self, X: Iterable[str]) -> sparse.csr_matrix:
        """Unknown tokens are left out, and a missing text is an empty one."""
        check_is_fitted(self)
        return self._bags(X, self.vocabulary_, grow=False)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Each column's token."""
        check_is_fitted(self)
        return np.array(list(self.vocabulary_), dtype=object)

    def build_analyzer(self) -> Callable[[str], list[str]]:
        """The function from a text to its tokens."""
        fewest, most = self.ngram_range
        if not 1 <= fewest <= most:
            raise ValueError(f"ngram_range must be like (1, 2), not {self.ngram_range!r}.")
        try:
            stem = stemmer(self.stem) if self.stem else None
        except SpamnbError as error:
            raise ValueError(str(error)) from None

        def analyze(text: str) -> list[str]:
            words = list(map(stem, text_words(text))) if stem else text_words(text)
            tokens: list[str] = []
            for size in range(fewest, min(most, len(words)) + 1):
                tokens += map(
                    " ".join, zip(*(words[start:] for start in range(size)), strict=False)
                )
            return tokens + text_marks(text) if self.marks else tokens

        return analyze

    def _bags(self, X: Iterable[str], vocabulary: dict[str, int], grow: bool) -> sparse.csr_matrix:
        analyze = self.build_analyzer()
        columns, counts, row_ends = array("q"), array("q"), array("q", [0])
        for text in _texts(X):
            for token, count in Counter(analyze(text)).items():
                if grow or token in vocabulary:
                    columns.append(vocabulary.setdefault(token, len(vocabulary)))
                    counts.append(1 if self.binary else count)
            row_ends.append(len(columns))
        shape = len(row_ends) - 1, len(vocabulary)
        bags = sparse.csr_matrix((counts, columns, row_ends), shape=shape, dtype=np.int64)
        bags.sort_indices()
        return bags

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array = False
        return tags


def _texts(X: Any) -> Iterator[str]:
    if isinstance(X, str | bytes):
        raise ValueError("Expected several texts but got one; put it in a list.")
    if getattr(X, "ndim", 1) == 2:
        if X.shape[1] != 1:
            raise ValueError(f"Expected one column of texts, not {X.shape[1]}; select one.")
        X = np.asarray(X, dtype=object)[:, 0]
    for text in X:
        if isinstance(text, str):
            yield text
        elif pd.api.types.is_scalar(text) and not isinstance(text, bytes):
            yield "" if pd.isna(text) else str(text)
        else:
            raise ValueError(f"Expected a text, not a {type(text).__name__}; pass a list of str.")
