"""Provide small text helpers that several packages need."""

from __future__ import annotations

import difflib
import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Literal

# Controls other than tab and newline, lone surrogates, non-characters, and overrides of text direction.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u202d\u202e]")
_INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufe0f\ufeff"
_BLANK_LETTERS = "\u115f\u1160\u2800\u3164\uffa0\ufffd"
_PILE_OF_MARKS = re.compile(r"((?:[^\w\x00-\x7f]|[\uff9e\uff9f]){30})")
_PLAIN = str.maketrans("‘’“”‐‑‒–−", "''\"\"-----", _INVISIBLE)
_AS_JSON = json.JSONEncoder(sort_keys=True, default=str)
# Scripts in which no space marks a word's end: Thai, Lao, Myanmar, Khmer, kana, Han and Hangul.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"


def printable(text: str) -> str:
    """Escape the characters that a terminal, an XML file or a sheet would act on or refuse."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def shorten(text: str, limit: int = 80) -> str:
    """Return the text as one line of at most `limit` characters.

    It is cut at a space if possible, so that no secret is cut in two.
    """
    line = " ".join(text.split())
    if len(line) <= limit:
        return line
    return re.sub(r"[!-~]{8,}$", "", line[: limit - 1]).rstrip() + "…"


def quoted(texts: Iterable[object]) -> str:
    """Return the texts shortened, in double quotes, and joined by commas."""
    return ", ".join(f'"{shorten(str(text))}"' for text in texts)


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    """Return a count with its noun, as in "1 case" or "1,200 cases"."""
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def listed(title: str, entries: Sequence[str], most: int = 20) -> list[str]:
    """Return the lines of a titled list, which shows at most `most` entries."""
    if not entries:
        return []
    rest = [f"  and {len(entries) - most:,} more"] if len(entries) > most else []
    return [f"{title} ({len(entries):,}):", *(f"  {entry}" for entry in entries[:most]), *rest]


def in_unicode_form(form: Literal["NFC", "NFD", "NFKC"], text: str) -> str:
    """Convert text to a Unicode normal form, in linear time.

    Sorting a long run of accents takes quadratic time, so they are converted thirty at a time.
    """
    return "".join(unicodedata.normalize(form, piece) for piece in _PILE_OF_MARKS.split(text))


def normalise(text: str) -> str:
    """Remove differences of case, Unicode form and spacing."""
    if not text.isascii():
        text = in_unicode_form("NFKC", text).translate(_PLAIN)
        text = re.sub(rf"(?<=[{UNSPACED}])\s+|(?<!\s)\s+(?=[{UNSPACED}])", "", text)
    return " ".join(text.casefold().split())


def matching_label(wanted: str, labels: Sequence[str]) -> str | None:
    """Return the first button label that reads as `wanted`, ignoring case. Its emoji need not be written."""
    plain = [(normalise(label), label) for label in labels]
    bare = [
        (normalise("".join(c for c in text if unicodedata.category(c) not in ("So", "Sk"))), label)
        for text, label in plain
    ]
    return next((label for text, label in (*plain, *bare) if text == normalise(wanted)), None)


def is_blank(text: str) -> bool:
    """Return whether the text has nothing to see: only spaces, controls, format characters and lone accents."""
    unseen = ("Zs", "Zl", "Zp", "Cc", "Cf", "Cs", "Mn")
    return all(unicodedata.category(character) in unseen or character in _BLANK_LETTERS for character in text)


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Return the choice that is spelled most like the word, or None if none is close."""
    folded = {choice.casefold(): choice for choice in choices}
    matches = difflib.get_close_matches(word.casefold(), folded, n=1, cutoff=cutoff)
    return folded[matches[0]] if matches else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return the sentence that follows "unknown name": the nearest choice, or all of them."""
    names = list(choices)
    if match := nearest(word, names):
        return f"Did you mean `{match}`?"
    return f"Choose from: {', '.join(names)}." if names else "There are none to choose from."


def digest(value: object, length: int = 64) -> str:
    """Return the SHA-256 of the value's JSON form, as `length` hex digits."""
    return hashlib.sha256(_AS_JSON.encode(value).encode()).hexdigest()[:length]


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Lay out rows as plain-text columns: the first aligned left, the others right."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def padded(index: int, cell: str) -> str:
        gap = " " * (widths[index] - _width(cell))
        return gap + cell if index else cell + gap

    return ["  ".join(padded(index, cell) for index, cell in enumerate(row)).rstrip() for row in rows]


def _width(text: str) -> int:
    """Return how many columns the text takes in a terminal."""
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
