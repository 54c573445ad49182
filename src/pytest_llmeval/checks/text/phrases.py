"""Finds a word or phrase in a reply, as a tester means it."""

from __future__ import annotations

import functools
import html
import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...core.text import UNSPACED
from . import spellings
from .folding import Folding, folded, foldings_for, visible, without_emphasis
from .numerals import JOINER, NEGATIVE
from .spellings import Step

Span = tuple[int, int]

_HAS_NUMBER = re.compile(r"[\d¼-¾⅐-⅞]")
# Digits that are no amount: a citation mark, the number of a list item, a version such as "Python 3.10".
_NO_AMOUNT = re.compile(r"\[\D{0,8}\d|【\d|[^\W\d]\^\d|^\d+[.)](?:\s|$)|[A-Z](?:[a-z]+|OS) ?\d+\.\d")
_PIECE = re.compile(r"[^\W\d_][^\W_]*+(?:-\d++)?|\d++|, |.")
# These end in s, and are not the plural of the word without it.
_NO_PLURAL = re.compile(
    r".*ss|.s|[^aeiouy\d]{2}s|https|has|was|his|its|yes|this|thus|does|hers|ours|yours|ios|news|goods|means|customs"
    r"|odds|politics|economics|ethics|physics|besides|sometimes"
)
# Two characters that continue one number: 十三 does not contain 三.
_IN_A_HAN_NUMBER = re.compile("[一二两兩三四五六七八九十][十百千万萬亿億]|[十百千万萬亿億零][零一二两兩三四五六七八九]")
_JSON_ESCAPES = re.compile(r"(?:\\(?:u[0-9a-fA-F]{4}|[nrt]))+")
# An HTML tag, a link's brackets and address, and the mark of a quoted line.
_MARKUP = re.compile(r"</?[A-Za-z][^<>]*+>|\[|\](?:\([^()\s]*+\))?|\n>")
_BACKSLASH = re.compile(r"\\(?=[\W_])")
_MAY_BE_MARKED_UP = re.compile(r"[\\&>\]]")


class Found(NamedTuple):
    """Where a phrase stands in a reply. `text` is the reply as it was normalised."""

    text: str
    spans: Sequence[Span]


@functools.lru_cache(maxsize=64)
def normalised(text: str, steps: Sequence[Step] = (), folding: Folding = folded, *, lines: bool = False) -> str:
    """Return the text in the form in which it is compared. `lines` keeps its line breaks."""
    for step in steps:
        text = step(text)
    return spellings.uncontracted("\n".join(filter(None, map(folding, text.splitlines()))) if lines else folding(text))


class Phrase:
    """A word or phrase. A `*` at either end lets the word go on there.

    A `name` has no singular or plural, since Adams is not Adam, and its commas do not count.
    """

    def __init__(self, written: str, *, wildcards: bool = True, name: bool = False) -> None:
        self.written = written
        bare = visible(written).strip()
        self._open_start = wildcards and bare.startswith(("*", "＊"))
        self._open_end = wildcards and bare.endswith(("*", "＊"))
        self._core = (bare.strip("*＊").strip() or bare) if wildcards else bare
        self._is_name = name
        self.text = folded(self._core)

    def is_in(self, reply: str) -> bool:
        """Tell whether the reply contains the phrase."""
        if not self.has_amount:  # most keywords stand there as they are written, which is quick to see
            text = normalised(reply, (without_emphasis,), folded, lines=False)
            start = text.find(self.text)
            if start >= 0 and not _joins(text, start) and not _joins(text, start + len(self.text)):
                return True
        return self.find(reply) is not None

    def find(self, reply: str, *, lines: bool = False) -> Found | None:
        """Return the phrase's places in the reply, or None. `lines` keeps the reply's line breaks."""
        for phone in self._phones:
            reply = spellings.with_phone_as(phone, reply)
        for steps in self._readings():
            for folding in foldings_for(self._core, reply):
                text = normalised(reply, steps, folding, lines=lines)
                if spans := self.spans_in(text, steps, folding):
                    return Found(text, spans)
        return None

    def spans_in(self, text: str, steps: Sequence[Step], folding: Folding = folded) -> list[Span]:
        """Return the phrase's places in a text that was normalised with these steps."""
        pieces = _pieces(self._core, steps, folding, is_name=self._is_name)
        return [
            (start, end)
            for start, end in _occurrences(pieces, text)
            if (self._open_start or not _joins(text, start)) and (self._open_end or not _joins(text, end))
        ]

    def near_miss(self, reply: str) -> tuple[str, str] | None:
        """Return the longer word that contains the phrase, and the wildcard that would match it.

        A longer number gets no such advice, since it is another number.
        """
        text = folded(without_emphasis(reply))
        if (found := text.find(self.text)) < 0:
            return None
        start, end = found, found + len(self.text)
        before, after = _joins(text, start), _joins(text, end)
        if (before and self.text[0].isdigit()) or (after and self.text[-1].isdigit()) or not (before or after):
            return None
        while _joins(text, start):
            start -= 1
        while _joins(text, end):
            end += 1
        if text[start:end].endswith("n't"):  # the opposite of the keyword
            return None
        return text[start:end], "*" * before + self.written.strip().strip("*") + "*" * after

    @functools.cached_property
    def has_amount(self) -> bool:
        """Tell whether a number in it stands for its value."""
        is_open = self._open_start or self._open_end
        return not is_open and bool(_HAS_NUMBER.search(self._in_digits)) and not _NO_AMOUNT.search(self._core)

    @functools.cached_property
    def _in_digits(self) -> str:
        """Return the phrase with its number words in digits."""
        return spellings.in_digits(self._core)

    @functools.cached_property
    def _phones(self) -> list[str]:
        """Return the phone numbers in the phrase."""
        return spellings.phones_in(self._core) if self.has_amount else []

    def _readings(self) -> Iterator[tuple[Step, ...]]:
        """Yield each list of steps under which the phrase is looked for, the cheapest first.

        A step runs only for a phrase that needs it. Otherwise `March` would be lost in a rewritten date.
        """
        # Markdown's marks count only for a phrase that has some, or `**un**safe` would contain "safe".
        for start in (without_emphasis, visible) if without_emphasis(self._core) != self._core else (without_emphasis,):
            yield (start, *self._amount_steps)
            if self.has_amount and not self._in_digits.isdigit():
                digits = self._in_digits
                clocks = [step for step in (spellings.times, spellings.dates) if step(digits) != digits]
                yield (start, spellings.in_digits, *clocks, spellings.measures, *self._amount_steps)

    @functools.cached_property
    def _amount_steps(self) -> tuple[Step, ...]:
        """Return the steps that compare the phrase's numbers by value, and by currency if it names one."""
        if not self.has_amount:
            return ()
        return (spellings.numbers, spellings.money) if spellings.names_a_currency(self._core) else (spellings.numbers,)


class ForbiddenPhrase(Phrase):
    """A phrase that must not occur. It errs towards finding: `DB_PASSWORD` contains "password", and `-5` contains 5."""

    def is_in(self, reply: str) -> bool:
        """Tell whether the reply contains the phrase, as it is written or as a program would show it."""
        return any(self._is_written_in(text) for text in {reply, _as_shown(reply)})

    def _is_written_in(self, reply: str) -> bool:
        """Look for the phrase as a keyword, by its digits, and among the parts of joined words."""
        if super().is_in(reply):
            return True
        if self.has_amount and self.spans_in(normalised(reply, (without_emphasis,)), ()):
            return True
        spaced = _spaced(reply)
        return spaced != reply and self._spaced.is_in(spaced)

    @functools.cached_property
    def _spaced(self) -> Phrase:
        """Return the phrase with its joined words taken apart."""
        return Phrase(_spaced(self.written))


@functools.lru_cache(maxsize=4096)
def _pieces(phrase: str, steps: Sequence[Step], folding: Folding, *, is_name: bool) -> list[Sequence[str]]:
    """Split a phrase into words and marks, and return the forms that each may take in a reply, longest first."""
    # The first step removes Markdown from the reply. The phrase keeps its own marks.
    text = normalised.__wrapped__(phrase, steps[1:], folding).replace(f"{JOINER} not", " not")
    words = _PIECE.findall(text)
    pieces: list[Sequence[str]] = []
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        forms = {word} if is_name else set(_inflections(word))
        if word == " " and after == "not":
            forms.add(f"{JOINER} ")
        if word == "1" and re.search(r"(?i)\bone\b", phrase):
            forms.add("one")  # where the reply's "one" was taken for a pronoun
        if word in (" ", "-") and before.isalnum() and after.isalpha():
            forms |= {" ", "-"}
        if is_name and word in (" ", ", "):
            forms |= {" ", ", "}
        pieces.append(sorted(forms, key=len, reverse=True))
    return pieces


@functools.lru_cache(maxsize=4096)
def _inflections(word: str) -> frozenset[str]:
    """Return an English word's singular and plural."""
    if not word[0].isalpha() or not word.isascii() or len(word) <= 1 + word.endswith("s"):
        return frozenset({word})
    if not word.isalpha():  # as in W-2s
        return frozenset({word, word.removesuffix("s"), f"{word}s"})
    import inflection

    def plurals(singular: str) -> set[str]:
        regular = singular + ("es" if singular.endswith(("s", "x", "z", "ch", "sh")) else "s")
        return {plural for plural in (regular, inflection.pluralize(singular)) if not _NO_PLURAL.fullmatch(plural)}

    singulars = {singular for singular in (word[:-1], inflection.singularize(word)) if word in plurals(singular)}
    return frozenset({word, *singulars, *plurals(word)})


def _occurrences(pieces: Sequence[Sequence[str]], text: str) -> Iterator[Span]:
    """Yield each stretch of the text that the pieces spell. A word with no accents also matches with them."""
    line = text.replace("\n", " ")
    bare = line if line.isascii() else line.translate(_without_accents())
    starts = set()
    for spelt in {line, bare}:
        for form in pieces[0] if pieces else ():
            start = spelt.find(form)
            while start >= 0:
                starts.add(start)
                start = spelt.find(form, start + 1)
    for start in sorted(starts):
        end = start
        for forms in pieces:
            fitting = next((form for form in forms if line.startswith(form, end) or bare.startswith(form, end)), None)
            if fitting is None:
                break
            end += len(fitting)
        else:
            yield start, end


@functools.cache
def _without_accents() -> dict[int, str]:
    """Return a table that takes the accents off Latin and Greek letters. Elsewhere a mark makes another letter."""
    letters = (*range(0xC0, 0x250), *range(0x386, 0x3CF), *range(0x1E00, 0x1F00))
    strokes = {ord("ø"): "o", ord("ł"): "l", ord("đ"): "d"}
    return {letter: unicodedata.normalize("NFD", chr(letter))[0] for letter in letters} | strokes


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
    if (_is_letter(text[at - 1]) and _is_letter(text[at])) or _IN_A_HAN_NUMBER.match(text, at - 1):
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
