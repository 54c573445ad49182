"""Finding whole words and phrases, whatever their case, Unicode form and spacing."""

from __future__ import annotations

import functools
import re
import unicodedata
from collections.abc import Iterator

from ..core.text import UNSPACED, normalise

_EMPHASIS = re.compile(r"\*+|`|(?<!\w)_+|_+(?!\w)")


@functools.lru_cache(maxsize=64)
def readings(reply: str) -> tuple[str, ...]:
    """The reply normalised: without Markdown emphasis, so that `**30** days` holds "30 days", and with it."""
    text = normalise(reply)
    plain = normalise(_EMPHASIS.sub(lambda mark: _unless_arithmetic(mark, text), text))
    return (text,) if plain == text else (plain, text)


def _unless_arithmetic(mark: re.Match[str], text: str) -> str:
    between = text[mark.start() - 1 : mark.start()].isdigit() and text[mark.end() : mark.end() + 1].isdigit()
    return mark[0] if between else ""


class Phrase:
    """A word or phrase. A `*` at either end lets the word go on there."""

    def __init__(self, written: str, *, wildcards: bool = True) -> None:
        self.written = written
        text = normalise(written)
        core = text.strip("*").strip() if wildcards else text
        self.text = core or text
        self._open_start = wildcards and text.startswith("*")
        self._open_end = wildcards and text.endswith("*")

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Where it stands as whole words in normalised text."""
        start = text.find(self.text)
        while start >= 0 and self.text:
            end = start + len(self.text)
            if (self._open_start or not _joins(text, start)) and (self._open_end or not _joins(text, end)):
                yield start, end
            start = text.find(self.text, start + 1)

    def is_in(self, reply: str) -> bool:
        return any(any(self.spans(text)) for text in self.readings(reply))

    def readings(self, reply: str) -> tuple[str, ...]:
        """Marks count only for a phrase that has some, or `**un**safe` would hold "safe"."""
        return readings(reply) if _EMPHASIS.search(self.text) else readings(reply)[:1]

    def near_miss(self, reply: str) -> tuple[str, str] | None:
        """The longer word that holds it, and the spelling that would match there."""
        text = readings(reply)[0]
        if (found := text.find(self.text)) < 0:
            return None
        start, end = found, found + len(self.text)
        wildcard = "*" * _joins(text, start) + self.written.strip().strip("*") + "*" * _joins(text, end)
        while _joins(text, start):
            start -= 1
        while _joins(text, end):
            end += 1
        return text[start:end], wildcard


def _joins(text: str, at: int) -> bool:
    """Is the gap before `text[at]` inside a word or a number?"""
    if not 0 < at < len(text):
        return False
    if _is_letter(text[at - 1]) and _is_letter(text[at]):
        return True
    return any(_is_link(text, index) for index in (at - 1, at))


def _is_link(text: str, index: int) -> bool:
    """The dot in 5.5, the comma in 5,000, the underscore in no_refund, the apostrophe in can't."""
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
    if character.isascii():
        return character.isalnum()
    is_wordlike = character.isalnum() or unicodedata.category(character).startswith("M")
    return is_wordlike and not re.match(f"[{UNSPACED}]", character)
