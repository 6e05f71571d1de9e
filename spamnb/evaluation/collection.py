"""Labelled mail, read once and put in order of arrival, ready to be learned many times over."""

import os
import random
import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

from spamnb.filtering.reading import Lesson, record_of
from spamnb.filtering.workers import Failure, Workers, in_chunks, map_chunks
from spamnb.mail.identity import identify
from spamnb.mail.message import read_message
from spamnb.sources.files import Found, Skipped
from spamnb.store.records import Record

_CAPTION_LENGTH = 120


class Example(NamedTuple):
    source: str
    caption: str
    record: Record


def read_examples(
    messages: Iterable[Found], stem: str | None, workers: Workers, skipped: list[Skipped]
) -> list[Example]:
    sources: deque[str] = deque()

    def noted() -> Iterator[Found]:
        for message in messages:
            sources.append(message.source)
            yield message

    examples = []
    chunks = in_chunks(noted(), lambda message: len(message.content))
    for result in chain.from_iterable(map_chunks(partial(_example, stem=stem), chunks, workers)):
        source = sources.popleft()
        if isinstance(result, Failure):
            skipped.append(Skipped(source, result.reason))
        else:
            examples.append(result)
    return examples


def in_arrival_order(examples: list[Example], is_listed: bool) -> tuple[list[Example], str]:
    """The examples in the best order that they offer, and its name."""
    if is_listed:
        ordered, order = examples, "the order listed"
    elif sum(example.record.arrived is not None for example in examples) > len(examples) / 2:
        ordered, order = _by_date(examples), "order of arrival"
    else:
        ordered, order = sorted(examples, key=_file_name), "the order of their file names"
    # All of one class and then all of the other is how a list was filed, not how mail came.
    if sum(a.record.label != b.record.label for a, b in pairwise(ordered)) > 1:
        return ordered, order
    return random.Random(0).sample(ordered, len(ordered)), "shuffled order, for want of a real one"


def _example(found: Found, stem: str | None) -> Example:
    assert found.label is not None
    message = read_message(found.content)
    lesson = Lesson(identify(found.content), found.label, found.content)
    caption = message.subject if message.is_mail else message.texts[0]
    return Example(found.source, caption[:_CAPTION_LENGTH], record_of(lesson, message, stem, 0.0))


def _by_date(examples: list[Example]) -> list[Example]:
    """A message without a date stays behind the one that it was filed after."""
    dates, date = [], 0.0
    for example in examples:
        date = example.record.arrived or date
        dates.append(date)
    return [examples[at] for at in sorted(range(len(examples)), key=dates.__getitem__)]


def _file_name(example: Example) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), os.path.basename(example.source))
