"""A CSV or XLSX file → its cases, as written. `load_suite` adds ids and defaults."""

from __future__ import annotations

import csv
from pathlib import Path

from ..core.cases import Case, Suite, Turn
from ..core.checks import CheckSpec
from ..core.errors import NotASuite
from ..core.places import Place
from . import fields
from .config import Configs

_CHECKS = {"expected keywords": "keywords", "forbidden keywords": "forbidden"}
_TEXT_CHECKS = {"expected answer": "answer", "rubric": "rubric", "expected label": "label"}


def _grids(path: Path) -> dict[str | None, list[list[str]]]:
    if path.suffix.lower() != ".xlsx":
        with path.open(encoding="utf-8-sig", newline="") as file:
            return {None: list(csv.reader(file))}
    import openpyxl

    return {
        sheet.title: [["" if value is None else str(value) for value in row] for row in sheet.values]
        for sheet in openpyxl.load_workbook(path, data_only=True).worksheets
    }


def read_sheet_suite(path: Path, configs: Configs) -> Suite:
    cases = []
    for sheet, (header, *rows) in _grids(path).items():
        for number, row in enumerate(rows, 2):
            cells = {name.lower(): cell for name, cell in zip(header, row, strict=False) if cell}
            if "prompt" not in cells:
                continue
            checks = [CheckSpec(c, list(fields.tags(cells[name]))) for name, c in _CHECKS.items() if name in cells]
            checks += [CheckSpec(c, cells[name]) for name, c in _TEXT_CHECKS.items() if name in cells]
            case = Case(
                id=cells.get("id", ""),
                place=Place(path, sheet, number),
                turns=(Turn(prompt=cells["prompt"], context=cells.get("context"), checks=tuple(checks)),),
                system=cells.get("system"),
                conversation=cells.get("conversation"),
                modes=fields.modes(cells.get("mode")),
                vars=dict(zip(header, row, strict=False)),
                tags=fields.tags(cells.get("tags")),
                skip=fields.reasons(cells.get("skip")),
                xfail=fields.reasons(cells.get("xfail")),
            )
            cases.append(case)
    if not cases:
        raise NotASuite(f"{Place(path)}: no `Prompt` column.")
    return Suite(path=path, cases=cases, settings=configs.settings_for(path))
