"""Decode a file's bytes. Excel saves a CSV in the code page of the country, and does not say which."""

from __future__ import annotations

import codecs
import re
from typing import NamedTuple

from ..core.errors import SetupError
from ..core.text import shorten

_MARKED = ("utf-8-sig", "utf-16", "utf-32")  # chardet's names for files with a byte-order mark
_UNICODE = (*_MARKED, "utf-8", "utf-16-le", "utf-16-be")
_CODE_PAGES = (*(f"cp{page}" for page in range(1250, 1258)), "cp874", "cp932", "cp949", "gb18030", "big5hkscs")
# Under these names, Windows writes more characters than the standard encoding has.
_WIDER = {"gbk": "gb18030", "gb2312": "gb18030", "big5": "cp950", "shift_jis": "cp932"}
# ASCII lines read the same in every code page. Fifty of them would outweigh one row in Korean in the detection.
_ASCII_LINES = re.compile(rb"(?m)^[\x01-\t\x0b-\x7f]*+(?:\n|\Z)")
_ADVICE = "Save it as {}, or set `encoding:` for it in llmeval.yaml."


class Decoded(NamedTuple):
    """A file's text, and the encoding that it was read in."""

    text: str
    encoding: str
    warning: str | None = None


def decode(data: bytes, encoding: str | None = None, *, saved_as: str = "CSV UTF-8") -> Decoded:
    """Decode the bytes in the given encoding, or else in the detected one.

    A byte-order mark wins over `encoding`, because a results file is read with its input's settings.
    """
    detected, advice = _detected(data), _ADVICE.format(saved_as)
    if encoding and detected not in _MARKED:
        return Decoded(_text(data, encoding, advice), encoding)
    if detected is None:
        raise SetupError(f"the file's encoding is not UTF-8 or a Windows code page. {advice}")
    text = _text(data, detected, advice)
    if detected in _UNICODE:
        return Decoded(text, detected)
    return Decoded(
        text, detected, f'the file is not in UTF-8, so it was read as {detected} ("{_excerpt(text)}"). {advice}'
    )


def _detected(data: bytes) -> str | None:
    """Return the encoding that chardet finds."""
    beyond_ascii = _ASCII_LINES.sub(b"", data)
    if not beyond_ascii:
        return "utf-8"
    import chardet

    return chardet.detect(
        beyond_ascii,
        max_bytes=len(data) + 1,
        include_encodings=(*_UNICODE, *_CODE_PAGES),
        compat_names=False,
        no_match_encoding=None,
    )["encoding"]


def _text(data: bytes, encoding: str, advice: str) -> str:
    """Decode the bytes, naming the line of any that are not valid."""
    try:
        name = codecs.lookup(encoding).name
        return data.decode(_WIDER.get(name, name))
    except LookupError:
        raise SetupError(f"`encoding: {encoding}` is unknown. Try utf-8, cp1252, gbk, big5 or shift_jis.") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise SetupError(f"line {line} is not valid {encoding}. {advice}") from None


def _excerpt(text: str) -> str:
    """Return a few words that are not ASCII, to show whether the encoding was guessed right."""
    found = re.search(r"[A-Za-z]{0,12}[^\x00-\x7f][^\r\n]{0,20}", text)
    return shorten(found[0]) if found else ""
