"""Recognise a header that is a misspelling of a check's name."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterator

from ...core.model.cells import header_key, header_words
from . import names

# Ordinary headers that are one letter away from a check's name in another language.
_ORDINARY = ("response", "rubrik")
_MOST_WORDS = 6


def corrections(header: str) -> Iterator[str]:
    """Yield the header with its misspelt words corrected, in each way that makes it the name of a check."""
    pieces = re.split(r"([^\W\d_]+)", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header))
    if len(header) > 80 or len(pieces) > 2 * _MOST_WORDS + 1 or header_key(header) in _ORDINARY:
        return
    choices = ([piece, *_spellings(header_key(piece))] if piece.isalpha() else [piece] for piece in pieces)
    for words in itertools.product(*choices):
        corrected = "".join(words)
        if names.role_of(corrected) in names.CHECK_ROLES or names.is_promptfoo(corrected):
            yield corrected
    if re.match(r"(?i)_expected", header):
        yield f"_{header}"


def reordered(header: str) -> str | None:
    """Return the name of a check that has the header's words in another order, as `Keywords (forbidden)` does."""
    words = sorted(header_words(header))
    return next((name for name in names.CHECK_NAMES if sorted(header_words(name)) == words), None)


def is_misspelling(header: str, meant: str) -> bool:
    """Return whether two headers differ only by typos in their words."""
    own, other = header_words(header), header_words(meant)
    return len(own) == len(other) and all(a == b or _is_typo(a, b) for a, b in zip(own, other, strict=True))


def _is_typo(typed: str, meant: str) -> bool:
    """Return whether one word is the other with a letter missing, added or changed, or with letters swapped.

    In a short word, another first letter or a changed letter more often makes another word: `Old Answer`.
    """
    if typed == meant or len(meant) < 4 or (typed[:1] != meant[0] and len(meant) < 7):
        return False
    return sorted(typed) == sorted(meant) or _one_edit(typed, meant) or _undoubled(typed) == _undoubled(meant)


@functools.lru_cache(maxsize=4096)
def _spellings(word: str) -> list[str]:
    """Return the words in the names of checks, and the whole names, of which this word is a typo."""
    return [known for known in _vocabulary() if _is_typo(word, known)]


@functools.cache
def _vocabulary() -> list[str]:
    """Return each word in the names of checks, and each name written as one word."""
    words = {word for name in names.CHECK_NAMES for word in header_words(name)}
    return sorted(words | set(map(header_key, names.CHECK_NAMES)))


def _one_edit(typed: str, meant: str) -> bool:
    """Return whether one letter is missing or added, or in a word of five or more is changed."""
    if len(typed) == len(meant):
        return len(meant) >= 5 and sum(a != b for a, b in zip(typed, meant, strict=True)) == 1
    short, long = sorted((typed, meant), key=len)
    return any(long[:index] + long[index + 1 :] == short for index in range(len(long)))


def _undoubled(word: str) -> str:
    """Write each doubled letter once."""
    return re.sub(r"(.)\1+", r"\1", word)
