"""Made-up mail that a model trained on a few examples judges beyond doubt."""

import random

from spamnb import SpamFilter

_SENDERS = {"spam": "Prize Desk <win@lotto.example>", "ham": "Ada <ada@office.example>"}
_WORDS = {
    "spam": "claim your prize winner cash bonus casino pills cheap offer urgent jackpot",
    "ham": "meeting agenda minutes review draft budget lunch thursday patch release notes team",
}


def letter(kind, number):
    words = random.Random(number).choices(_WORDS[kind].split(), k=60)
    return (
        f"From: {_SENDERS[kind]}\nTo: me@home.example\nSubject: {kind} {number}\n"
        f"Message-ID: <{number}@{kind}.example>\n\n{' '.join(words)}\n"
    ).encode()


def train(path):
    with SpamFilter(path) as mail:
        mail.learn_many((letter(kind, n), kind) for kind in _WORDS for n in range(20))
    return path


def label_of(model, raw):
    with SpamFilter(model) as mail:
        return mail.label_of(raw)
