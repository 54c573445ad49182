"""Read the rows of one sheet as cases."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ...core.errors import SetupError
from ...core.model.cases import Case, Settings
from ...core.places import Place
from ...tables.csv_file import undefused
from ...tables.grid import Grid, cell_name, trimmed
from ...tables.layout import OUTPUT, Layout, body_rows, is_results_header, name_before_approval
from ..config import Configs
from . import names
from .columns import Columns
from .hints import for_file
from .row_reader import RowReader


class Rows:
    """Decides which rows of a sheet are cases, and refuses those that would be misread."""

    def __init__(
        self, path: Path, grid: Grid, layout: Layout, columns: Columns, settings: Settings, configs: Configs
    ) -> None:
        self._path, self._grid, self._layout, self._columns = path, grid, layout, columns
        self._reader = RowReader(path, columns, settings, configs)
        self._prompt = columns.prompt
        self._present = [(index, columns.names[index]) for index in columns.present]
        is_results_csv = layout.dialect and is_results_header(columns.names)
        self._defused = [i for i, name in enumerate(columns.names) if is_results_csv and name.endswith(OUTPUT)]
        if layout.dialect and name_before_approval(path.name) != path.name:
            self._defused += layout.answers
        self.warnings = self._reader.warnings
        self.without_prompt: list[int] = []

    def cases(self) -> list[Case]:
        """Return the sheet's cases, in order."""
        rows = dict(body_rows(self._grid, self._layout))
        self._refuse_broken_formulas(rows)
        cases: list[Case] = []
        for number, cells in rows.items():
            place = Place(self._path, self._grid.name, number)
            try:
                self._refuse_if_too_long(cells)
                cases += self._case(place, cells)
            except SetupError as error:
                raise SetupError(f"{place}: {error}") from None
        self._reader.drop_shared_ids(cases)
        self._number_merged_ids(cases)
        self._warn_of_struck_rows(cases)
        return cases

    def _refuse_broken_formulas(self, rows: Mapping[int, list[str]]) -> None:
        """Refuse a formula with no usable value, or warn of it if nothing reads its column."""
        used = self._columns.used
        for (row, column), problem in self._grid.broken.items():
            message = f"{Place(self._path, self._grid.name)}: cell {cell_name(row, column)} {problem}"
            if row == self._layout.header or (row in rows and column in used):
                raise SetupError(message)
            if row in rows:
                self.warnings.setdefault("formula", message)

    def _refuse_if_too_long(self, cells: list[str]) -> None:
        """Refuse a CSV row that has more cells than the header."""
        dialect = self._layout.dialect
        if not dialect:
            return
        width = len(self._grid.rows[self._layout.header or next(iter(self._grid.rows))])
        # An extra empty cell is harmless, unless it comes from an unquoted comma in a sentence.
        if len(cells) > width and any([*map(trimmed, cells[width:]), *(cell[:1] == " " for cell in cells[1:width])]):
            raise SetupError(
                f"this row has {len(cells)} cells, but the {'header' if self._layout.header else 'first row'} has "
                f"{width}. Put double quotes around a cell that contains {dialect.separator!r}."
            )

    def _case(self, place: Place, written: list[str]) -> Iterator[Case]:
        """Yield the row's case, if it has a prompt."""
        cells = [trimmed(cell) for cell in written] + [""] * (len(self._columns.names) - len(written))
        if not any(cells[index] for index in self._prompt):
            self._skip(place.row or 0, cells)
            return
        for index in self._defused:
            cells[index] = undefused(cells[index])
        if len(cells[self._prompt[0]]) < 40 and names.role_of(cells[self._prompt[0]]) and names.is_header_row(cells):
            raise SetupError(
                "this row is a second header, with different columns. Move its table to a sheet of its own."
            )
        yield self._reader.case(place, cells, written, {name: cells[index] for index, name in self._present})

    def _skip(self, row: int, cells: Sequence[str]) -> None:
        """Skip a row with no prompt, or refuse it if it has an expectation."""
        if filled := [self._columns.names[index] for _, index in self._columns.checks if cells[index]]:
            setting = for_file(self._path, f"skip_rows: {sorted({*self._layout.skip_rows, row})}")
            reach = "" if self._layout.dialect else ". That setting applies to every sheet of the workbook"
            raise SetupError(
                f"this row has `{filled[0]}` but no prompt. Fill in the prompt, or leave the row out with `{setting}` "
                f"in llmeval.yaml{reach}."
            )
        if sum(map(bool, cells)) > 1:
            self.without_prompt.append(row)

    def _number_merged_ids(self, cases: Sequence[Case]) -> None:
        """Number the rows under one merged `ID` as TC1, TC1-2 and so on."""
        by_row = {case.place.row: case for case in cases}
        last = max(self._grid.rows)
        for area in self._grid.merges:
            if area.left == self._reader.id_column:
                merged = [by_row[row] for row in range(area.top, min(area.bottom, last) + 1) if row in by_row]
                for number, case in enumerate(merged[1:], 2):
                    case.id = case.id and f"{case.id}-{number}"

    def _warn_of_struck_rows(self, cases: Sequence[Case]) -> None:
        """Warn of cases whose text is struck through."""
        used = self._columns.used
        struck = {row for row, column in self._grid.struck if column in used}
        if rows := [case.place.row for case in cases if case.place.row in struck and not case.skip]:
            self.warnings["struck"] = (
                f"{Place(self._path, self._grid.name)}: text is struck through in {rows_in_words(rows)}, but it is "
                "still used. To leave it out, delete it, or write a reason in a `Skip` column."
            )


def rows_in_words(numbers: Sequence[int | None]) -> str:
    """List row numbers for a message, up to ten of them."""
    rest = f" and {len(numbers) - 10:,} more" if len(numbers) > 10 else ""
    return f"row{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:10]))}{rest}"
