"""Decides whether a reply gives a number as its result."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from fractions import Fraction

from ...core.text import shorten
from ..text.numerals import Numeral, numerals
from ..text.phrases import without_emphasis
from ..text.spellings import in_digits
from .doubts import doubt_about
from .final import final_answer
from .ruling import Ruling

_SCALE = r"(?i)\s*(?:dozen|hundred|thousand|million|billion)s?\Z"


def rule_on_number(reply: str, is_expected: Callable[[Fraction], bool], expected: str, prompt: str = "") -> Ruling:
    """Compare the reply's final answer, or else its last number, with the expected number.

    A reply that has the expected number and goes on to another one needs review.
    """
    final = final_answer(reply, ("result",))
    if final and (found := _numbers_in(text := _prepared(final.text).rpartition("=")[2])):
        if _matches(found[0], is_expected):
            doubt = "a hedge" if final.is_withdrawn else _doubt(text, found[0])
            return Ruling.on_mention(f"the final answer is {shorten(found[0].written)}", doubt, is_final=True)
        if not any(_matches(number, is_expected) or _is_scaled(number, is_expected) for number in found):
            return Ruling(False, f"the final answer is {shorten(found[0].written)}; expected {expected}", is_final=True)
    found = _numbers_in(text := _prepared(reply))
    mentions = [index for index, number in enumerate(found) if _matches(number, is_expected)]
    if not mentions:
        if scaled := [number for number in found if _is_scaled(number, is_expected)]:
            return Ruling(None, f"says {shorten(scaled[-1].written)}; expected {expected}, which may be in that unit")
        said = f"the final number is {shorten(found[-1].written)}" if found else "the reply has no number"
        return Ruling(False, f"{said}; expected {expected}")
    number, later = found[mentions[-1]], found[mentions[-1] + 1 :]
    if final and (final.is_explicit or _numbers_in(_prepared(final.text))):
        return Ruling.on_mention(f"has {shorten(number.written)}", "another final answer")
    stated = {each.value for each in _numbers_in(_prepared(prompt))} if later else set()
    if number.value not in stated:  # then the question's own numbers are only repeated
        later = [each for each in later if each.value not in stated]
    return Ruling.on_mention(f"has {shorten(number.written)}", _doubt(text, number, later))


def _prepared(text: str) -> str:
    """Return the text without Markdown, and with its number words in digits."""
    return in_digits(without_emphasis(text))


def _numbers_in(text: str) -> list[Numeral]:
    """Return the numbers of a text, without citation marks and the numbers of list items."""
    return [number for number in numerals(text) if not number.is_mark]


def _matches(number: Numeral, is_expected: Callable[[Fraction], bool]) -> bool:
    """Tell whether a number has the expected value."""
    return number.value is not None and is_expected(number.value)


def _is_scaled(number: Numeral, is_expected: Callable[[Fraction], bool]) -> bool:
    """Tell whether a number would match without its scale word, as "5 dozen" does if the question asks for dozens."""
    bare, count = re.subn(_SCALE, "", number.written)
    return bool(count) and any(_matches(each, is_expected) for each in numerals(bare))


def _is_year(number: Numeral) -> bool:
    """Tell whether a number looks like a year."""
    return bool(re.fullmatch(r"1\d{3}|20\d\d", number.written))


def _doubt(text: str, number: Numeral, later: Sequence[Numeral] = ()) -> str | None:
    """Return what keeps a number from being the plain result, such as a later number of its kind."""
    if rivals := [each for each in later if _is_year(each) == _is_year(number)]:
        return f"another number, {shorten(rivals[-1].written)}"
    return doubt_about(text, [(number.start, number.end)])
