"""Decides whether a reply gives a number as its result."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from fractions import Fraction

from ...core.text import shorten
from ..text.folding import without_emphasis
from ..text.numerals import Numeral, numerals
from ..text.spellings import in_digits
from .doubts import doubt_about
from .final import final_answer
from .ruling import Ruling

_SCALE = r"(?i)\s*(dozen|hundred|thousand|million|billion)s?\Z"


def rule_on_number(reply: str, is_expected: Callable[[Fraction], bool], expected: str, prompt: str = "") -> Ruling:
    """Compare the reply's final answer, or else its last number, with the expected number.

    A reply that has the expected number and goes on to another one needs review.
    """

    def matches(number: Numeral) -> bool:
        return any(value is not None and is_expected(value) for value in _values(number, prompt))

    final = final_answer(reply, ("result",))
    stated = _numbers_in(text := _prepared(final.text).rpartition("=")[2]) if final else []
    if final and stated:
        said = f"the final answer is {shorten(stated[0].written)}"
        if matches(stated[0]):
            return Ruling.on_mention(said, _doubt(text, stated[0], prompt), is_final=True)
        if not any(map(matches, stated)):
            return Ruling(False, f"{said}; expected {expected}", is_final=True)
    found = _numbers_in(text := _prepared(reply))
    last = next((index for index in reversed(range(len(found))) if matches(found[index])), None)
    if last is None:
        said = f"the final number is {shorten(found[-1].written)}" if found else "the reply has no number"
        return Ruling(False, f"{said}; expected {expected}")
    number, later = found[last], found[last + 1 :]
    if final:
        return Ruling.on_mention(f"has {shorten(number.written)}", "another final answer")
    asked = {each.value for each in _numbers_in(_prepared(prompt))} if later else set()
    if number.value not in asked:  # then the question's own numbers are only repeated
        later = [each for each in later if each.value not in asked]
    return Ruling.on_mention(f"has {shorten(number.written)}", _doubt(text, number, prompt, later))


def _prepared(text: str) -> str:
    """Return the text without Markdown, and with its number words in digits."""
    return in_digits(without_emphasis(text))


def _numbers_in(text: str) -> list[Numeral]:
    """Return the numbers of a text, without citation marks and the numbers of list items."""
    return [number for number in numerals(text) if not number.is_mark]


def _values(number: Numeral, prompt: str) -> list[Fraction | None]:
    """Return what a number can stand for. "5 dozen" is also 5, if the question speaks of dozens."""
    scale = re.search(_SCALE, number.written)
    in_units = numerals(number.written[: scale.start()]) if scale and scale[1].lower() in prompt.lower() else ()
    return [number.value, *(each.value for each in in_units)]


def _is_year(number: Numeral) -> bool:
    """Tell whether a number looks like a year."""
    return bool(re.fullmatch(r"1\d{3}|20\d\d", number.written))


def _doubt(text: str, number: Numeral, prompt: str, later: Sequence[Numeral] = ()) -> str | None:
    """Return what keeps a number from being the plain result, such as a later number of its kind."""
    if rivals := [each for each in later if _is_year(each) == _is_year(number)]:
        return f"another number, {shorten(rivals[-1].written)}"
    return doubt_about(text, [(number.start, number.end)], prompt)
