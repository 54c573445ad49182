"""Add styles to a workbook, each derived from one that it has."""

from __future__ import annotations

from typing import NamedTuple, cast
from xml.dom.minidom import Element

from .package import Package, add, children, section

_PLAIN = (
    '<styleSheet xmlns="{}"><fonts><font><sz val="11"/><name val="Calibri"/></font></fonts>'
    '<fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>'
    "<borders><border/></borders><cellStyleXfs><xf/></cellStyleXfs>"
    '<cellXfs><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/></cellXfs>'
    '<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
)


class Look(NamedTuple):
    """The changes to make to a cell's style."""

    wrap: bool = True
    bold: bool = False
    fill: str | None = None  # RRGGBB, "" for none, or None to leave it
    stays_text: bool = False  # keeps `=1+1` as text, even after someone edits the cell


class Styles:
    """The styles of one workbook, by the numbers that its cells use."""

    def __init__(self, package: Package) -> None:
        plain = _PLAIN.format(package.namespace)
        parts = package.related(package.workbook, "styles") or [package.add_part("styles", plain)[0]]
        root = package.tree(parts[0])
        self._fonts, self._fills, self._styles = (children(root, name)[0] for name in ("fonts", "fills", "cellXfs"))
        self._made: dict[tuple[int, Look], int] = {}

    def derive(self, base: int, look: Look) -> int:
        """Return the number of a style that is `base` with this look."""
        if (base, look) not in self._made:
            style = _copy(self._styles, base)
            self._apply(look, style)
            self._made[base, look] = _recount(self._styles)
        return self._made[base, look]

    def _apply(self, look: Look, style: Element) -> None:
        """Change a style to have this look."""
        if look.wrap:
            alignment = section(style, "alignment")
            alignment.setAttribute("wrapText", "1")
            alignment.setAttribute("vertical", "top")
            if alignment.getAttribute("horizontal") in ("", "general"):
                alignment.setAttribute("horizontal", "left")
            style.setAttribute("applyAlignment", "1")
        if look.stays_text:
            style.setAttribute("quotePrefix", "1")
        if look.bold:
            section(_copy(self._fonts, int(style.getAttribute("fontId") or 0)), "b").setAttribute("val", "1")
            style.setAttribute("fontId", str(_recount(self._fonts)))
            style.setAttribute("applyFont", "1")
        if look.fill:
            add(add(add(self._fills, "fill"), "patternFill", patternType="solid"), "fgColor", rgb=f"FF{look.fill}")
        if look.fill is not None:
            style.setAttribute("fillId", str(_recount(self._fills) if look.fill else 0))
            style.setAttribute("applyFill", "1")


def _copy(entries: Element, index: int) -> Element:
    """Append a copy of one entry, and return the copy."""
    existing = children(entries)
    copy = cast(Element, existing[index if index < len(existing) else 0].cloneNode(deep=True))
    entries.appendChild(copy)
    return copy


def _recount(entries: Element) -> int:
    """Update the count of the entries, and return the number of the last."""
    count = len(children(entries))
    entries.setAttribute("count", str(count))
    return count - 1
