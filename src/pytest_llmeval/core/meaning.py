"""Estimate, without a model, how likely two replies are to differ in meaning.

It only ranks changes for a person to read, and never decides a verdict.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from .text import normalise, quoted

_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
# `one` is too often a pronoun, and `zero` a name.
_SPELT = {word: str(value) for value, word in enumerate(_NUMBER_WORDS) if value > 1}
_LIST_MARKER = re.compile(r"(?m)^[ \t]*+\d{1,2}[.)][ \t]")
_NUMBER = re.compile(r"\d++(?:[.,:]\d++)*+")
# A capitalised word that follows a word or a comma on its line. The first word of a sentence is always capitalised.
_NAME = re.compile(r"(?<=[\w,] )[A-Z][^\W\d_]++")
_NEGATION = re.compile(
    r"\b(?:not|no|never|cannot|none|neither|without|nicht|keine?n?|pas|não|nunca)\b|n['’]t\b|[不没沒无無❌✗]"
)
_WORD = re.compile(r"[^\W_]++")
_MOST_SHOWN = 5


class Change(NamedTuple):
    """The chance, from 0 to 1, that a reply's meaning changed, and a description of the evidence."""

    score: float
    signs: list[str]


def estimate_change(old: str, new: str) -> Change:
    """Compare the numbers, negations and names of two replies. Equal replies score 0."""
    old, new = (re.sub(r"[*_`]", "", _LIST_MARKER.sub("", text)) for text in (old, new))
    plain_old, plain_new = normalise(old), normalise(new)
    words_old, words_new = set(_WORD.findall(plain_old)), set(_WORD.findall(plain_new))
    numbers_old, numbers_new = _numbers(plain_old), _numbers(plain_new)
    negations = len(_NEGATION.findall(plain_old)), len(_NEGATION.findall(plain_new))
    found = [
        _difference("numbers", numbers_old - numbers_new, numbers_new - numbers_old, 0.8),
        _difference("names", _names_not_in(old, words_new), _names_not_in(new, words_old), 0.5),
    ]
    if negations[0] != negations[1]:
        found.append(Change(0.5, [f"a negation was {'added' if negations[1] > negations[0] else 'dropped'}"]))
    # Among replies with the same signs, those that share fewer words come first.
    unchanged = 1 - 0.1 * len(words_old ^ words_new) / max(len(words_old | words_new), 1)
    for change in found:
        unchanged *= 1 - change.score
    return Change(round(1 - unchanged, 4), [sign for change in found for sign in change.signs])


def _numbers(text: str) -> set[str]:
    """Return the text's numbers, without thousands separators and trailing zeros."""
    written = (re.sub(r",(?=\d{3}(?!\d))", "", number) for number in _NUMBER.findall(text))
    numbers = {re.sub(r"(?:[.:]00?|(?<=\.\d)0)\Z", "", number) for number in written}
    return numbers | {_SPELT[word] for word in _WORD.findall(text) if word in _SPELT}


def _names_not_in(text: str, words: set[str]) -> set[str]:
    """Return the text's names that are not among the other text's words."""
    return {name for name in _NAME.findall(text) if normalise(name) not in words}


def _difference(kind: str, dropped: set[str], added: set[str], weight: float) -> Change:
    """Describe what was dropped and added. A replacement counts twice as much as a removal or an addition."""
    before, after = (quoted(sorted(side)[:_MOST_SHOWN]) for side in (dropped, added))
    if dropped and added:
        return Change(weight, [f"{kind} changed from {before} to {after}"])
    if dropped or added:
        return Change(weight / 2, [f"{kind} dropped: {before}" if dropped else f"{kind} added: {after}"])
    return Change(0, [])
