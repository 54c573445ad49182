"""The one sentence splitter. Unicode says which marks end a sentence, in every script."""

from __future__ import annotations

import re
from collections.abc import Iterator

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


def without_tags(text: str) -> str:
    return _TAG.sub(" ", text)


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Spans that cover the whole text. A lone line break ends none: verse and wrapped text run on across it."""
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
