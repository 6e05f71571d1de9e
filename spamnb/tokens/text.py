"""The clues of plain text: its words, and the marks that matter when there are few words."""

import re
from collections.abc import Callable
from functools import lru_cache

from spamnb.errors import SpamnbError
from spamnb.tokens.words import MAX_WORDS, split_words

_MARK = re.compile(r"[!-/:-@\[-`{-~]|\d+")
_MAX_MARKED_CHARACTERS = 20_000


def text_words(text: str) -> list[str]:
    """The words of a text in order, in lower case and without disguises."""
    return [word.decode() for word in split_words(text).words]


def text_marks(text: str) -> list[str]:
    """Punctuation, numbers by their length (all phone numbers are one clue) and the text's size."""
    marks = _MARK.findall(text[:_MAX_MARKED_CHARACTERS])[:MAX_WORDS]
    shapes = [f"digits:{len(mark)}" if mark.isdigit() else mark for mark in marks]
    size = len(text.strip())
    return [*shapes, f"shorter-than:{2 ** size.bit_length()}"] if size else []


@lru_cache
def stemmer(language: str) -> Callable[[str], str]:
    """nltk's Snowball stemmer for a language."""
    from nltk.stem.snowball import SnowballStemmer  # Takes a second to import.

    if language not in SnowballStemmer.languages:
        known = ", ".join(SnowballStemmer.languages)
        raise SpamnbError(f"no stemmer for '{language}'; choose one of {known}")
    return lru_cache(maxsize=100_000)(SnowballStemmer(language).stem)
