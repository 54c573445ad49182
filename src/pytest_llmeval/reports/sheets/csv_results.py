"""The results of a CSV or TSV."""

from __future__ import annotations

from collections.abc import Iterator

from ...results.run import RunResults
from ...tables.csv_file import defused, write_csv
from ...tables.layout import SERIAL, unique_names
from .filling import Filling
from .source import Source


def csv_results(run: RunResults, source: Source) -> bytes:
    assert source.table.dialect
    (grid,) = source.table.grids
    filling = Filling.of(grid, source.layouts[None], source.rows[None], run)
    rows = _rows(filling)
    # A column with no header goes by its letter, so there it must stay in its place.
    serial = len(filling.headers)
    if filling.added.get(serial) == SERIAL and all(filling.headers):
        rows = ([row[serial], *row[:serial], *row[serial + 1 :]] for row in rows)
    return write_csv(rows, source.table.dialect)


def _rows(filling: Filling) -> Iterator[list[str]]:
    grid, width = filling.grid, len(filling.headers) + len(filling.added)
    if not filling.header:
        yield [*unique_names(filling.headers), *map(defused, filling.added.values())]
    for number in range(1, max(grid.rows) + 1):
        own = grid.rows.get(number, [])
        cells = own + [""] * (width - len(own))
        for column, text in (filling.added if number == filling.header else filling.cells.get(number, {})).items():
            cells[column] = defused(text)
        yield cells
