"""Split a cell into keywords."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...tables.grid import trimmed

SEPARATORS = ",;\n，；、"
QUOTED = '"((?:[^"]|"")*)"|“([^”]*)”|「([^」]*)」|‘([^’]*)’|\'([^\']*)\''
_GROUPED = r"(?<!\d)(?<!\d,)[1-9]\d{0,2}(?:,\d\d(?=,))*(?:,\d{3})+(?:\.\d+)?(?!\d)"  # 1,800 and India's 1,00,000
_EURO_CENTS = r"(?<!\d)(?<!\d,)\d[\d.]*+,\d\d(?= ?€)|€ ?\d[\d.]*+,\d\d(?! ?\w)"
_CURRENCY = r"[$£€¥￥₹₩₱฿元円원蚊]|\b(?:[A-Z]{2}D|EUR|GBP|JPY|CNY|RMB|INR|CHF|Rs|(?i:dollars|pounds|euros|yen|yuan))\b"
_TERM = re.compile(
    rf"[^\S\n]*+(?:(?:{QUOTED})[^\S\n]*?|(?P<bare>(?>{_GROUPED}|{_EURO_CENTS}|[^{SEPARATORS}])*?))"
    rf"(?:(?P<or>\sOR\s+(?=[^\s{SEPARATORS}]))|[{SEPARATORS}]|\Z)"
)
_FALSE_SEPARATOR = re.compile(r" ?\| ?| / |／| or |(?<=[\u3400-\u9fff])(?:[ \u3000/]|或者?)(?=[\u3400-\u9fff])")

_OF_A_SENTENCE = re.compile(r"^(?:and|or)(?= )|(?:\.\.\.|[。…]|(?<=\w{3})\.)$")


class CellWarning(NamedTuple):
    """A warning that a cell may not be read as its writer meant. A column gets one warning of each kind."""

    kind: str
    message: str


class _Term(NamedTuple):
    """The text between two separators."""

    text: str
    is_quoted: bool
    has_alternative: bool  # `OR` follows it

    @property
    def is_number_or_list(self) -> bool:
        """Return whether the term may be either one number or a list, as `100,200` may."""
        return not self.is_quoted and "," in self.text and not re.search(_CURRENCY, self.text)

    @property
    def is_split(self) -> bool:
        """Return whether the term is read as a list of numbers."""
        return self.is_number_or_list and bool(re.fullmatch(r"[\d,]+", self.text))


def required_keywords(cell: str) -> list[str | list[str]]:
    """Return the keywords that must all occur. An inner list holds alternatives."""
    entries: list[str | list[str]] = []
    alternatives: list[str] = []
    for term in _terms(cell):
        if term.has_alternative:
            alternatives.append(term.text)
        elif alternatives:
            entries.append([*alternatives, term.text])
            alternatives = []
        elif term.is_split:
            entries += term.text.split(",")
        else:
            entries.append(term.text)
    return [*entries, alternatives] if alternatives else entries


def any_keywords(cell: str) -> list[str]:
    """Return all keywords and their alternatives in one list."""
    keywords: list[str] = []
    for entry in required_keywords(cell):
        keywords += [entry] if isinstance(entry, str) else entry
    return keywords


def forbidden_keywords(cell: str) -> list[str]:
    """Return the keywords that must not occur.

    A term that can be read in two ways is forbidden in both readings, so that a wrong guess cannot cause a false pass.
    """
    keywords = []
    for term in _terms(cell):
        if term.is_number_or_list:
            keywords += term.text.split(",")
        keywords.append(term.text)
    return keywords


def keyword_warnings(check: str, cell: str) -> Iterator[CellWarning]:
    """Yield warnings about keywords that may not be split as their writer meant."""
    for term in _terms(cell):
        if term.is_quoted:
            continue
        if term.is_number_or_list:
            yield CellWarning(
                "comma",
                f'`{term.text}` may be a list. If it is one keyword, write "{term.text}" with the quotes. If it is '
                "a list, put a space after each comma.",
            )
        if check == "forbidden" and (extra := _OF_A_SENTENCE.search(term.text)):
            yield CellWarning(
                "sentence",
                f"`{term.text}` is forbidden only if the reply also has the {extra[0]!r}. Remove the {extra[0]!r}, or "
                "put quotes around the whole keyword.",
            )
        if mark := _FALSE_SEPARATOR.search(term.text):
            either = " OR ".join(filter(None, _FALSE_SEPARATOR.split(term.text)))
            advice = "" if check == "forbidden" else f" If any one of them is enough, write `{either}`."
            yield CellWarning(
                "separator",
                f"{mark[0]!r} is read as part of a keyword. Put commas between keywords, or put quotes around the "
                f"keyword.{advice}",
            )


def unquoted(found: re.Match[str]) -> str | None:
    """Return the text inside the quotes, for a pattern whose first groups are those of QUOTED."""
    if found[1] is not None:
        return found[1].replace('""', '"')
    return next((text for text in found.group(2, 3, 4, 5) if text is not None), None)


def _terms(cell: str) -> Iterator[_Term]:
    """Yield the texts between the separators."""
    for found in _TERM.finditer(cell):
        if text := trimmed(unquoted(found) or found["bare"] or ""):
            yield _Term(text, is_quoted=found["bare"] is None, has_alternative=bool(found["or"]))
