"""A labelled table made ready for learning."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from spamnb.errors import SourceError
from spamnb.estimators import NaiveBayes
from spamnb.estimators.detection import detect
from spamnb.estimators.unified import LEFT_OUT
from spamnb.tables.cells import as_category
from spamnb.tables.reading import Table
from spamnb.tables.values import CATEGORY, DATE, NUMBER, TEXT, Values

MAX_CLASSES = 200
# Past this many classes, most of them with one row each, the target is not a label at all.
FEW_CLASSES = 20


@dataclass(frozen=True)
class Examples:
    table: Table  # Only the rows that have a label.
    target: str
    labels: NDArray[np.object_]
    frame: pd.DataFrame  # Only the columns that are used.
    readings: dict[str, str]  # How each of those is read.
    likelihoods: dict[str, str]
    left_out: dict[str, str]  # The other columns, each with the reason.
    unlabelled: list[int]  # The line numbers of the other rows.

    def estimator(self, textbook: bool = False, alpha: float | None = None) -> NaiveBayes:
        return NaiveBayes(likelihoods=self.likelihoods, alpha=alpha, textbook=textbook)


def prepare(table: Table, target: str, uses: Mapping[str, str] | None = None) -> Examples:
    """`uses` gives columns a likelihood, or "ignored", in place of the one that they suggest."""
    target = table.names[table.place_of(target)]
    asked = {table.names[table.place_of(name)]: kind for name, kind in (uses or {}).items()}
    labels = _labels(table, target)
    unlabelled = [row.line for row, label in zip(table.rows, labels, strict=True) if label is None]
    table = table.only([row for row, label in enumerate(labels) if label is not None])

    values, names = Values(table), [name for name in table.names if name not in ("", target)]
    columns, readings, likelihoods = {}, {}, {}
    left_out = {
        f"column {place + 1}": "no heading" for place, name in enumerate(table.names) if not name
    }
    for name in names:
        kind = asked.get(name)
        if kind not in LEFT_OUT:
            reading = _reading(values, name, kind)
            column = values.column(name, reading)
            kind = kind or _suggested_kind(name, column, reading, len(names) > 1)
        if kind in LEFT_OUT:
            left_out[name] = kind if name in asked or kind == "identifier" else "empty"
        else:
            columns[name], readings[name], likelihoods[name] = column, reading, str(kind)
    if not columns:
        raise SourceError(
            f"{table.path} has nothing to predict {target!r} from; "
            "add a column, or name one with --use COLUMN=categorical"
        )
    known = np.array([label for label in labels if label is not None], dtype=object)
    frame = pd.DataFrame(columns)
    return Examples(table, target, known, frame, readings, likelihoods, left_out, unlabelled)


def _reading(values: Values, name: str, kind: str | None) -> str:
    if kind == "categorical":
        return CATEGORY
    if kind in ("text", "multinomial"):
        return TEXT
    reading = values.likeliest_reading(name)
    return NUMBER if kind in ("gaussian", "binned") and reading != DATE else reading


def _suggested_kind(name: str, column: pd.Series, reading: str, has_others: bool) -> str:
    kind = detect(name, column, may_be_identifier=has_others and reading != DATE)
    return "categorical" if reading == CATEGORY and kind not in LEFT_OUT else kind


def _labels(table: Table, target: str) -> list[str | None]:
    """Labels that differ only in case or spacing all take their commonest spelling."""
    typed = [" ".join(cell.split()) for cell in table.cells(target)]
    spellings: dict[str | None, str | None] = {None: None}
    for cell, _ in sorted(Counter(typed).items(), key=lambda use: (-use[1], use[0])):
        spellings.setdefault(as_category(cell), cell)

    classes = len(spellings) - 1
    if classes < 2:
        raise SourceError(
            f"{table.path}, column {target!r}: learning needs two different labels, "
            f"and it has {classes}; add rows or choose another --target"
        )
    if classes > MAX_CLASSES or classes > max(FEW_CLASSES, len(typed) / 2):
        raise SourceError(
            f"{table.path}, column {target!r}: {classes:,} different labels in {len(typed):,} rows "
            f"are too many (at most {MAX_CLASSES}); group them or choose another --target"
        )
    return [spellings[as_category(cell)] for cell in typed]
