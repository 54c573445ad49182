"""Long text in pieces that fit a model. Nothing is left out."""

from __future__ import annotations

import bisect
import re
from collections.abc import Callable, Iterator

_GAP = re.compile(r"(?<=[.!?…])[\"'”’)*_]*\s+|(?<=[。！？])|\n\s*")
# A full stop that ends no sentence: after a title, an initial, or the number of a list item.
_GOES_ON = re.compile(r"(?i)(?:\b(?:mrs?|ms|dr|prof|st|jr|sr|vs|approx|[a-z])|\A\s*\d+)\.\Z")
_OVERLAP = 0.2


def sentences(text: str) -> list[str]:
    pieces = (text[start:end].strip() for start, end in _sentence_spans(text))
    return [piece for piece in pieces if re.search(r"[^\W_]", piece)]


def chunks(text: str, limit: int, size: Callable[[str], int] = len) -> list[str]:
    """Runs of whole sentences where they fit. Neighbours overlap, so that a fact at the edge is seen whole."""
    if size(text) <= limit:
        return [text]
    cuts = [0, *(cut for span in _sentence_spans(text) for cut in _cuts(text, *span, limit, size))]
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


def _sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    for gap in _GAP.finditer(text):
        if "\n" in gap[0] or not _GOES_ON.search(text[max(start, gap.start() - 12) : gap.start()]):
            yield start, gap.end()
            start = gap.end()
    if start < len(text):
        yield start, len(text)


def _cuts(text: str, start: int, end: int, limit: int, size: Callable[[str], int]) -> list[int]:
    """Where a sentence ends, and where it must be broken if it is too long: at a space, if it has one."""
    if end - start < 2 or size(text[start:end]) <= limit:
        return [end]
    middle = (start + end) // 2
    middle = text.rfind(" ", (start + middle) // 2, middle) + 1 or middle
    return [*_cuts(text, start, middle, limit, size), *_cuts(text, middle, end, limit, size)]
