"""Hold a sheet as the text that its cells show."""

from __future__ import annotations

import bisect
import functools
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from ..core.errors import SetupError

MAX_ROWS = 250_000
MAX_CELLS = 10_000_000
MAX_FILE_BYTES = 200_000_000
MAX_UNPACKED_BYTES = 500_000_000
MAX_COLUMNS = 16_384  # Excel's limit
TOO_MANY_CELLS = f"the file has more than {MAX_CELLS:,} cells. Delete the unused columns, or split the file."

_UNSEEN = " \t\r\n\x0b\x0c\u00a0\u2002\u2003\u2009\u200b\u200e\u200f\u202f\u2060\u3000\ufeff"


class Area(NamedTuple):
    """A rectangle of cells. Rows count from 1 and columns from 0. Both ends are inside."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def parse(cls, reference: str) -> Area:
        """Parse a reference such as A1:C5."""
        corners = re.findall(r"([A-Z]+)\$?(\d+)", reference.upper())
        (left, top), (right, bottom) = corners[0], corners[-1]
        return cls(int(top), column_index(left), int(bottom), column_index(right))

    def overlaps(self, other: Area) -> bool:
        """Return whether the two areas share a cell."""
        shares_rows = self.top <= other.bottom and other.top <= self.bottom
        return shares_rows and self.left <= other.right and other.left <= self.right

    def __str__(self) -> str:
        return f"{cell_name(self.top, self.left)}:{cell_name(self.bottom, self.right)}"


@dataclass(slots=True)
class Grid:
    """The cells of one sheet, as text."""

    name: str | None = None  # None for a CSV
    rows: dict[int, list[str]] = field(default_factory=dict)  # by row number, in order, without the empty rows
    hidden: bool = False
    merges: list[Area] = field(default_factory=list)
    # Maps a row and a column to the reason why that cell has no usable value.
    broken: dict[tuple[int, int], str] = field(default_factory=dict)
    struck: set[tuple[int, int]] = field(default_factory=set)  # the cells with text that is struck through
    totals: list[Area] = field(default_factory=list)  # the totals rows of Excel tables

    def cell(self, row: int, column: int) -> str:
        """Return a cell's text, which is empty outside the filled area."""
        cells = self.rows.get(row, ())
        return cells[column] if column < len(cells) else ""

    @property
    def width(self) -> int:
        """Return the number of cells in the longest row."""
        return max(map(len, self.rows.values()), default=0)

    def fill_merges_down(self, limit: SizeLimit) -> None:
        """Copy the text of a cell that is merged over several rows into each of those rows that is not empty."""
        numbers = list(self.rows)
        for area in self.merges:
            text, problem = self.cell(area.top, area.left), self.broken.get((area.top, area.left))
            for number in numbers[bisect.bisect(numbers, area.top) : bisect.bisect(numbers, area.bottom)]:
                cells = self.rows[number]
                limit.count(0, max(1, area.left + 1 - len(cells)))
                cells += [""] * (area.left + 1 - len(cells))
                cells[area.left] = text
                if problem:
                    self.broken[number, area.left] = problem


@dataclass(frozen=True, slots=True)
class Dialect:
    """The encoding and the separator of a CSV file."""

    encoding: str = "utf-8"
    separator: str | None = ","  # None: there is one column, and its commas are text
    declared: bool = False  # the file opens with `sep=`
    spaced: bool = False  # a space follows each separator


@dataclass(slots=True)
class Table:
    """The sheets of one file."""

    grids: list[Grid]
    dialect: Dialect | None = None  # None for a workbook
    warnings: list[str] = field(default_factory=list)


class SizeLimit:
    """Counts the rows and cells of one file, and stops reading at the limits."""

    def __init__(self) -> None:
        self._rows = self._cells = 0

    def count(self, rows: int, cells: int) -> None:
        """Count more rows and cells, and raise SetupError beyond a limit."""
        self._rows += rows
        self._cells += cells
        if self._rows > MAX_ROWS:
            raise SetupError(f"the file has more than {MAX_ROWS:,} rows. Split it into several files.")
        if self._cells > MAX_CELLS:
            raise SetupError(TOO_MANY_CELLS)


def trimmed(cell: str) -> str:
    """Remove the invisible spaces around a cell's text, and normalise its line ends."""
    cell = cell.strip(_UNSEEN)
    return re.sub("\r\n?", "\n", cell) if "\r" in cell else cell


def holds_error(value: str) -> str:
    """Return the entry in `Grid.broken` for a cell that a failed formula has left behind."""
    return f"contains the error value {value}. Fix it."


@functools.cache
def column_letters(index: int) -> str:
    """Return the letters of a column, counting from 0 for A."""
    return (column_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


@functools.cache
def column_index(letters: str) -> int:
    """Return the index of a column, counting from 0 for A."""
    if not re.fullmatch("[A-Z]{1,3}", letters):
        raise ValueError(f"{letters!r} is not a column")
    return functools.reduce(lambda number, letter: number * 26 + ord(letter) - ord("A") + 1, letters, 0) - 1


def cell_name(row: int, column: int) -> str:
    """Return a cell's name, such as B7."""
    return f"{column_letters(column)}{row}"
