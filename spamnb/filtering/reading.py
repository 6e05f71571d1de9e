"""From what a caller hands in to the keys that are scored and the records that are stored."""

import os
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from spamnb.errors import SourceError
from spamnb.mail import limits
from spamnb.mail.dates import arrival_time
from spamnb.mail.message import Message, read_message
from spamnb.store.records import LABELS, Record
from spamnb.tokens import tokenizer
from spamnb.tokens.keys import Keys, distinct_keys

if TYPE_CHECKING:
    import email.message

Content: TypeAlias = bytes | str  # mail, or plain text
Item: TypeAlias = "bytes | bytearray | str | os.PathLike[str] | email.message.Message"


class Reading(NamedTuple):
    keys: Keys
    limits_exceeded: tuple[str, ...]


class Lesson(NamedTuple):
    identity: str
    label: str
    content: Content


def content_of(item: Item) -> Content:
    if isinstance(item, bytes | str):
        return item
    if isinstance(item, bytearray | memoryview):
        return bytes(item)
    if isinstance(item, os.PathLike):
        try:
            with open(item, "rb") as file:
                return file.read(limits.MESSAGE_BYTES + 1)
        except OSError as error:
            raise SourceError(f"{os.fspath(item)}: {error.strerror}") from error
    if not hasattr(item, "as_bytes"):
        raise TypeError(f"expected bytes, str, a Path or an email Message, not {type(item)}")
    policy = item.policy.clone(max_line_length=None)
    try:
        return item.as_bytes(policy=policy)
    except UnicodeEncodeError:  # It was parsed from a str, so it has no bytes of its own.
        return item.as_string(policy=policy).encode(errors="replace")


def checked_label(label: str) -> str:
    if not isinstance(label, str) or label.lower() not in LABELS:
        raise ValueError(f"a label must be 'spam' or 'ham', not {label!r}")
    return label.lower()


def read_keys(content: Content, stem: str | None) -> Reading:
    message = read_message(content)
    return Reading(distinct_keys(tokenizer.tokenize(message, stem).runs), message.limits_exceeded)


def read_lesson(lesson: Lesson, stem: str | None, now: float) -> tuple[Record, tuple[str, ...]]:
    """The record of a message, and the limits that it exceeds."""
    message = read_message(lesson.content)
    return record_of(lesson, message, stem, now), message.limits_exceeded


def record_of(lesson: Lesson, message: Message, stem: str | None, now: float) -> Record:
    runs, words = tokenizer.tokenize(message, stem)
    return Record(
        identity=lesson.identity,
        label=lesson.label,
        weight=1,
        tokenizer=tokenizer.VERSION,
        learned=now,
        arrived=arrival_time(message),
        keys=distinct_keys(runs),
        words=b" ".join(sorted(set(words))),
    )
