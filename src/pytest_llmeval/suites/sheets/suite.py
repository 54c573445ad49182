"""Read a CSV or XLSX file's cases as they are written. `load_suite` adds ids and defaults."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...core.errors import NotASuite, SetupError
from ...core.model.cases import Settings, Suite
from ...core.places import Place
from ...core.registry import as_list
from ...core.text import normalise, suggest
from ...tables.grid import MAX_CELLS, TOO_MANY_CELLS, Grid, cell_name
from ...tables.layout import Layout, file_digest, headers_of, is_summary, section_titles
from ...tables.reading import file_bytes, parse_table
from ..config import Configs
from . import names
from .columns import Columns, check_named_columns, check_roles
from .header import Header, HeaderFinder, placeholders
from .rows import Rows, rows_in_words
from .unused import no_prompt_column, refuse_chat_log, review_unused


def read_sheet_suite(path: Path, configs: Configs, settings: Settings | None = None) -> Suite:
    """Read a CSV or a workbook as a suite."""
    return _FileReader(path, configs, settings or configs.settings_for(path)).suite()


class _FileReader:
    """Reads one file, and decides which of its sheets are run."""

    def __init__(self, path: Path, configs: Configs, settings: Settings) -> None:
        self._path, self._configs, self._settings = path, configs, settings
        check_roles(settings, configs.registry.checks)
        self._finder = HeaderFinder(settings)
        try:
            data = file_bytes(path)
            self._table = parse_table(path, data, settings.encoding, self._finder.score)
        except SetupError as error:
            # A huge or malformed eval_scores.csv that is not a suite must not cause an error.
            raise NotASuite(str(error)) if self._finder.rules_out(path) else error from None
        self._digest = file_digest(data)
        self._suite = Suite(path=path, cases=[], settings=settings, warnings=self._table.warnings)

    def suite(self) -> Suite:
        """Read each sheet that has prompts, and account for the others."""
        grids = list(self._chosen_grids())
        headers = [self._finder.find(grid) for grid in grids]
        has_sure_header = any(header and not header.is_doubtful for header in headers)
        pairs = list(zip(grids, headers, strict=True))
        has_prompts = any(header and self._columns(grid, header).has_plain_prompts for grid, header in pairs)
        taken, others = [], []
        for grid, header in pairs:
            if header and header.is_doubtful and has_sure_header and not self._settings.sheets:
                header = None
            if not header or not (columns := self._columns(grid, header)).prompt:
                others.append((grid, header))
            elif not (has_prompts and self._may_be_notes(grid, header, columns)):
                self._read(grid, header, columns)
                taken.append(columns)
        for grid, header in others:
            self._skip(grid, header, is_alone=not taken)
        if not taken:
            raise self._no_suite(grids)
        self._suite.warnings += check_named_columns(self._path, taken, self._settings)
        if not self._suite.cases:
            raise SetupError(f"{Place(self._path)}: the file has a header but no prompts. Add a row.")
        if ignored := [f"{name!r} ({why})" for name, why in self._suite.ignored.items()]:
            self._suite.notes.append(f"{Place(self._path)}: skipped the sheets {', '.join(ignored)}")
        return self._suite

    def _chosen_grids(self) -> Iterator[Grid]:
        """Yield the sheets that `sheets:` names, or else the visible ones."""
        grids = self._table.grids
        wanted = [] if self._table.dialect else as_list(self._settings.sheets)
        titles = {normalise(grid.name or ""): grid.name or "" for grid in grids}
        for name in wanted:
            if normalise(name) not in titles:
                raise SetupError(f"{Place(self._path)}: it has no sheet `{name}`. {suggest(name, titles.values())}")
        for grid in grids:
            if normalise(grid.name or "") in map(normalise, wanted):
                yield grid
            elif wanted or grid.hidden:
                self._suite.ignored[grid.name] = "not in `sheets`" if wanted else "hidden"
            elif not is_summary(grid):
                yield grid

    def _columns(self, grid: Grid, header: Header) -> Columns:
        """Return the roles of a sheet's columns."""
        if len(grid.rows) * grid.width > MAX_CELLS:
            raise SetupError(f"{Place(self._path, grid.name)}: {TOO_MANY_CELLS}")
        return Columns(grid, header, self._settings, self._configs.registry.checks, Place(self._path, grid.name))

    def _may_be_notes(self, grid: Grid, header: Header, columns: Columns) -> bool:
        """Skip a sheet of goals with no expectations, and return True: it may be a plan for the other sheets."""
        if self._settings.sheets or names.GOAL in self._settings.columns or columns.has_plain_prompts:
            return False
        if any(map(names.is_plain_expectation, header.cells)):
            return False
        why = f"the sheet has `{columns.names[columns.prompt[0]]}`, but no column of expectations"
        self._suite.ignored[grid.name] = why
        self._suite.warnings.append(
            f"{Place(self._path, grid.name)} is not run: {why}. To run it anyway, list it with the other sheets under "
            "`sheets:`."
        )
        return True

    def _read(self, grid: Grid, header: Header, columns: Columns) -> None:
        """Add one sheet's cases, layout, notes and warnings to the suite."""
        suite, place = self._suite, Place(self._path, grid.name)
        # The results file of a headerless CSV has an added header row.
        shift = 0 if self._settings.header else header.row
        # llmeval-out/latest is a link, which will point at this run by the time that it writes.
        will_move = any(folder.name == "latest" and folder.is_symlink() for folder in self._path.parents)
        layout = Layout(
            digest=self._digest,
            header=header.row,
            prompt=columns.prompt,
            with_role=columns.with_role,
            in_template=[columns.names[index] for index in columns.template.values()],
            number=next((columns.names[index] for index in columns.roles.get(names.CASE_NUMBER, ())), None),
            answers=columns.roles.get("answer", ()),
            skip_rows=[row + shift for row in as_list(self._settings.skip_rows)],
            dialect=self._table.dialect,
            source=os.path.relpath(self._path.resolve(), self._path.parent) if will_move else None,
        )
        refuse_chat_log(columns)
        warnings = review_unused(columns)
        rows = Rows(self._path, grid, layout, columns, self._settings, self._configs)
        suite.cases += rows.cases()
        suite.layouts[grid.name] = layout.to_dict()
        remarks = [columns.describe(), *([f"the header is row {header.row}"] if header.row > 1 else [])]
        if titles := section_titles(grid, header.row):
            remarks.append(f"skipped the merged titles in {rows_in_words(titles)}")
        if rows.without_prompt:
            remarks.append(f"no prompt in {rows_in_words(rows.without_prompt)}")
        suite.notes.append(f"{place}: {'; '.join(remarks)}")
        suite.warnings += [*warnings, *rows.warnings.values()]

    def _skip(self, grid: Grid, header: Header | None, *, is_alone: bool) -> None:
        """Skip a sheet with no prompt column, or refuse it if it was meant to be run.

        A sheet that is dropped for a typo in its header would be a false pass.
        """
        cells = header.cells if header else _first_header(grid).cells
        place = Place(self._path, grid.name)
        expects = header and self._columns(grid, header).checks and sum(map(bool, cells)) > 1
        signs = (
            expects and (is_alone or any(map(names.is_plain_expectation, cells))),
            any(map(self._finder.resembles_prompt, cells)),
            # the sheet has a prompt column, but the template does not match it
            header and any(names.role_of(cell) == "prompt" for cell in cells),
            not self._table.dialect and self._settings.sheets,
        )
        if not any(signs):
            self._suite.ignored[grid.name] = "no prompt column"
            if expects:
                self._suite.warnings.append(f"{place} is not run: {self._no_prompt(grid, cells)}")
            return
        self._refuse_formulas_in_header(grid, header.row if header else next(iter(grid.rows), 0))
        if self._settings.prompt is not None:
            wanted = ", ".join(placeholders(self._settings.prompt)) or "no {{column}}"
            raise SetupError(
                f"{place}: the `prompt` template at {self._settings.places['prompt']} names {wanted}, but the columns "
                f"here are {', '.join(filter(None, cells))}. Use one of them in the template."
            )
        others = " To leave the sheet out, list the other sheets under `sheets:`." if len(self._table.grids) > 1 else ""
        raise SetupError(f"{place}: {self._no_prompt(grid, cells)}{others}")

    def _refuse_formulas_in_header(self, grid: Grid, header: int) -> None:
        """Refuse a header cell whose formula has no usable value."""
        for (row, column), problem in grid.broken.items():
            if row == header:
                raise SetupError(f"{Place(self._path, grid.name)}: cell {cell_name(row, column)} {problem}")

    def _no_suite(self, grids: Sequence[Grid]) -> SetupError:
        """Return the error for a file in which no sheet has prompts."""
        grid = max(grids, key=lambda grid: len(grid.rows), default=Grid())
        if not grid.rows:  # a failed export must not look like a suite that passed
            return SetupError(f"{Place(self._path)}: the file is empty. Add a `Prompt` column on a visible sheet.")
        try:
            refuse_chat_log(self._columns(grid, _first_header(grid)))
        except SetupError as error:
            return NotASuite(str(error))
        return NotASuite(f"{Place(self._path, grid.name)}: {self._no_prompt(grid, _first_header(grid).cells)}")

    def _no_prompt(self, grid: Grid, headers: Sequence[str]) -> str:
        """Describe a sheet with no prompt column, and suggest one from its headers and its values."""
        header = self._finder.find(grid) or _first_header(grid)
        rows = (cells for number, cells in grid.rows.items() if number > header.row)
        return no_prompt_column(self._path, headers, list(itertools.islice(rows, 200)))


def _first_header(grid: Grid) -> Header:
    """Return the fullest of the first five rows, since a title may stand above the header."""
    row = max(itertools.islice(grid.rows, 5), key=lambda number: sum(map(bool, grid.rows[number])), default=0)
    return Header(row, headers_of(grid, row))
