"""Tells whether two replies differ only in formatting, spacing or punctuation.

In doubt they differ: that only asks a person to look again.
"""

from __future__ import annotations

import re
import unicodedata

from ...core.text import UNSPACED, normalise

_TAG = re.compile(r"(?i)</?(?:b|i|u|em|strong|p|br|ul|ol|li|h[1-6]|code) ?/?>")
_LINE_MARK = re.compile(r"(?m)^[ \t]*+(?:(?:[-*+•]|>(?! ?[$€£¥]?\d)|#{1,6})[ \t]++)++|^[ \t|:=*_-]++$|^```\w*+$")
_ITEM_NUMBER = re.compile(r"(?m)^[ \t]*+(\d{1,2})[.)][ \t]")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_CODE = re.compile(r"[={}^]")
_MEANINGFUL = "|".join(
    (
        r"\d++(?:(?:[.,:]| ?[*/] ?)\d++)*+",  # 1.5 is not 15, and 3*5 is not 3/5
        r"(?<![\w)-])[-.](?=[$€£¥]?\d)",  # -5 and .5 are not 5
        r"\bno(?: ?[,.;:!—]++| -(?= ))(?= ?\S)",  # "No, refunds are free" is not "No refunds are free"
        rf"[^\W\d_{UNSPACED}]++(?:'[^\W\d_]++)*+",
    )
)
_TOKEN = re.compile(rf"(?P<word>{_MEANINGFUL})|\S")
_SPOKEN_PUNCTUATION = "%‰&@#§"


def is_same_wording(old: str, new: str) -> bool:
    """Tell whether two replies have the same words, numbers and symbols, in the same order."""
    return old == new or _words(old) == _words(new)


def _words(reply: str) -> list[str]:
    """Return what is left of a reply without its Markdown, case, spacing and punctuation."""
    text = _LINE_MARK.sub("", _TAG.sub(" ", reply.replace("\r\n", "\n")))
    numbers = [int(number) for number in _ITEM_NUMBER.findall(text)]
    if len(numbers) > 1 and numbers == list(range(1, len(numbers) + 1)):
        text = _ITEM_NUMBER.sub("", text)
    text = normalise(re.sub(r"(?<!\d)\*\*|\*\*(?!\d)|`", "", text))
    if _CODE.search(text):  # in code, JSON and formulas, a bracket or a comma can change everything
        return re.findall(r"\w+|\S", text.rstrip("."))
    tokens = _TOKEN.finditer(_THOUSANDS.sub("", text))
    return [re.sub(r"\Ano\W+|(?<=\S) ", _spelling, token[0]) for token in tokens if token["word"] or _counts(token[0])]


def _spelling(found: re.Match[str]) -> str:
    """Return one spelling for a pause after "no", and none for a space."""
    return "no," if found[0].strip() else ""


def _counts(character: str) -> bool:
    """Tell whether a character that stands alone says something, as a currency or a tick does."""
    return character in _SPOKEN_PUNCTUATION or (character != "|" and unicodedata.category(character)[0] != "P")
