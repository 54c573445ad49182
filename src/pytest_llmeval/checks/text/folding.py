"""Removes the differences that a reader ignores: case, Unicode form, spacing and Markdown emphasis."""

from __future__ import annotations

import re
from collections.abc import Callable

import regex

from ...core.text import in_unicode_form, normalise

Folding = Callable[[str], str]

_IGNORABLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\x00-\x08\x0e-\x1b\x7f]")
_MARKS = re.compile(r"\*+|`|_+|[™℠]|(?<=[A-Za-z]{3})[⁰¹²³⁴-⁹]+")
_GREEK_CAPITALS = regex.compile("[Α-Ω]{2}")
_NO_GREEK_ACCENTS = str.maketrans("άέήίόύώΐΰ", "αεηιουωϊϋ")


def composed(text: str) -> str:
    """Return the text in Unicode's composed form, in which `é` has one spelling."""
    return text if text.isascii() else in_unicode_form("NFC", text)


def visible(text: str) -> str:
    """Remove the characters that a reader cannot see."""
    return _IGNORABLE.sub("", text)


def folded(text: str) -> str:
    """Return the text without case, in one Unicode form and with single spaces. `İ` becomes a plain `i`."""
    if text.isascii():
        return normalise(text)
    # Folding can take a letter apart, so it is put together again.
    return composed(normalise(text).replace("i\u0307", "i"))


def foldings_for(phrase: str, reply: str) -> list[Folding]:
    """Return each way in which the two could differ by case alone. They match if they do under any one."""
    foldings: list[Folding] = [folded]
    if "ı" in phrase or "ı" in reply:
        foldings.append(_folded_as_turkish)
    if not phrase.isascii() and (_GREEK_CAPITALS.search(phrase) or _GREEK_CAPITALS.search(reply)):
        foldings.append(_folded_as_greek)
    return foldings


def _folded_as_turkish(text: str) -> str:
    """Fold case as Turkish does, where `I` is the capital of `ı`."""
    return folded(composed(text).replace("I", "ı"))


def _folded_as_greek(text: str) -> str:
    """Fold case and drop the accents, which Greek leaves out in capitals."""
    return folded(text).translate(_NO_GREEK_ACCENTS)


def without_emphasis(text: str) -> str:
    """Remove Markdown's marks, ™ and a word's footnote mark, so that `**30** days` contains "30 days"."""
    return _MARKS.sub(_unless_meant, visible(text))


def _unless_meant(mark: re.Match[str]) -> str:
    """Keep a mark that is no emphasis, such as the star in 2*3 and the underscore in no_refund."""
    before, after = mark.string[mark.start() - 1 : mark.start()], mark.string[mark.end() : mark.end() + 1]
    is_inside = str.isalnum if mark[0].startswith("_") else str.isdigit
    return mark[0] if is_inside(before) and is_inside(after) else ""
