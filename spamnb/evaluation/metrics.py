"""Everything that is measured about a set of predictions."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.evaluation import estimates
from spamnb.evaluation.estimates import CalibrationBin, Estimate, proportion
from spamnb.evaluation.predictions import Predictions

LOW_FALSE_POSITIVE_RATE = 0.001
WORST_MISTAKES = 20
# Certainty that proves wrong costs 36 nats, as in scikit-learn, and not infinitely many.
LEAST_PROBABILITY = np.finfo(np.float64).eps

Figures = dict[str, Estimate]


@dataclass(frozen=True)
class Mistake:
    name: str
    caption: str
    label: str
    predicted: str
    probability: float  # Of the class that was predicted.


@dataclass(frozen=True)
class Measurements:
    predictions: Predictions
    verdicts: list[str]  # The classes, then other answers such as "unsure".
    confusion: NDArray[np.int64]  # A row per true class and a column per verdict.
    figures: Figures
    by_class: dict[str, Figures]  # Each class against all the others.
    calibration: list[CalibrationBin]
    mistakes: list[Mistake]

    def as_json(self) -> dict[str, Any]:
        """Each figure is a number or null under its own name, and has its interval apart."""
        source = self.predictions
        return {
            "title": source.title,
            "model": source.model,
            "method": source.method,
            "count": len(source.truth),
            "classes": list(source.classes),
            "positive": source.positive,
            "confusion": {
                label: dict(zip(self.verdicts, row, strict=True))
                for label, row in zip(source.classes, self.confusion.tolist(), strict=True)
            },
            **_flat(self.figures),
            "by_class": {label: _flat(figures) for label, figures in self.by_class.items()},
            "learning_curve": [
                {"examples": int(examples), "accuracy": float(accuracy)}
                for examples, accuracy in source.learning_curve
            ],
            "worst_mistakes": [asdict(mistake) for mistake in self.mistakes],
        }


def _flat(figures: Figures) -> dict[str, Any]:
    intervals = {name: figure.interval for name, figure in figures.items() if figure.interval}
    return {name: figure.value for name, figure in figures.items()} | {"intervals": intervals}


def measure(predictions: Predictions) -> Measurements:
    classes = list(predictions.classes)
    verdicts = list(dict.fromkeys([*classes, *predictions.abstentions, *predictions.predicted]))
    pairs = Counter(zip(predictions.truth, predictions.predicted, strict=True))
    confusion = np.array([[pairs[label, verdict] for verdict in verdicts] for label in classes])
    by_class = {label: _class_figures(predictions, confusion, label) for label in classes}
    calibration = _calibration(predictions)

    count, right, decided = confusion.sum(), np.trace(confusion), confusion[:, : len(classes)].sum()
    figures = {
        "accuracy": proportion(right, count),
        "baseline_accuracy": Estimate(proportion(confusion.sum(axis=1).max(), count).value),
        "training_accuracy": Estimate(predictions.training_accuracy),
    }
    if len(verdicts) > len(classes):
        figures["unsure_rate"] = proportion(count - decided, count)
        figures["accuracy_when_sure"] = proportion(right, decided)
    if predictions.positive is None:
        figures |= _means(list(by_class.values()))
    else:
        figures |= by_class[predictions.positive]
    figures |= {
        "mcc": estimates.matthews(_square(predictions, confusion)),
        "log_loss": estimates.mean(-np.log(np.maximum(_of_truth(predictions), LEAST_PROBABILITY))),
        "calibration_error": estimates.calibration_error(calibration),
    }
    mistakes = _worst_mistakes(predictions)
    return Measurements(predictions, verdicts, confusion, figures, by_class, calibration, mistakes)


def _against_the_rest(confusion: NDArray[np.int64], place: int) -> NDArray[np.int64]:
    """[[hits, misses], [false alarms, rightly passed]]. "Unsure" flags nothing."""
    hits = confusion[place, place]
    misses, alarms = confusion[place].sum() - hits, confusion[:, place].sum() - hits
    return np.array([[hits, misses], [alarms, confusion.sum() - hits - misses - alarms]])


def _class_figures(predictions: Predictions, confusion: NDArray[np.int64], label: str) -> Figures:
    place = predictions.classes.index(label)
    (hits, misses), (alarms, passed) = _against_the_rest(confusion, place)
    curve = estimates.roc(predictions.members(label), predictions.ranking_for(label))
    area = estimates.area_under(curve)
    return {
        "precision": proportion(hits, hits + alarms),
        "recall": proportion(hits, hits + misses),
        "f1": estimates.f1(hits, misses + alarms),
        "specificity": proportion(passed, passed + alarms),
        "false_positive_rate": proportion(alarms, passed + alarms),
        "auc": area,
        "one_minus_auc": area.complement(),
        "caught_at_low_false_positives": estimates.caught_at(curve, LOW_FALSE_POSITIVE_RATE),
    }


def _means(by_class: list[Figures]) -> Figures:
    """Over the classes that have examples. One that is never predicted has a precision of 0."""
    present = [figures for figures in by_class if figures["recall"].value is not None]

    def mean(name: str) -> Estimate:
        values = [figures[name].value for figures in present]
        if all(value is None for value in values):
            return Estimate()
        return Estimate(float(np.mean([value or 0.0 for value in values])))

    return {name: mean(name) for name in by_class[0]}


def _square(predictions: Predictions, confusion: NDArray[np.int64]) -> NDArray[np.int64]:
    if predictions.positive is not None and len(predictions.classes) == 2:
        return _against_the_rest(confusion, predictions.classes.index(predictions.positive))
    return np.pad(confusion, ((0, confusion.shape[1] - confusion.shape[0]), (0, 0)))


def _of_truth(predictions: Predictions) -> NDArray[np.float64]:
    """The probability that each example's true class was given."""
    truth = predictions.true_classes
    return predictions.probability_table[np.arange(len(truth)), truth]


def _calibration(predictions: Predictions) -> list[CalibrationBin]:
    """Of the positive class's probability; without one, of the likeliest class's."""
    if (positive := predictions.positive) is not None:
        return estimates.calibration(
            predictions.probability_of(positive), predictions.members(positive)
        )
    table = predictions.probability_table
    return estimates.calibration(
        table.max(axis=1), table.argmax(axis=1) == predictions.true_classes
    )


def _worst_mistakes(predictions: Predictions) -> list[Mistake]:
    """The surest wrong answers. Each class gets its turn, so a rare kind is not crowded out."""
    of_truth, classes = _of_truth(predictions), set(predictions.classes)
    margins = of_truth if predictions.scores is None else -np.abs(np.asarray(predictions.scores))
    wrong = [
        int(row)
        for row in np.lexsort((margins, of_truth))
        if predictions.truth[row] != predictions.predicted[row] in classes
    ]
    turns, taken = {}, Counter[str]()
    for row in wrong:
        taken[predictions.truth[row]] += 1
        turns[row] = taken[predictions.truth[row]]
    chosen = set(sorted(wrong, key=turns.__getitem__)[:WORST_MISTAKES])
    return [
        Mistake(
            name=predictions.names[row] if len(predictions.names) else f"number {row + 1}",
            caption=predictions.captions[row] if len(predictions.captions) else "",
            label=predictions.truth[row],
            predicted=predictions.predicted[row],
            probability=float(predictions.probability_of(predictions.predicted[row])[row]),
        )
        for row in wrong
        if row in chosen
    ]
