"""Writes the results of a workbook suite into its own sheets, and adds a summary."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence

from ...core.model.cells import cell_text
from ...core.model.records import Outcome
from ...results.run import RunResults
from ...tables.grid import Area, Grid
from ...tables.layout import HUMAN_NOTES, HUMAN_VERDICT, MODE, NOTES, OLD_REPLY, OUTPUT, RESULT, SERIAL, is_summary
from ...tables.xlsx.editing import Cell, SheetEditor, ask_for_recalculation, blank_sheet
from ...tables.xlsx.package import Package, Sheet, empty_package
from ...tables.xlsx.sizing import row_height, text_width
from ...tables.xlsx.styles import Look, Styles
from .filling import Filling
from .source import Source
from .summary import HEADING, summary_cells

_SUMMARY = "Evaluation Summary"
_WIDTHS = {SERIAL: 9, OUTPUT: 60, MODE: 16, OLD_REPLY: 48, RESULT: 20, NOTES: 48, HUMAN_VERDICT: 14, HUMAN_NOTES: 30}
_WIDEST_INPUT = 48
_TEXT = Look(stays_text=True)
_UNDECIDED = Outcome.NEEDS_REVIEW.in_words
_VERDICTS: Mapping[str, Look] = {
    Outcome.PASS: Look(bold=True, fill="C6EFCE"),
    Outcome.FAIL: Look(bold=True, fill="FFC7CE"),
    _UNDECIDED: Look(bold=True, fill="D9CCF5"),
    Outcome.ERROR: Look(bold=True, fill="FFD59A"),
}
_EXCUSED = Look(fill="FFF2CC")
_NO_VERDICT = Look(fill="EDEDED")


def workbook_results(run: RunResults, source: Source) -> bytes:
    """Return the results file of a workbook suite."""
    package = (
        Package(source.data) if source.data else empty_package(macros=source.records[0].file.lower().endswith(".xlsm"))
    )
    styles = Styles(package)
    sheets = {sheet.name: sheet for sheet in package.sheets()}
    fillings = []
    for grid in source.table.grids:
        if is_summary(grid):
            continue
        sheet = sheets.get(grid.name or "") or _rebuilt(package, styles, grid)
        layout = source.layouts.get(grid.name)
        filling = Filling.of(grid, layout, source.rows[grid.name], run) if layout else Filling.without_records(grid)
        if filling.cells:
            editor = SheetEditor(package, styles, sheet)
            _fill(editor, filling, layout.prompt if layout else ())
            fillings.append(filling)
    if any(filling.kinds.keys() - filling.added.keys() for filling in fillings):
        ask_for_recalculation(package)
    _add_summary(package, styles, source, summary_cells(run, source.records, fillings))
    return package.to_bytes()


def _rebuilt(package: Package, styles: Styles, grid: Grid) -> Sheet:
    """Add a worksheet that holds a grid's cells."""
    sheet = package.add_sheet(grid.name or "Sheet", blank_sheet(package, len(grid.rows)))
    editor = SheetEditor(package, styles, sheet)
    editor.save(
        {
            number: {index: Cell(cell_text(text), _TEXT if number > 1 else HEADING) for index, text in enumerate(cells)}
            for number, cells in grid.rows.items()
        }
    )
    return sheet


def _fill(editor: SheetEditor, filling: Filling, prompt: Sequence[int]) -> None:
    """Write the cells into a worksheet, and set its widths, filters, choices and page setup."""
    grid, header = filling.grid, filling.header
    cells = {
        row: {column: _cell(filling.kinds[column], text) for column, text in texts.items()}
        for row, texts in filling.cells.items()
    }
    widths = _set_widths(editor, filling) if filling.case_rows else {}
    heights = {}
    # Empty, but ready for typing: the notes wrap.
    blanks = {column: Cell("") for column in filling.added if filling.kinds[column] in (HUMAN_VERDICT, HUMAN_NOTES)}
    for row in filling.case_rows:
        cells[row] = dict.fromkeys(widths, Cell(None)) | blanks | cells.get(row, {})
        for column in blanks:  # the cell that waits for a verdict has the colour of its result
            result = filling.cells.get(row, {}).get(filling.results.get(column, -1), "")
            if result.startswith(_UNDECIDED):
                cells[row][column] = Cell("", _VERDICTS[_UNDECIDED])
        heights[row] = row_height(dict(enumerate(grid.rows[row])) | filling.cells.get(row, {}), widths)
    if filling.case_rows and header:
        named = [column for column, name in enumerate(filling.headers) if name]
        # A cell that is merged from above has no style to lend.
        like = next((c for c in (*reversed(named), *prompt) if not _is_merged(grid, header, c)), None)
        cells[header] = dict.fromkeys(named, Cell(None, HEADING))
        cells[header] |= {column: Cell(name, HEADING, like) for column, name in filling.added.items()}
        editor.freeze(header)
        editor.filter(Area(header, min(named, default=0), max(grid.rows), max(*named, *filling.kinds)), filling.added)
        heights[header] = row_height(dict(enumerate(filling.headers)) | filling.added, widths)
    if filling.case_rows:
        editor.set_up_printing(header, len(filling.headers) + len(filling.added))
        for column, kind in filling.kinds.items():
            if kind == HUMAN_VERDICT:
                area = Area(filling.case_rows[0], column, filling.case_rows[-1], column)
                editor.offer_choices(area, (Outcome.PASS, Outcome.FAIL))
    editor.save(cells, heights)


def _is_merged(grid: Grid, row: int, column: int) -> bool:
    """Tell whether a cell lies in a merged area."""
    return any(area.top <= row <= area.bottom and area.left <= column <= area.right for area in grid.merges)


def _cell(kind: str, text: str) -> Cell:
    """Return a cell with the style for its kind of column and its verdict."""
    if kind == SERIAL:
        return Cell(int(text))
    if kind != RESULT:
        return Cell(text, _TEXT)
    if text.endswith(("tolerated)", "expected)")) and text.startswith(Outcome.FAIL):
        return Cell(text, _EXCUSED)
    return Cell(text, _VERDICTS.get(text.partition(" (")[0], _NO_VERDICT))


def _set_widths(editor: SheetEditor, filling: Filling) -> dict[int, float]:
    """Set and return the widths of the wrapped columns: ours, and the tester's that had no width of their own."""
    widths = {}
    for column in range(len(filling.headers) + len(filling.added)):
        chosen = None if column in filling.added else editor.chosen_width(column)
        if column in filling.kinds:
            widths[column] = max(chosen or 0, _WIDTHS[filling.kinds[column]])
        elif not chosen:
            texts = [filling.grid.cell(row, column) for row in (filling.header, *filling.case_rows[:200])]
            if any(texts):
                widths[column] = min(max(_WIDTHS[SERIAL], max(map(text_width, texts)) + 4), _WIDEST_INPUT)
        if widths.get(column, chosen) != chosen:
            editor.set_width(column, widths[column])
    return widths


def _add_summary(package: Package, styles: Styles, source: Source, cells: Mapping[int, Mapping[int, Cell]]) -> None:
    """Add the summary sheet, or replace that of an earlier run."""
    sheets, xml = package.sheets(), blank_sheet(package, max(cells))
    earlier = {grid.name for grid in source.table.grids if is_summary(grid)}
    if sheet := next((sheet for sheet in sheets if sheet.name in earlier), None):
        package.write(sheet.part, xml.encode())
    else:
        taken = {sheet.name.casefold() for sheet in sheets}
        names = itertools.chain([_SUMMARY], (f"{_SUMMARY} {number}" for number in itertools.count(2)))
        sheet = package.add_sheet(next(name for name in names if name.casefold() not in taken), xml)
    editor = SheetEditor(package, styles, sheet)
    widths = {column: 13 if column else 32 for column in range(max(map(len, cells.values())))}
    for column, width in widths.items():
        editor.set_width(column, width)
    editor.set_up_printing()
    tables = {row: {c: str(cell.value) for c, cell in own.items()} for row, own in cells.items() if len(own) > 1}
    editor.save(cells, {row: row_height(texts, widths) for row, texts in tables.items()})
