import numpy as np
import pandas as pd
import pytest

from spamnb import Vectorizer


def bag(text, **settings):
    vectorizer = Vectorizer(**settings)
    counts = vectorizer.fit_transform([text]).toarray()[0]
    return dict(zip(vectorizer.get_feature_names_out(), counts.tolist(), strict=True))


def test_counts_or_presence():
    assert bag("Win win cash") == {"win": 2, "cash": 1}
    assert bag("Win win cash", binary=True) == {"win": 1, "cash": 1}


def test_ngrams_and_stems():
    stems = bag("winning prizes today", ngram_range=(2, 3), stem="english")
    assert set(stems) == {"win prize", "prize today", "win prize today"}
    assert set(bag("免费", ngram_range=(1, 2))) == {"免", "费", "免 费"}


def test_an_unknown_language():
    with pytest.raises(ValueError, match="english"):
        bag("word", stem="elvish")


def test_marks():
    assert set(bag("win,", marks=True)) >= {"win", ","}
    assert bag(None, marks=True) == {}


def test_a_growing_vocabulary_keeps_its_columns():
    vectorizer = Vectorizer().fit(["pear apple"])
    assert vectorizer.transform(["apple fig"]).toarray().tolist() == [[0, 1]]
    assert vectorizer.partial_fit(["fig"]).transform(["apple fig"]).toarray().tolist() == [
        [0, 1, 1]
    ]
    assert vectorizer.fit(["fig"]).vocabulary_ == {"fig": 0}


@pytest.mark.parametrize("wrap", [list, iter, pd.Series, pd.DataFrame])
def test_any_column_of_texts_even_with_gaps(wrap):
    bags = Vectorizer().fit_transform(wrap(["hello", None, np.nan]))
    assert bags.toarray().tolist() == [[1], [0], [0]]


@pytest.mark.parametrize("texts", ["one text", [b"bytes"], pd.DataFrame([["two", "columns"]])])
def test_what_is_not_a_column_of_texts_is_refused(texts):
    with pytest.raises(ValueError, match="Expected"):
        Vectorizer().fit(texts)
