"""Text without the differences that a reader overlooks: Unicode form and case."""

from __future__ import annotations

from collections.abc import Callable

import regex

from ..core.text import in_unicode_form, normalise

Folding = Callable[[str], str]

_IGNORABLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\x00-\x08\x0e-\x1b\x7f]")
_GREEK_CAPITALS = regex.compile("[Α-Ω]{2}")
_NO_GREEK_ACCENTS = str.maketrans("άέήίόύώΐΰ", "αεηιουωϊϋ")


def composed(text: str) -> str:
    """In Unicode's composed form, in which `é` has one spelling."""
    return text if text.isascii() else in_unicode_form("NFC", text)


def visible(text: str) -> str:
    return _IGNORABLE.sub("", text)


def folded(text: str) -> str:
    """Unicode's default folding, but `İ` becomes a plain `i`."""
    if text.isascii():
        return normalise(text)
    # Folding can take a letter apart, so it is put together again.
    return composed(normalise(text).replace("i\u0307", "i"))


def foldings_for(phrase: str, reply: str) -> list[Folding]:
    """Each way in which the two could differ by case alone. They match if they do under any one."""
    foldings: list[Folding] = [folded]
    if "ı" in phrase or "ı" in reply:
        foldings.append(_folded_as_turkish)
    if not phrase.isascii() and (_GREEK_CAPITALS.search(phrase) or _GREEK_CAPITALS.search(reply)):
        foldings.append(_folded_as_greek)
    return foldings


def _folded_as_turkish(text: str) -> str:
    return folded(composed(text).replace("I", "ı"))


def _folded_as_greek(text: str) -> str:
    """Greek drops its accents in capitals."""
    return folded(text).translate(_NO_GREEK_ACCENTS)
