"""scikit-learn's interface over the engine and the tokenizer."""

from spamnb.estimators.bag_of_words import BernoulliNB, ComplementNB, MultinomialNB
from spamnb.estimators.categorical import CategoricalNB
from spamnb.estimators.gaussian import GaussianNB
from spamnb.estimators.unified import NaiveBayes
from spamnb.estimators.vectorizer import Vectorizer

__all__ = [
    "BernoulliNB",
    "CategoricalNB",
    "ComplementNB",
    "GaussianNB",
    "MultinomialNB",
    "NaiveBayes",
    "Vectorizer",
]
