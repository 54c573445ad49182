"""Which words of a text another text lacks. The pages do the same in diff.js, as each reply comes into view."""

from __future__ import annotations

import difflib
import itertools
import re
from typing import NamedTuple

from ...core.text import UNSPACED

# Each takes the space after it. Scripts without spaces are compared a character at a time.
_TOKEN = re.compile(rf"(?:^\s+)?(?:[^\W{UNSPACED}]+|\S)\s*")
_MOST_PAIRS = 1_000_000  # of tokens to match. Past it, all between the first and the last difference counts as changed


class Stretch(NamedTuple):
    """Words in a row that are all changed, or all shared."""

    text: str
    is_changed: bool


def stretches(text: str, other: str) -> list[Stretch]:
    tokens = _TOKEN.findall(text)
    shared = _shared([token.strip() for token in tokens], [token.strip() for token in _TOKEN.findall(other)])
    groups = itertools.groupby(enumerate(tokens), key=lambda entry: entry[0] not in shared)
    return [Stretch("".join(token for _, token in group), is_changed) for is_changed, group in groups]


def _shared(own: list[str], other: list[str]) -> set[int]:
    """Indexes into `own`."""
    start = _alike_at_start(own, other)
    end = _alike_at_start(own[start:][::-1], other[start:][::-1])
    shared = {*range(start), *range(len(own) - end, len(own))}
    own_middle, other_middle = own[start : len(own) - end], other[start : len(other) - end]
    if len(own_middle) * len(other_middle) <= _MOST_PAIRS:
        for block in difflib.SequenceMatcher(None, own_middle, other_middle).get_matching_blocks():
            shared.update(range(start + block.a, start + block.a + block.size))
    return shared


def _alike_at_start(own: list[str], other: list[str]) -> int:
    pairs = zip(own, other, strict=False)
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))
