"""Splits text into sentences, and into pieces that fit a model. Unicode says which marks end a sentence."""

from __future__ import annotations

import bisect
import re
from collections.abc import Callable, Iterator

import regex

RULE = re.compile(r"(?m)^[ \t]*+([-*_])(?:[ \t]*+\1){2,}+[ \t\r]*+$")
LIST_MARKER = re.compile(r"(?m)^[ \t]*+(?:[-*+•][ \t]++|\d++[.)][ \t]++|\d++、|•)(?=\S)")
_HEADING_OR_ROW = re.compile(r"(?m)^[ \t]*+(?:#{1,6}[ \t]|\|).*")
_BLANK_LINE = re.compile(r"\n[ \t\r]*+\n\s*+|\u2029")
_TAG = re.compile(r"</?[A-Za-z][\w:-]*+(?:\s[^<>]*+)?>")
# Unicode's list lacks the ellipsis, Tibetan's shad, and Greek's question mark, which is typed as a semicolon.
_STOP = regex.compile(
    r"(?P<marks>(?:[\p{Sentence_Terminal}…།\u037e]|(?<=\p{Greek}{2});)++)"
    r"""(?P<closers>["'*_\p{Pe}\p{Pf}]*+)(?P<gap>\s*+)"""
)
_EAST_ASIAN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
_TITLE = re.compile(r"\b(?:Mrs?|Ms|Dr|Prof|St|Mt|Sra?|Mme|Hr|vs|approx|cf|[eE]\.g|i\.e|z\. ?B)\Z")
# These end a sentence only before a word that usually opens one.
_INITIAL = regex.compile(r"(?<![\w'’°])(?:\p{Lu}|Jr|Inc|Ltd)\Z")
_OPENER = re.compile(r"(?:The|This|That|These|There|Then|It|Its|I|An?|He|She|We|You|They|In|If|But|So|However)\b(?!\.)")
# These end one only before a capital.
_SHORT_FORM = regex.compile(
    r"(?i)(?<![\w'’])(?:\p{L}|etc|al|ca|co|corp|dept|est|ext|fig|vol|pp|incl|min|max|hrs?|oz|lbs?|ft|tb?sp|bzw|usw"
    r"|jan|feb|aug|sept?|oct|nov|dec|ave|mins|tel|(?-i:No|Mon|Tues?|Wed|Thu|Thurs|Fri|Sat|Mar|Apr|Ju[nl]|(?<=[-–])Sun))\Z"
)
_OVERLAP = 0.2  # the share of a chunk that the next one repeats


def without_tags(text: str) -> str:
    """Replace HTML and XML tags with spaces."""
    return _TAG.sub(" ", text)


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the span of each sentence. Together they cover the whole text.

    A lone line break ends no sentence, because verse and wrapped text run on across it.
    """
    markers = [marker.span() for marker in LIST_MARKER.finditer(text)]
    ends = {stop.end() for stop in _STOP.finditer(text) if _ends_a_sentence(stop, text)}
    ends -= {end for _, end in markers}  # the dot of "1. "
    ends |= {start for start, _ in markers}
    ends |= {gap.end() for gap in _BLANK_LINE.finditer(text)}
    for line in (*_HEADING_OR_ROW.finditer(text), *RULE.finditer(text)):
        ends.update(line.span())
    start = 0
    for end in sorted((ends | {len(text)}) - {0}):
        yield start, end
        start = end


def _ends_a_sentence(stop: regex.Match[str], text: str) -> bool:
    """Tell whether a punctuation mark ends a sentence, rather than an abbreviation or a number."""
    marks, gap = stop["marks"], stop["gap"]
    before, after = text[max(0, stop.start() - 8) : stop.start()], text[stop.end() : stop.end() + 9]
    if marks == "．" and before[-1:].isdigit() and after[:1].isdigit():
        return False
    if marks.strip(".!?…"):
        return True  # other scripts' marks have no second use, and need no space
    if not gap:
        follows_its_like = marks == "." and _EAST_ASIAN.match(before[-1:])
        return bool((marks[-1] in "!?" or follows_its_like) and _EAST_ASIAN.match(after))
    if marks == "." and _TITLE.search(before):
        return False
    if "\n" in gap:
        return True
    if stop["closers"] or marks.endswith(("..", "…")):
        return not after[:1].islower()
    if marks == "." and _INITIAL.search(before):
        return bool(_OPENER.match(after))
    if marks == "." and _SHORT_FORM.search(before):
        return not (after[:1].islower() or after[:1].isdigit())
    return True


def sentences(text: str) -> list[str]:
    """Split a text into sentences."""
    pieces = (text[start:end].strip() for start, end in sentence_spans(text))
    return [piece for piece in pieces if re.search(r"[^\W_]", piece)]


def chunks(text: str, limit: int, size: Callable[[str], int] = len) -> list[str]:
    """Split a text into pieces of at most `limit`, between sentences where possible.

    Neighbouring pieces overlap, so that a fact at the edge is seen whole.
    """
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
    """Return where a sentence ends, and where to break it if it is too long: at a space, if it has one."""
    if end - start < 2 or size(text[start:end]) <= limit:
        return [end]
    middle = (start + end) // 2
    middle = text.rfind(" ", (start + middle) // 2, middle) + 1 or middle
    return [*_cuts(text, start, middle, limit, size), *_cuts(text, middle, end, limit, size)]
