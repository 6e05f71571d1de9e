"""Single figures, each with its 95% interval. None stands for a figure that has no meaning."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.counting import Floats

Z = 1.959964
RESAMPLES = 1000
CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Estimate:
    value: float | None = None
    interval: tuple[float, float] | None = None

    def complement(self) -> "Estimate":
        """One minus this figure."""
        if self.value is None:
            return self
        return Estimate(
            1 - self.value, self.interval and (1 - self.interval[1], 1 - self.interval[0])
        )


class Roc(NamedTuple):
    """How many of each side are flagged as the cut-off falls past each distinct score."""

    negatives: NDArray[np.int64]
    positives: NDArray[np.int64]


@dataclass(frozen=True)
class CalibrationBin:
    count: int
    promised: float  # The mean probability.
    observed: Estimate  # How often it came true.


def proportion(hits: float, trials: float) -> Estimate:
    """With Wilson's interval, which stays honest at none and at all."""
    if not trials:
        return Estimate()
    centre = (hits + Z**2 / 2) / (trials + Z**2)
    reach = Z * np.sqrt(hits * (trials - hits) / trials + Z**2 / 4) / (trials + Z**2)
    low, high = centre - reach if hits else 0, centre + reach if hits < trials else 1
    return Estimate(float(hits / trials), (float(low), float(high)))


def mean(values: Floats) -> Estimate:
    """Of values that cannot be negative."""
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else None)
    centre, reach = float(values.mean()), float(Z * values.std(ddof=1) / np.sqrt(len(values)))
    return Estimate(centre, (max(centre - reach, 0.0), centre + reach))


def f1(hits: int, mistakes: int) -> Estimate:
    """F1 rises with hits / (hits + mistakes), so it takes that proportion's interval."""
    share = proportion(hits, hits + mistakes)
    if share.value is None or share.interval is None:
        return share
    value, low, high = (2 * part / (1 + part) for part in (share.value, *share.interval))
    return Estimate(value, (low, high))


def matthews(confusion: NDArray[np.int64]) -> Estimate:
    """Matthews' correlation of a square confusion matrix, with a Bayesian bootstrap interval."""

    def correlation(counts: NDArray) -> float:
        shares = counts / counts.sum()
        actual, called = shares.sum(axis=1), shares.sum(axis=0)
        spread = (1 - actual @ actual) * (1 - called @ called)
        return float(np.clip((np.trace(shares) - actual @ called) / np.sqrt(spread), -1, 1))

    if min(np.count_nonzero(confusion.sum(axis=axis)) for axis in (0, 1)) < 2:
        return Estimate()
    # Two imagined examples, spread over the cells, allow for mistakes that were not seen.
    random, padded = np.random.default_rng(0), confusion + 2 / confusion.size
    low, high = np.quantile(
        [correlation(random.gamma(padded)) for _ in range(RESAMPLES)], [0.025, 0.975]
    )
    value = correlation(confusion)
    return Estimate(value, (min(float(low), value), max(float(high), value)))


def roc(is_positive: NDArray[np.bool_], scores: Floats) -> Roc | None:
    if is_positive.all() or not is_positive.any():
        return None
    distinct, ranks = np.unique(-scores, return_inverse=True)
    return Roc(
        *(
            np.bincount(ranks[side] + 1, minlength=len(distinct) + 1).cumsum()
            for side in (~is_positive, is_positive)
        )
    )


def area_under(curve: Roc | None) -> Estimate:
    """The interval holds the areas within Z of their own Hanley-McNeil standard errors."""
    if curve is None:
        return Estimate()
    pairs = float(curve.negatives[-1]) * float(curve.positives[-1])
    area = float(np.trapezoid(curve.positives, curve.negatives) / pairs)
    others = (curve.negatives[-1] + curve.positives[-1]) / 2 - 1

    def bound(outside: float) -> float:
        inside = area
        for _ in range(50):
            guess = (inside + outside) / 2
            shared = (1 - guess) / (2 - guess) + guess / (1 + guess)
            variance = guess * (1 - guess) * (1 + others * shared) / pairs
            plausible = (guess - area) ** 2 <= Z**2 * variance
            inside, outside = (guess, outside) if plausible else (inside, guess)
        return inside

    return Estimate(area, (bound(0.0), bound(1.0)))


def caught_at(curve: Roc | None, false_positive_rate: float) -> Estimate:
    """The share of positives above the lowest cut-off that keeps within this rate."""
    if curve is None:
        return Estimate()

    def caught(false_positives: float) -> Estimate:
        last = np.searchsorted(curve.negatives, max(false_positives, 0), side="right") - 1
        return proportion(curve.positives[last], curve.positives[-1])

    # On other examples the cut-off itself would land a few false positives earlier or later.
    allowed = round(false_positive_rate * curve.negatives[-1], 9)
    strict, loose = (caught(allowed + side * Z * np.sqrt(allowed)).interval for side in (-1, 1))
    return Estimate(caught(allowed).value, strict and loose and (strict[0], loose[1]))


def calibration(probabilities: Floats, came_true: NDArray[np.bool_]) -> list[CalibrationBin]:
    """Those of ten equally wide bins that hold anything."""
    bins = np.minimum((probabilities * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return [
        CalibrationBin(
            int(inside.sum()),
            float(probabilities[inside].mean()),
            proportion(came_true[inside].sum(), inside.sum()),
        )
        for inside in (bins == index for index in np.unique(bins))
    ]


def calibration_error(bins: list[CalibrationBin]) -> Estimate:
    """The mean gap between promise and outcome."""
    gaps = [abs(part.promised - (part.observed.value or 0)) for part in bins]
    return Estimate(
        float(np.average(gaps, weights=[part.count for part in bins])) if bins else None
    )
