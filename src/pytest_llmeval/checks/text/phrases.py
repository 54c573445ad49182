"""Finding whole words, phrases and numbers, whatever their case, Unicode form and spacing."""

from __future__ import annotations

import functools
import html
import json
import re
import unicodedata
from collections.abc import Callable, Iterator

import regex

from ...core.text import UNSPACED, in_unicode_form, normalise
from .numerals import JOINER, NEGATIVE, by_value

Folding = Callable[[str], str]

_IGNORABLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\x00-\x08\x0e-\x1b\x7f]")
_GREEK_CAPITALS = regex.compile("[Α-Ω]{2}")
_NO_GREEK_ACCENTS = str.maketrans("άέήίόύώΐΰ", "αεηιουωϊϋ")


def composed(text: str) -> str:
    """Return the text in Unicode's composed form, in which `é` has one spelling."""
    return text if text.isascii() else in_unicode_form("NFC", text)


def visible(text: str) -> str:
    """Remove the characters that a reader cannot see."""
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


Span = tuple[int, int]

_MARKS = re.compile(r"\*+|`|_+|[™℠]|(?<=[A-Za-z]{3})[⁰¹²³⁴-⁹]+")
_HAS_NUMBER = re.compile(r"[\d¼-¾⅐-⅞]")
# Digits that are no amount: a citation mark, the number of a list item, a version such as "Python 3.10".
_NO_AMOUNT = re.compile(r"\[\D{0,8}\d|【\d|[^\W\d]\^\d|^\d+[.)](?:\s|$)|[^\W\d] ?\d+\.\d")
_JSON_ESCAPES = re.compile(r"(?:\\(?:u[0-9a-fA-F]{4}|[nrt]))+")
# An HTML tag, a link's brackets and address, and the mark of a quoted line.
_MARKUP = re.compile(r"</?[A-Za-z][^<>]*+>|\[|\](?:\([^()\s]*+\))?|\n>")
_BACKSLASH = re.compile(r"\\(?=[\W_])")
_MAY_BE_MARKED_UP = re.compile(r"[\\&>\]]")


def without_emphasis(text: str) -> str:
    """Remove Markdown's marks, ™ and a word's footnote mark, so that `**30** days` contains "30 days"."""
    return _MARKS.sub(_unless_meant, visible(text))


def _unless_meant(mark: re.Match[str]) -> str:
    """Keep a mark that is no emphasis, such as the star in 2*3 and the underscore in no_refund."""
    before, after = mark.string[mark.start() - 1 : mark.start()], mark.string[mark.end() : mark.end() + 1]
    is_inside = str.isalnum if mark[0].startswith("_") else str.isdigit
    return mark[0] if is_inside(before) and is_inside(after) else ""


@functools.lru_cache(maxsize=64)
def reading(reply: str, folding: Folding = folded, *, values: bool = False, marks: bool = False) -> str:
    """The reply as a phrase is looked for in it: with or without numbers' `values` and Markdown's `marks`."""
    text = visible(reply) if marks else without_emphasis(reply)
    return folding(by_value(text) if values else text)


class Phrase:
    """A word or phrase. A `*` at either end lets the word go on there. A number in it stands for its value."""

    def __init__(self, written: str, *, wildcards: bool = True) -> None:
        self.written = written
        bare = visible(written).strip()
        self._open_start = wildcards and bare.startswith(("*", "＊"))
        self._open_end = wildcards and bare.endswith(("*", "＊"))
        self._core = (bare.strip("*＊").strip() or bare) if wildcards else bare
        self.text = folded(self._core)
        is_open = self._open_start or self._open_end
        self.has_amount = bool(_HAS_NUMBER.search(bare)) and not is_open and not _NO_AMOUNT.search(bare)
        # Marks count only for a phrase that has some, or `**un**safe` would hold "safe".
        self.has_marks = without_emphasis(self._core) != self._core

    def is_in(self, reply: str) -> bool:
        return self._is_in(reply, values=self.has_amount)

    def spans(self, text: str, folding: Folding = folded, *, values: bool = False) -> Iterator[Span]:
        """Where it stands as whole words in a text that was read in the same way."""
        wanted = folding(by_value(self._core) if values else self._core)
        start = text.find(wanted)
        while start >= 0 and wanted:
            end = start + len(wanted)
            if (self._open_start or not _joins(text, start)) and (self._open_end or not _joins(text, end)):
                yield start, end
            start = text.find(wanted, start + 1)

    def near_miss(self, reply: str) -> tuple[str, str] | None:
        """The longer word that holds it, and the spelling that would match there."""
        text = reading(reply)
        if (found := text.find(self.text)) < 0:
            return None
        start, end = found, found + len(self.text)
        wildcard = "*" * _joins(text, start) + self.written.strip().strip("*") + "*" * _joins(text, end)
        while _joins(text, start):
            start -= 1
        while _joins(text, end):
            end += 1
        if text[start:end] == self.text:  # it is part of another amount, as 5 is of -5
            return None
        return text[start:end], wildcard

    def _is_in(self, reply: str, *, values: bool) -> bool:
        for folding in foldings_for(self._core, reply):
            for marks in {False, self.has_marks}:
                if any(self.spans(reading(reply, folding, values=values, marks=marks), folding, values=values)):
                    return True
        return False


class ForbiddenPhrase(Phrase):
    """A phrase that must not occur, so doubt counts as finding it: `DB_PASSWORD` holds "password", and `-5` holds 5."""

    def is_in(self, reply: str) -> bool:
        shown = _as_shown(reply)
        return self._is_written_in(reply) or (shown != reply and self._is_written_in(shown))

    def _is_written_in(self, reply: str) -> bool:
        if super().is_in(reply) or (self.has_amount and self._is_in(reply, values=False)):
            return True
        spaced = _spaced(reply)
        return spaced != reply and Phrase(_spaced(self.written)).is_in(spaced)


@functools.lru_cache(maxsize=16)
def _as_shown(reply: str) -> str:
    """Return what a reader sees once a program has unpacked the reply as JSON, HTML or Markdown."""
    if not _MAY_BE_MARKED_UP.search(reply):
        return reply
    text = _JSON_ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), reply)
    return html.unescape(_MARKUP.sub(" ", _BACKSLASH.sub("", text)))


def _spaced(text: str) -> str:
    """Put a space for the underscores or Markdown marks inside a word, and for a hyphen between letters."""
    return re.sub(r"(?<=[^\W_])[_*`]++(?=[^\W_])|(?<=[^\W\d])-(?=[^\W\d])", " ", text)


def _joins(text: str, at: int) -> bool:
    """Tell whether the gap before `text[at]` is inside a word or a number."""
    if not 0 < at < len(text):
        return False
    if _is_letter(text[at - 1]) and _is_letter(text[at]):
        return True
    return any(_is_link(text, index) for index in (at - 1, at))


def _is_link(text: str, index: int) -> bool:
    """Tell whether a mark joins its neighbours, as in 5.5, 5,000, no_refund and can't."""
    before, mark, after = text[index - 1 : index], text[index], text[index + 1 : index + 2]
    if not before or not after:
        return False
    if mark == ".":
        return before.isdigit() and after.isdigit()
    if mark == ",":
        return before.isdigit() and bool(re.match(r"\d{3}(?!\d)", text[index + 1 : index + 5]))
    if mark == "'":
        return text[index - 1 : index + 2] == "n't"
    return mark == "_" and _is_letter(before) and _is_letter(after)


@functools.lru_cache(maxsize=4096)
def _is_letter(character: str) -> bool:
    """Tell whether a character is part of a word in a script that puts spaces between words."""
    if character.isascii():
        return character.isalnum()
    is_wordlike = character.isalnum() or unicodedata.category(character).startswith("M")
    return character in (NEGATIVE, JOINER) or (is_wordlike and not re.match(f"[{UNSPACED}]", character))
