"""A copy of a suite, with replies that a person approved as its expected answers."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...core.errors import SetupError
from ...core.files import write_atomically
from ...core.model.cells import cell_text
from ...core.model.records import Record
from ...tables.csv_file import defused, write_csv
from ...tables.grid import Grid
from ...tables.layout import Layout
from .notes import output_of
from .source import Source, real_path

_HEADER = "Expected Answer"

Changes = Mapping[int, Mapping[int, str]]  # by row and column


def write_with_expected_answers(root: Path, approved: Sequence[Record]) -> Path:
    """Write a copy of a suite beside it, with the approved replies as expected answers.

    `approved` holds records of one suite, at most one for each row.
    """
    try:
        source = Source.from_file(root, approved)
    except SetupError as error:
        raise SetupError(f"--as-expected: {error} Run it again, and review that run's results.") from None
    changes = {
        grid.name: _changes(grid, source.layouts[grid.name], source.rows[grid.name])
        for grid in source.table.grids
        if grid.name in source.layouts
    }
    path = _free_path(real_path(root, approved[0]))
    write_atomically(path, _csv(source, changes[None]) if source.table.dialect else _workbook(source, changes))
    return path


def _changes(grid: Grid, layout: Layout, rows: Mapping[int, Sequence[Record]]) -> Changes:
    """Return the cells to write into one sheet."""
    changes: dict[int, dict[int, str]] = {}
    if layout.answers:
        column, *others = layout.answers
    elif layout.header:
        column, others = grid.width, []
        changes[layout.header] = {column: _HEADER}
    else:
        raise SetupError("--as-expected: the suite has no header. Name a column as `answer` under `columns:`.")
    for row, (record,) in rows.items():
        changes[row] = dict.fromkeys(others, "") | {column: cell_text(output_of(record))}
    # Writing into a merged cell splits it, so its other rows need the answer that they shared.
    for area in grid.merges:
        merged = [row for row in range(area.top, area.bottom + 1) if row in grid.rows]
        if area.left in layout.answers and any(row in rows for row in merged):
            for row in merged:
                changes.setdefault(row, {}).setdefault(area.left, grid.cell(row, area.left))
    return changes


def _csv(source: Source, changes: Changes) -> bytes:
    """Return the CSV with the changed cells."""
    assert source.table.dialect
    (grid,) = source.table.grids
    width = max(grid.width, *(max(cells) + 1 for cells in changes.values()))
    rows = [[grid.cell(row, column) for column in range(width)] for row in range(1, max(grid.rows) + 1)]
    for row, cells in changes.items():
        for column, text in cells.items():
            rows[row - 1][column] = defused(text)
    return write_csv(rows, source.table.dialect)


def _workbook(source: Source, changes: Mapping[str | None, Changes]) -> bytes:
    """Return the workbook with the changed cells."""
    from ...tables.xlsx.editing import Cell, SheetEditor, ask_for_recalculation
    from ...tables.xlsx.package import Package
    from ...tables.xlsx.styles import Look, Styles

    assert source.data
    package = Package(source.data)
    styles, look = Styles(package), Look(stays_text=True)
    for sheet in package.sheets():
        if rows := changes.get(sheet.name):
            cells = {row: {column: Cell(text, look) for column, text in texts.items()} for row, texts in rows.items()}
            SheetEditor(package, styles, sheet).save(cells)
    ask_for_recalculation(package)
    return package.to_bytes()


def _free_path(suite: Path) -> Path:
    """Return an unused path for the copy.

    Its name neither starts with eval_ nor ends with _eval, so that it is not run beside its original.
    """
    numbers = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    paths = (suite.with_stem(f"approved-{suite.stem}-copy{number}") for number in numbers)
    return next(path for path in paths if not path.exists())
