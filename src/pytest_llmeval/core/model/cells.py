"""Define the rules for cells that the sheet reader, the results sheet and the `column:` target share."""

from __future__ import annotations

import copy
import functools
import json
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from ..text import printable

CELL_LIMIT = 32_767  # Excel's limit, in UTF-16 units
_CUT = "… [cut here: the whole text is in results.jsonl]"
# As Excel spells them in English, German, French, Spanish, Portuguese, Italian and Dutch, and as LibreOffice does.
ERROR_VALUE = re.compile(
    r"#(?:N/[ADB]|NV|¡?DIV/0!|GETTING_DATA|¿?(?:NAME|NOM|NOMBRE|NOME|NAAM)\?|¡?(?:REF|VALUE|NUM|NULL|SPILL|CALC|ERROR"
    r"|FIELD|BLOCKED|BEZUG|WERT|ZAHL|VALEUR|NOMBRE|VALOR|VALORE|RIF|NÚM|WAARDE|VERW|GETAL)!)|Err:5\d\d"
)


class Row(dict[str, Any]):
    """A row's cells by header. It knows which cells are expectations, so that no cell is judged against itself."""

    __slots__ = ("expectations",)

    def __init__(self, cells: Any = (), expectations: frozenset[str] = frozenset()) -> None:
        super().__init__(cells)
        self.expectations = expectations

    def __ror__(self, defaults: Mapping[str, Any]) -> Row:  # type: ignore[override]
        return Row({**defaults, **self}, self.expectations)


def own_copy(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy of `vars` that the user's code may change.

    A row's lists are shared by every sample and model, so they are copied too. What a Python test passes stays the
    test's own object.
    """
    return copy.deepcopy(dict(values)) if isinstance(values, Row) else dict(values)


def header_words(header: str) -> list[str]:
    """Split a header into words without case, accents or decoration: `📝 userQuestion:` is user, question."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKD", header))
    text = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", text)).casefold()
    return re.findall(r"[a-z]+|\d+|[^\W\d_a-z]+", text)


@functools.lru_cache(maxsize=4096)
def header_key(header: str) -> str:
    """Return a key that is the same for two spellings of one header."""
    return "".join(header_words(header)) or header.strip()


def cell_text(text: str) -> str:
    """Make text fit for a cell: printable, and cut visibly if Excel would refuse its length."""
    text = printable(text)
    if len(text) * 2 < CELL_LIMIT or len(units := text.encode("utf-16-le")) < CELL_LIMIT * 2:
        return text
    return units[: (CELL_LIMIT - len(_CUT) - 1) * 2].decode("utf-16-le", "ignore") + _CUT


def was_cut(text: str) -> bool:
    """Return whether `cell_text` cut this text."""
    return text.endswith(_CUT)


def yaml_text(text: str) -> str:
    """Quote text, if needed, so that it can be pasted between the braces or brackets of a YAML file."""
    is_plain = re.fullmatch(r"\w[\w ./()-]*(?<! )", text) and text.lower() != "null"
    return text if is_plain else printable(json.dumps(text, ensure_ascii=False))
