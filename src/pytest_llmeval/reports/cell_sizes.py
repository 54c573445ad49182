"""How much room a text needs in a workbook. LibreOffice does not always fit the rows itself, so these are estimates."""

from __future__ import annotations

from collections.abc import Mapping

_MOST_LINES, _LINE_POINTS = 20, 15


def row_height(texts: Mapping[int, str], widths: Mapping[int, float]) -> int:
    """In points. Both mappings are by column."""
    lines = (
        sum(int(text_width(line) * 1.1 // width) + 1 for line in texts.get(column, "").split("\n"))
        for column, width in widths.items()
    )
    return min(max(lines), _MOST_LINES) * _LINE_POINTS + 2


def text_width(text: str) -> int:
    """A Chinese character is about as wide as its two bytes in this encoding."""
    return len(text) if text.isascii() else len(text.encode("gbk", "replace"))
