"""A CSV's bytes → text. Excel saves in the code page of the country, and does not say which."""

from __future__ import annotations

import codecs
import contextlib
import re
from collections.abc import Callable
from typing import NamedTuple

from ..core.errors import SetupError
from ..core.text import shorten

_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# What Windows writes under these names is wider than the standard.
_WIDER = {"gbk": "gb18030", "gb2312": "gb18030", "big5": "cp950", "shift_jis": "cp932"}
_CURE = "Save it as CSV UTF-8, or set `encoding:` for it in llmeval.yaml."
_SAMPLE_LENGTH = 200_000
_PLAUSIBLE = 0.6
_CLEAR_LEAD = 0.1
_FOREIGN_RUN = re.compile("[^\x00-\x7f]+")
_WESTERN = re.compile("[À-ÏÑ-Ýß-ïñ-ýÿŒœŠšŽž€£¥¢§©®™°±²³µ·ºª«»¿¡¼½¾÷‘’“”„–—…•´\xa0]+")


class Decoded(NamedTuple):
    text: str
    encoding: str
    warning: str | None = None


def decode(data: bytes, encoding: str | None = None) -> Decoded:
    """A byte-order mark wins over `encoding`, because a results file is read with its input's settings."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), encoding) or _wide(data)
    try:
        name = codecs.lookup(encoding or "utf-8").name
        return Decoded(data.decode(_WIDER.get(name, name)), name)
    except LookupError:
        raise SetupError(f"`encoding: {encoding}` is unknown. Try utf-8, cp1252, gbk, big5 or shift_jis.") from None
    except UnicodeError as error:
        if encoding or _is_mostly_utf8(data):
            line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise SetupError(f"line {line} is not valid {encoding or 'UTF-8'}. {_CURE}") from None
    return _guess(data)


def _wide(data: bytes) -> str | None:
    """UTF-16 without a mark shows in its zero bytes."""
    even, odd = data[:2000:2].count(0), data[1:2000:2].count(0)
    if max(even, odd) * 20 < len(data[:2000]) or min(even, odd) * 2 >= max(even, odd):
        return None
    return "utf-16-be" if even > odd else "utf-16-le"


def _is_mostly_utf8(data: bytes) -> bool:
    text = data.decode("utf-8", "replace")
    return sum(map(len, _FOREIGN_RUN.findall(text))) > 4 * text.count("\ufffd")


def _guess(data: bytes) -> Decoded:
    readings: dict[str, tuple[float, str]] = {}
    for name, is_usual in _CANDIDATES.items():
        with contextlib.suppress(UnicodeError):
            text = data.decode(_WIDER.get(name, name))
            readings.setdefault(text, (_plausibility(text, is_usual), name))
    ranked = sorted(((score, name, text) for text, (score, name) in readings.items()), reverse=True)
    if not ranked or ranked[0][0] < _PLAUSIBLE:
        raise SetupError(f"it is not in UTF-8, nor plainly in Windows-1252, GBK, Big5 or Shift-JIS. {_CURE}")
    best, name, text = ranked[0]
    # The two Big5s differ only in rare characters.
    rivals = [r for r in ranked[1:] if best - r[0] < _CLEAR_LEAD and r[1][:4] != name[:4]]
    if rivals:
        choices = " or ".join(f'{name} ("{_excerpt(text)}")' for _, name, text in (ranked[0], *rivals))
        raise SetupError(f"its encoding is ambiguous: it could be {choices}. {_CURE}")
    return Decoded(text, name, f'it is not in UTF-8, and was read as {name} ("{_excerpt(text)}"). {_CURE}')


def _excerpt(text: str) -> str:
    found = re.search(r"[A-Za-z]{0,12}[^\x00-\x7f][^\r\n]{0,20}", text)
    return shorten(found[0]) if found else ""


def _plausibility(text: str, is_usual: Callable[[str], bool] | None) -> float:
    """The share of the characters beyond ASCII that people who use this encoding often write."""
    first = _FOREIGN_RUN.search(text)
    start = max(0, first.start() - 1) if first else 0
    text = text[start : start + _SAMPLE_LENGTH]
    usual = total = 0
    for run in _FOREIGN_RUN.finditer(text):
        total += len(run[0])
        around = text[run.start() - 1 : run.start()] + text[run.end() : run.end() + 1]
        in_a_word = any(map(str.isalpha, around))
        if is_usual is None:
            is_western = _WESTERN.fullmatch(run[0]) and len(run[0]) <= 3
            usual += len(run[0]) if is_western and (in_a_word or sum(map(str.isalpha, run[0])) < 2) else 0
        elif len(run[0]) > 1 or not in_a_word:  # the ’t of don’t is also one kanji
            usual += sum(map(is_usual, run[0]))
    return usual / (total or 1)


def _within(encoding: str, *ranges: tuple[int, int]) -> Callable[[str], bool]:
    def is_usual(character: str) -> bool:
        code = int.from_bytes(character.encode(encoding, "ignore"))
        return any(low <= code <= high for low, high in ranges)

    return is_usual


# Each standard keeps its punctuation and its frequent characters in blocks of their own.
_is_usual_simplified = _within("gb2312", (0xA1A1, 0xA1FE), (0xA3A1, 0xA3FE), (0xB0A1, 0xD7F9))
_is_usual_traditional = _within("cp950", (0xA140, 0xA2FE), (0xA440, 0xC67E))
_CANDIDATES: dict[str, Callable[[str], bool] | None] = {
    "cp1252": None,
    "gbk": _is_usual_simplified,
    "big5": _is_usual_traditional,
    "big5hkscs": _is_usual_traditional,
    "shift_jis": _within("cp932", (0x8140, 0x8396), (0x889F, 0x9872)),
}
