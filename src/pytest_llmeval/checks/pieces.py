"""Long text in pieces that fit a model. Nothing is left out."""

from __future__ import annotations

import bisect
import re
from collections.abc import Callable

from .sentence_ends import sentence_spans

_OVERLAP = 0.2


def sentences(text: str) -> list[str]:
    pieces = (text[start:end].strip() for start, end in sentence_spans(text))
    return [piece for piece in pieces if re.search(r"[^\W_]", piece)]


def chunks(text: str, limit: int, size: Callable[[str], int] = len) -> list[str]:
    """Runs of whole sentences where they fit. Neighbours overlap, so that a fact at the edge is seen whole."""
    if size(text) <= limit:
        return [text]
    cuts = [0, *(cut for span in sentence_spans(text) for cut in _cuts(text, *span, limit, size))]
    found, first, last = [], 0, 0
    while last < len(cuts) - 1:
        while first < last and size(text[cuts[first] : cuts[last + 1]]) > limit:
            first += 1
        last += 1
        while last < len(cuts) - 1 and size(text[cuts[first] : cuts[last + 1]]) <= limit:
            last += 1
        found.append(text[cuts[first] : cuts[last]])
        first = max(first + 1, bisect.bisect_right(cuts, cuts[last] - len(found[-1]) * _OVERLAP) - 1)
    return [chunk for chunk in found if chunk.strip()]


def _cuts(text: str, start: int, end: int, limit: int, size: Callable[[str], int]) -> list[int]:
    """Where a sentence ends, and where it must be broken if it is too long: at a space, if it has one."""
    if end - start < 2 or size(text[start:end]) <= limit:
        return [end]
    middle = (start + end) // 2
    middle = text.rfind(" ", (start + middle) // 2, middle) + 1 or middle
    return [*_cuts(text, start, middle, limit, size), *_cuts(text, middle, end, limit, size)]
