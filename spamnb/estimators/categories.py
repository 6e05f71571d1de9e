"""Counting and looking up the values of one column of categories."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spamnb.bayes.counting import Floats, Indices, Labels, add_counts, take_rows
from spamnb.estimators.validation import positions


class CategoryCounts(NamedTuple):
    """The values that a column has had, in order, and how often each class had each."""

    values: list[Any]
    counts: Floats

    @classmethod
    def of(cls, column: Any, labels: Labels) -> "CategoryCounts":
        codes, values = factorize(column)
        return cls(values, labels.count_values(codes, len(values)))._tidied()

    def take_classes(self, rows: Indices) -> "CategoryCounts":
        return CategoryCounts(self.values, take_rows(self.counts, rows))

    def take_values(self, values: list[Any]) -> "CategoryCounts":
        """The counts of these values, which are zero for those never seen."""
        return CategoryCounts(values, take_rows(self.counts.T, positions(values, self.values)).T)

    def add(self, other: "CategoryCounts", sign: int) -> "CategoryCounts":
        values = list(dict.fromkeys(self.values + other.values))
        counts = add_counts(self.take_values(values).counts, other.take_values(values).counts, sign)
        return CategoryCounts(values, counts)._tidied()

    def _tidied(self) -> "CategoryCounts":
        """Sorted, and without values that have no count: those must stay unseen."""
        seen = [self.values[place] for place in np.flatnonzero(self.counts.any(axis=0))]
        return self.take_values(sorted(seen, key=_sort_key))


def _sort_key(value: Any) -> tuple[bool, Any]:
    return (False, value) if isinstance(value, int | float) else (True, str(value))


def factorize(column: Any) -> tuple[Indices, list[Any]]:
    """Each cell's place among the column's distinct values, or -1 if missing; and those values."""
    try:
        codes, values = pd.factorize(column)
    except TypeError as error:
        raise TypeError(
            f"Each cell of the argument must be a string or a number: {error}"
        ) from None
    return codes, pd.Index(values, dtype=object, tupleize_cols=False).tolist()


def places_among(column: Any, values: list[Any]) -> Indices:
    """Each cell's place among `values`, or -1 if it is missing or none of them."""
    codes, distinct = factorize(column)
    return np.append(positions(distinct, values), -1)[codes]


def look_up(log_probabilities: Floats, places: Indices) -> Floats:
    """log P(cell | class) with a row per cell. Place -1 gives zero, which leaves the cell out."""
    return take_rows(log_probabilities.T, places)
