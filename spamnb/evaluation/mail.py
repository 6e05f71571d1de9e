"""Trying the filter's own code on labelled mail, with a model that is thrown away."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from spamnb.errors import SourceError
from spamnb.evaluation.collection import Example
from spamnb.evaluation.predictions import LearningPoint, Predictions
from spamnb.filtering import Verdict, learning
from spamnb.filtering.maintenance import telling_words
from spamnb.filtering.scoring import Bags, score
from spamnb.filtering.verdicts import decide
from spamnb.store.records import KEYS_TO_SCORE, LABELS, Record, in_batches
from spamnb.store.sqlite import IN_MEMORY, SqliteDatabase
from spamnb.store.store import Change, Store

_TELLING_WORDS = 15
_CURVE_POINTS = 10
_CURVE_START = 20

Progress = Callable[[Sequence[int]], Iterable[int]]
ByMethod = dict[str, list[Verdict]]


@dataclass
class Trial:
    """Verdicts on `tested`, each given by a model that had not learned it."""

    tested: list[Example]
    verdicts: ByMethod
    curves: dict[str, list[LearningPoint]]
    training_accuracy: dict[str, float]
    words: dict[str, list[tuple[str, float]]]

    def predictions(self, title: str, how: str) -> list[Predictions]:
        return [
            Predictions(
                title=title,
                method=how,
                model=method.capitalize(),
                items="messages",
                classes=["ham", "spam"],
                positive="spam",
                abstentions=["unsure"],
                truth=[example.record.label for example in self.tested],
                predicted=[verdict.label for verdict in verdicts],
                probabilities=[verdict.probability for verdict in verdicts],
                scores=[verdict.score for verdict in verdicts],
                names=[example.source for example in self.tested],
                captions=[example.caption for example in self.tested],
                training_accuracy=self.training_accuracy[method],
                learning_curve=self.curves[method],
                telling_words=self.words,
            )
            for method, verdicts in self.verdicts.items()
        ]


def replay(examples: list[Example], methods: Sequence[str], progress: Progress = iter) -> Trial:
    """Score each message, then learn it."""
    records = _records_of_both_classes(examples)
    verdicts: ByMethod = {method: [] for method in methods}
    labels: dict[str, str] = {}
    with _scratch_model() as model:
        for batch in in_batches(records):
            model.reserve(np.concatenate([record.keys for record in batch]))
        for at in progress(range(len(records))):
            record = records[at]
            for method, verdict in _judge(model, [record], methods).items():
                verdicts[method] += verdict
            if labels.get(record.identity) != record.label:
                labels[record.identity] = record.label
                learning.learn(model, [record.identity], [record])
        stretches = list(pairwise([0, *_curve_sizes(len(records))]))
        curves = {
            method: [LearningPoint(b, _accuracy(records[a:b], given[a:b])) for a, b in stretches]
            for method, given in verdicts.items()
        }
        return Trial(examples, verdicts, curves, *_hindsight(model, records, methods))


def hold_out(
    examples: list[Example], methods: Sequence[str], share: float, progress: Progress = iter
) -> Trial:
    """Learn some of the messages, and score the `share` that is left."""
    return _cross_validate(examples, methods, [_places(examples) < share], progress)


def folds(
    examples: list[Example], methods: Sequence[str], count: int, progress: Progress = iter
) -> Trial:
    """Score each of `count` parts with a model of all the others."""
    fold_of = (_places(examples) * count).astype(int)
    return _cross_validate(examples, methods, [fold_of == f for f in set(fold_of)], progress)


def _cross_validate(
    examples: list[Example], methods: Sequence[str], splits: list[np.ndarray], progress: Progress
) -> Trial:
    records = _records_of_both_classes(examples)
    if any(split.all() or not split.any() for split in splits):
        raise SourceError(f"{len(examples)} messages are too few to split like this; give more")
    tested: list[Example] = []
    verdicts: ByMethod = {method: [] for method in methods}
    for at in progress(range(len(splits))):
        learned = [records[row] for row in np.flatnonzero(~splits[at])]
        unseen = [records[row] for row in np.flatnonzero(splits[at])]
        tested += [examples[row] for row in np.flatnonzero(splits[at])]
        with _scratch_model(learned) as model:
            for method, given in _judge(model, unseen, methods).items():
                verdicts[method] += given
            if at == len(splits) - 1:
                hindsight = _hindsight(model, learned, methods)
    return Trial(tested, verdicts, _learning_curves(learned, unseen, methods), *hindsight)


def _places(examples: list[Example]) -> np.ndarray:
    """Spread each class evenly over 0 to 1. Messages with the same words share one place."""
    groups = [example.record.words or example.record.identity for example in examples]
    label_of = {group: e.record.label for group, e in zip(groups, examples, strict=True)}
    places: dict[bytes | str, float] = {}
    for label in LABELS:
        members = [group for group in label_of if label_of[group] == label]
        random.Random(0).shuffle(members)
        places |= {group: (at + 0.5) / len(members) for at, group in enumerate(members)}
    return np.array([places[group] for group in groups])


def _learning_curves(
    learned: list[Record], unseen: list[Record], methods: Sequence[str]
) -> dict[str, list[LearningPoint]]:
    shuffled = random.Random(0).sample(learned, len(learned))
    curves: dict[str, list[LearningPoint]] = {method: [] for method in methods}
    for size in _curve_sizes(len(shuffled)):
        with _scratch_model(shuffled[:size]) as model:
            for method, given in _judge(model, unseen, methods).items():
                curves[method].append(LearningPoint(size, _accuracy(unseen, given)))
    return curves


def _curve_sizes(total: int) -> list[int]:
    return sorted({round(n) for n in np.geomspace(min(_CURVE_START, total), total, _CURVE_POINTS)})


@contextmanager
def _scratch_model(records: Sequence[Record] = ()) -> Iterator[Change]:
    labels: dict[str, set[str]] = {}
    for record in records:
        labels.setdefault(record.identity, set()).add(record.label)
    distinct = {record.identity: record for record in records if len(labels[record.identity]) == 1}
    with closing(Store(SqliteDatabase(IN_MEMORY))) as store, store.writing() as model:
        learning.learn(model, list(distinct), distinct.values())
        yield model


def _judge(model: Change, records: list[Record], methods: Sequence[str]) -> ByMethod:
    verdicts: ByMethod = {method: [] for method in methods}
    for batch in in_batches(records, KEYS_TO_SCORE):
        bags = Bags([record.keys for record in batch])
        evidence = model.current(bags.keys)
        for method in methods:
            scores = score(bags, evidence, method)
            verdicts[method] += decide(scores, model.summary, method, [()] * len(batch))
    return verdicts


def _hindsight(
    model: Change, learned: list[Record], methods: Sequence[str]
) -> tuple[dict[str, float], dict[str, list[tuple[str, float]]]]:
    """The accuracy on what the model has learned, and its most telling words."""
    accuracy = {
        m: _accuracy(learned, given) for m, given in _judge(model, learned, methods).items()
    }
    words = telling_words(model.current(learned[0].keys), learned, _TELLING_WORDS)
    by_label = {
        label: [(w.word, abs(w.log_odds)) for w in words if w.label == label] for label in LABELS
    }
    return accuracy, by_label


def _accuracy(records: list[Record], verdicts: list[Verdict]) -> float:
    return float(np.mean([r.label == v.label for r, v in zip(records, verdicts, strict=True)]))


def _records_of_both_classes(examples: list[Example]) -> list[Record]:
    for label in LABELS:
        if all(example.record.label != label for example in examples):
            raise SourceError(f"there is no {label} to evaluate on; give mail of both kinds")
    return [example.record for example in examples]
