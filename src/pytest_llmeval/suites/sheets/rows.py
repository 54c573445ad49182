"""The rows of one sheet → its cases."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from ...core.cases import EVERY_MODEL, Case, Turn
from ...core.cells import Row
from ...core.checks import CheckSpec
from ...core.errors import SetupError
from ...core.places import Place
from ...core.settings import Settings
from ...core.templates import render
from ...core.text import normalise
from ...tables.csv_file import undefused
from ...tables.grid import Grid, cell_name, trimmed
from ...tables.layout import OUTPUT, Layout, body_rows, is_results_header
from .. import fields
from ..config import Configs
from . import names
from .cell_checks import cell_check, doubts, split_items
from .columns import IGNORE, PROMPTFOO, Columns, setting
from .promptfoo import promptfoo_checks


class Rows:
    def __init__(
        self, path: Path, grid: Grid, layout: Layout, columns: Columns, settings: Settings, configs: Configs
    ) -> None:
        self._path, self._grid, self._layout, self._columns = path, grid, layout, columns
        self._settings, self._configs = settings, configs
        self._checks, self._prompt = columns.checks, columns.prompt
        self._present = [(index, columns.names[index]) for index in columns.present]
        self._expectations = frozenset(columns.names[index] for _, index in self._checks)
        is_results_csv = layout.dialect and is_results_header(columns.names)
        self._defused = [i for i, name in enumerate(columns.names) if is_results_csv and name.endswith(OUTPUT)]
        self._known_checks: dict[tuple[str, str], list[CheckSpec]] = {}
        self.warnings: dict[object, str] = {}  # the first of each kind
        self.without_prompt: list[int] = []

    def cases(self) -> list[Case]:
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
        self._settle_ids(cases)
        return cases

    def _refuse_broken_formulas(self, rows: Mapping[int, list[str]]) -> None:
        used = self._columns.used
        for (row, column), trouble in self._grid.broken.items():
            message = f"{Place(self._path, self._grid.name)}: cell {cell_name(row, column)} {trouble}"
            if row == self._layout.header or (row in rows and column in used):
                raise SetupError(message)
            if row in rows:
                self.warnings.setdefault("formula", message)

    def _refuse_if_too_long(self, cells: list[str]) -> None:
        dialect = self._layout.dialect
        if not dialect:
            return
        width = len(self._grid.rows[self._layout.header or next(iter(self._grid.rows))])
        # An empty cell too many is harmless, unless a comma in a sentence has pushed it there.
        if len(cells) > width and any([*map(trimmed, cells[width:]), *(cell[:1] == " " for cell in cells[1:width])]):
            raise SetupError(
                f"it has {len(cells)} cells, and the {'header' if self._layout.header else 'first row'} has {width}. "
                f"Put double quotes around a cell that holds {dialect.separator!r}."
            )

    def _case(self, place: Place, written: list[str]) -> Iterator[Case]:
        columns = self._columns
        cells = [trimmed(cell) for cell in written] + [""] * (len(columns.names) - len(written))
        if not any(cells[index] for index in self._prompt):
            if filled := [columns.names[index] for _, index in self._checks if cells[index]]:
                raise SetupError(
                    f"it has `{filled[0]}` but no prompt. Fill the prompt in, or leave the row out with "
                    f"`skip_rows: [{place.row}]` in llmeval.yaml."
                )
            if sum(map(bool, cells)) > 1:
                self.without_prompt.append(place.row or 0)
            return
        for index in self._defused:
            cells[index] = undefused(cells[index])
        if len(cells[self._prompt[0]]) < 40 and names.role_of(cells[self._prompt[0]]) and names.is_header_row(cells):
            raise SetupError("this is a second header, with other columns. Move its table to a sheet of its own.")
        row = Row([(name, cells[index]) for index, name in self._present], self._expectations)
        given = {role: "\n".join([cells[i] for i in indexes if cells[i]]) for role, indexes in columns.roles.items()}
        given = {role: text for role, text in given.items() if text}
        modes = {target: cells[index] for target, index in columns.modes.items() if cells[index]}
        turn = Turn(
            prompt=self._message(written, cells, row),
            context=given.get("context"),
            evidence=given.get("evidence"),
            images=tuple(map(self._image, split_items(given["image"], ";\n"))) if "image" in given else (),
            checks=tuple(
                spec for role, i in self._checks if cells[i] for spec in self._checks_in(role, i, cells[i], row, place)
            ),
        )
        yield Case(
            id=given.get("id") or given.get("description", ""),
            place=place,
            turns=(turn,),
            system=given.get("system"),
            conversation=given.get("conversation"),
            modes=modes | {EVERY_MODEL: given["mode"]} if "mode" in given else modes,
            vars=row,
            tags=fields.tags(given["tags"]) if "tags" in given else (),
            skip=fields.reasons(given["skip"]) if "skip" in given else None,
            xfail=fields.reasons(given["xfail"]) if "xfail" in given else None,
            critical=fields.is_yes(given["critical"]) if "critical" in given else None,
            repeat=self._count("repeat", given),
            min_pass=self._count("min_pass", given),
        )

    def _message(self, written: list[str], cells: list[str], row: Row) -> str:
        if self._settings.prompt is not None:
            named = {name: cells[index] for name, index in self._columns.template.items()}
            text = render(self._settings.prompt, {**self._settings.vars, **row, **named})
        else:
            text = cells[self._prompt[0]]
        roles = self._columns.roles
        if "prefix" not in roles and "suffix" not in roles:
            return text
        # Untrimmed: their spaces set them off from the prompt.
        prefix, suffix = ("".join(written[i] for i in roles.get(r, ()) if cells[i]) for r in ("prefix", "suffix"))
        return prefix + text + suffix

    def _checks_in(self, role: str, index: int, cell: str, row: Row, place: Place) -> list[CheckSpec]:
        if (known := self._known_checks.get((role, cell))) is not None:
            return known
        header = self._columns.names[index]
        try:
            if role == PROMPTFOO:
                specs = promptfoo_checks(cell, lambda text: render(text, {**self._settings.vars, **row}))
            else:
                specs = [spec] if (spec := cell_check(role, cell, self._configs)) else []
        except SetupError as error:
            raise SetupError(f"under `{header}`, {error}") from None
        for doubt in doubts(role, cell):
            self.warnings.setdefault((index, doubt[-20:]), f"{place}: under `{header}`, {doubt}")
        if "{{" not in cell:
            self._known_checks[role, cell] = specs
        return specs

    def _count(self, role: str, given: Mapping[str, str]) -> int | None:
        text = normalise(given.get(role, ""))
        if text in ("", "-", "n/a", "na", "nan"):
            return None
        if re.fullmatch(r"\d{1,5}(,0{1,2}|\.\d+)?(e\+?0?\d)?", text):
            number = float(text.replace(",", "."))
            if number >= 1 and number.is_integer():
                return int(number)
        header = self._columns.names[self._columns.roles[role][0]]
        raise SetupError(
            f"`{header}` must be a whole number from 1, not `{given[role]}`. If the column means something else, "
            f"put `{setting(IGNORE, header)}` in llmeval.yaml."
        )

    def _image(self, name: str) -> Path:
        name = name.replace("\\", "/")
        # A results file lies in an output folder below its input.
        folders = self._path.parents if ".results." in self._path.name else ()
        return next((folder / name for folder in folders if (folder / name).exists()), self._path.parent / name)

    def _settle_ids(self, cases: list[Case]) -> None:
        """A repeated `ID` is an error later on. These repeats are no mistakes."""
        (column,) = self._columns.roles.get("id", [None])
        if column is None or names.is_second_choice(self._columns.names[column]):
            counts = Counter(case.id for case in cases)
            for case in cases:
                case.id = case.id if counts[case.id] == 1 else ""
            return
        by_row = {case.place.row: case for case in cases}
        last = max(self._grid.rows)
        for area in self._grid.merges:
            if area.left == column:
                merged = [by_row[row] for row in range(area.top, min(area.bottom, last) + 1) if row in by_row]
                for number, case in enumerate(merged[1:], 2):
                    case.id = case.id and f"{case.id}-{number}"
