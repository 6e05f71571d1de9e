"""Time each estimator beside scikit-learn's, on the same large input in the same run.

A ratio below 1 means that spamnb is faster. Times are the best of several alternating runs.
"""

import time
from collections.abc import Iterator
from typing import Any

import click
import numpy as np
from scipy import sparse
from sklearn import naive_bayes

import spamnb

WORDS, WORDS_PER_TEXT, COLUMNS = 100_000, 60, 40


def cases(rows: int, random: np.random.Generator) -> Iterator[tuple[str, str, Any]]:
    """Each estimator's name, a description of an input that suits it, and that input."""
    words = random.zipf(1.2, rows * WORDS_PER_TEXT) % WORDS
    texts = np.repeat(np.arange(rows), WORDS_PER_TEXT)
    bags = sparse.csr_matrix((np.ones_like(words), (texts, words)), shape=(rows, WORDS))
    counts = random.poisson(2, (rows, COLUMNS))
    for name in ("MultinomialNB", "BernoulliNB", "ComplementNB"):
        yield name, "sparse", bags
        yield name, "dense", counts.astype(float)
    yield "GaussianNB", "dense", random.normal(size=(rows, COLUMNS))
    yield "CategoricalNB", "dense", counts


def timed(estimator: Any, X: Any, y: Any) -> tuple[float, float, Any]:
    """Seconds to fit, seconds to predict, and the probabilities."""
    start = time.perf_counter()
    estimator.fit(X, y)
    fitted = time.perf_counter()
    probabilities = estimator.predict_proba(X)
    return fitted - start, time.perf_counter() - fitted, probabilities


@click.command(help=__doc__)
@click.option("--rows", default=200_000, show_default=True)
@click.option("--classes", default=5, show_default=True)
@click.option("--repeats", default=5, show_default=True)
def main(rows: int, classes: int, repeats: int) -> None:
    random = np.random.default_rng(0)
    y = random.integers(classes, size=rows)
    print("| Estimator | Input | Fit | Predict | Both | Largest difference in probability |")
    print("|---|---|---|---|---|---|")
    for name, description, X in cases(rows, random):
        ours, theirs = np.full((2, 2), np.inf)
        for _ in range(repeats):
            *seconds, probabilities = timed(getattr(spamnb, name)(), X, y)
            ours = np.minimum(ours, seconds)
            *seconds, reference = timed(getattr(naive_bayes, name)(), X, y)
            theirs = np.minimum(theirs, seconds)
        ratios = " | ".join(f"{ratio:.2f}" for ratio in [*ours / theirs, sum(ours) / sum(theirs)])
        difference = np.abs(probabilities - reference).max()
        print(f"| {name} | {description} | {ratios} | {difference:.0e} |")


if __name__ == "__main__":
    main()
