"""Fit a sheet to the screen and to paper. LibreOffice does not always fit rows itself, so heights are estimated."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from xml.dom.minidom import Element

from .package import Package, add, children, descendants, set_text

_MAX_LINES, _LINE_POINTS = 20, 15
SIDE_MARGIN = 0.4  # inches
_PAGE_WIDTH = 170  # characters. Between those margins, landscape A4 or Letter shrinks 11-point text to about 8 points


def row_height(texts: Mapping[int, str], widths: Mapping[int, float]) -> int:
    """Estimate a row's height in points. Both mappings are by column."""
    lines = (
        sum(int(text_width(line) * 1.1 // width) + 1 for line in texts.get(column, "").split("\n"))
        for column, width in widths.items()
    )
    return min(max(lines), _MAX_LINES) * _LINE_POINTS + 2


def text_width(text: str) -> int:
    """Estimate a text's width in characters.

    A Chinese character is about as wide as its two bytes in this encoding.
    """
    return len(text) if text.isascii() else len(text.encode("gbk", "replace"))


def pages_across(widths: Iterable[float]) -> int:
    """Count the pages that columns of these widths need side by side, to print large enough to read."""
    pages, used = 1, 0.0
    for width in widths:
        if used and used + width > _PAGE_WIDTH:
            pages, used = pages + 1, 0
        used += width
    return pages


_TITLES, _AREA = "_xlnm.Print_Titles", "_xlnm.Print_Area"


def has_print_settings(package: Package, name: str, sheet: Element) -> bool:
    """Return whether a person has set up the sheet's printing.

    Excel and LibreOffice also save their defaults, which do not count: a paper size, portrait, 100%.
    """
    position = str(_position(package, name))
    for defined in descendants(package.tree(package.workbook), "definedName"):
        if defined.getAttribute("localSheetId") == position and defined.getAttribute("name") in (_TITLES, _AREA):
            return True
    for setup in children(sheet, "pageSetup"):
        if setup.getAttribute("orientation") == "landscape" or setup.getAttribute("scale") not in ("", "100"):
            return True
    is_fitted = any(entry.getAttribute("fitToPage") in ("1", "true") for entry in descendants(sheet, "pageSetUpPr"))
    return is_fitted or bool(descendants(sheet, "brk"))


def repeat_on_each_page(package: Package, name: str, row: int) -> None:
    """Print this row at the top of each page."""
    titles = add(package.section("definedNames"), "definedName", name=_TITLES, localSheetId=_position(package, name))
    escaped = name.replace("'", "''")
    set_text(titles, f"'{escaped}'!${row}:${row}")


def _position(package: Package, name: str) -> int:
    """Return a sheet's index among all sheets, those of charts too."""
    return [sheet.getAttribute("name") for sheet in children(package.section("sheets"))].index(name)
