"""Formulas that span several cells, when some of those cells are overwritten."""

from __future__ import annotations

import html
import re
from collections.abc import Callable

from ..grid import Area

_FORMULA = re.compile(r"(?s)<(\w+:|)f\b([^>]*?)(?:/>|>(.*?)</\1f>)")
_ATTRIBUTE = re.compile(r"""(\w+)=["']([^"']*)""")
SPANNING = re.compile(rb"""\st=["'](?:shared|array)["']""")


class SpanningFormulas:
    """Mends the cells of one sheet, which must be given in their order.

    A formula that was filled down is stored once, in its first cell. Excel asks to repair a file in which only the
    others are left. An array formula would show its own values in place of ours.
    """

    def __init__(self, is_overwritten: Callable[[Area], bool]) -> None:
        self._is_overwritten = is_overwritten
        self._lost: dict[str, tuple[str, str]] = {}  # by the group's number: its first cell, and the formula there

    def mended(self, cell: str, content: str) -> str:
        """`content` is the XML inside the cell of this name."""
        found = _FORMULA.search(content)
        if not found:
            return content
        prefix, attributes, formula = found[1], dict(_ATTRIBUTE.findall(found[2])), found[3]
        kind = attributes.get("t")
        if kind == "array" and self._is_overwritten(Area.parse(attributes.get("ref", cell))):
            return content.replace(found[0], "")
        if kind == "shared" and formula and self._is_overwritten(Area.parse(cell)):
            self._lost[attributes["si"]] = (cell, html.unescape(formula))
        elif kind == "shared" and not formula and attributes["si"] in self._lost:
            own = html.escape(_moved(*self._lost[attributes["si"]], to=cell), quote=False)
            return content.replace(found[0], f"<{prefix}f>{own}</{prefix}f>")
        return content


def _moved(origin: str, formula: str, to: str) -> str:
    from openpyxl.formula.translate import Translator

    return str(Translator(f"={formula}", origin).translate_formula(to)).removeprefix("=")
