"""Turning a table's typed cells into columns of numbers, dates, categories and text."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from spamnb.estimators.detection import detect
from spamnb.tables import cells
from spamnb.tables.reading import Table

NUMBER, DATE, CATEGORY, TEXT = "number", "date", "category", "text"
READINGS = (NUMBER, DATE, CATEGORY, TEXT)

# Where numbers are this many times commoner, whatever else a column holds is taken for a slip...
OUTNUMBERED = 4
# ...unless it recurs among a few levels, as "3+" does among 0, 1 and 2.
FEW_LEVELS, RECURRING = 12, 3

Meanings = dict[str, float | None]


class Values:
    """Reads the columns of one table. Each distinct cell is worked out once."""

    def __init__(self, table: Table) -> None:
        self.table = table

    def frame(self, readings: Mapping[str, str]) -> pd.DataFrame:
        return pd.DataFrame({name: self.column(name, how) for name, how in readings.items()})

    def column(self, name: str, reading: str) -> pd.Series:
        typed = self.table.cells(name)
        meanings: Mapping[str, Any]
        if reading in (CATEGORY, TEXT):
            meanings = {cell: cells.as_category(cell) for cell in set(typed)}
            if reading == TEXT:  # Capitals may matter to the tokenizer.
                meanings = {cell: cell.strip() for cell in meanings if meanings[cell] is not None}
            return pd.Series([meanings.get(cell) for cell in typed], dtype=object)

        meanings = self._numbers(name) if reading == NUMBER else self._dates(name)
        for cell, meaning in meanings.items():
            if meaning is None:
                raise self.table.fault(
                    typed.index(cell),
                    name,
                    f"{cell.strip()[:40]!r} is not a {reading} like the rest; correct or empty it, "
                    f"or train with --use '{name}=categorical'",
                )
        return pd.Series([meanings.get(cell, np.nan) for cell in typed], dtype=np.float64)

    def likeliest_reading(self, name: str) -> str:
        uses, spelled = Counter(self.table.cells(name)), self._spellings(name)
        for reading, fits in ((NUMBER, _is_number), (DATE, cells.is_date)):
            fitting = [uses[cell] for cell, text in spelled.items() if fits(text)]
            strays = [uses[cell] for cell, text in spelled.items() if not fits(text)]
            if _are_slips(strays, fitting):
                return reading
        kind = detect(name, self.column(name, CATEGORY), may_be_identifier=False)
        return TEXT if kind == "text" else CATEGORY

    def _spellings(self, name: str) -> dict[str, str]:
        """The distinct cells that are not missing, in order, each with its folded form."""
        spelled = {cell: cells.folded(cell) for cell in dict.fromkeys(self.table.cells(name))}
        nothing = cells.MISSING | cells.DASHES
        return {cell: text for cell, text in spelled.items() if text not in nothing}

    def _numbers(self, name: str) -> Meanings:
        spelled = self._spellings(name)
        # A comma-separated file has no use for decimal commas, but where it shows them.
        shows_commas = any("," in text for text in spelled.values())
        marks = [".", ","] if shows_commas or self.table.separator not in (",", None) else ["."]
        if self.table.layout.decimal and len(marks) > 1:
            marks = [self.table.layout.decimal]
        rivals = _best_fits(
            {
                mark: {cell: cells.as_number(text, mark) for cell, text in spelled.items()}
                for mark in marks
            }
        )
        if len(rivals) > 1 and self._decimal_mark_elsewhere:
            return rivals[self._decimal_mark_elsewhere]
        if not shows_commas and self.table.separator != ";":
            return next(iter(rivals.values()))
        return self._only_one(name, rivals, "--decimal point or --decimal comma")

    @cached_property
    def _decimal_mark_elsewhere(self) -> str | None:
        """The decimal mark that the whole table shows, if it shows exactly one."""
        marks = set()
        for cell in {cell for row in self.table.rows for cell in row.cells}:
            fitting = [
                mark for mark in ".," if cells.as_number(cells.folded(cell), mark) is not None
            ]
            if len(fitting) == 1:
                marks.update(fitting)
        return marks.pop() if len(marks) == 1 else None

    def _dates(self, name: str) -> Meanings:
        spelled, given = self._spellings(name), self.table.layout.dates
        rivals = {
            order: dict(zip(spelled, cells.as_dates(spelled.values(), order), strict=True))
            for order in ([given] if given else [cells.DAY_FIRST, cells.MONTH_FIRST])
        }
        return self._only_one(name, _best_fits(rivals), "--dates day-first or --dates month-first")

    def _only_one(self, name: str, rivals: dict[str, Meanings], options: str) -> Meanings:
        first, *others = rivals.values()
        for other in others:
            cell = next(cell for cell in first if first[cell] != other[cell])
            problem = f"{cell.strip()!r} can be read in two ways; say {options}"
            raise self.table.fault(self.table.cells(name).index(cell), name, problem)
        return first


def _are_slips(strays: list[int], fitting: list[int]) -> bool:
    """Given how often each distinct cell is used, whether those that do not fit are mistakes."""
    if not strays:
        return bool(fitting)
    if len(strays) + len(fitting) <= FEW_LEVELS and min(strays) >= RECURRING:
        return False
    lone_slip = strays == [1] and len(fitting) > 1
    return lone_slip or any(count(fitting) >= OUTNUMBERED * count(strays) for count in (len, sum))


def _is_number(text: str) -> bool:
    return any(cells.as_number(text, mark) is not None for mark in ".,")


def _best_fits(readings: dict[str, Meanings]) -> dict[str, Meanings]:
    """The ways of reading a column that make sense of the most cells, and that differ."""
    failures = {way: list(meanings.values()).count(None) for way, meanings in readings.items()}
    best: dict[str, Meanings] = {}
    for way, meanings in readings.items():
        if failures[way] == min(failures.values()) and meanings not in best.values():
            best[way] = meanings
    return best
