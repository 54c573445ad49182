"""Describe where the header and the cases stand in a sheet, for the reader and for the results sheet."""

from __future__ import annotations

import dataclasses
import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..core.model.cells import header_key
from .grid import Dialect, Grid, column_letters, trimmed

SERIAL = "S/N"
OUTPUT, MODE, RESULT, NOTES = "Output", "Mode", "Evaluation Result", "Evaluation Notes"
OLD_REPLY, HUMAN_VERDICT, HUMAN_NOTES = "Baseline Reply", "Human Verdict", "Human Notes"
REMARKS = (RESULT, NOTES, OLD_REPLY, HUMAN_VERDICT, HUMAN_NOTES)  # the added columns that are about a reply
SUMMARY_TITLE = "Summary of the pytest-llmeval run"
_SERIAL_NAMES = "sn sno srno slno no nr n num serial serialno serialnumber row # 序号 序號 编号 編號 番号"


@dataclass(frozen=True, slots=True, kw_only=True)
class Layout:
    """The position of a sheet's header and columns. Each record of the sheet carries it as JSON."""

    digest: str  # the hash of the file when it was read
    header: int  # the header's row, or 0 if there is none
    prompt: Sequence[int]  # the columns that the prompt is made from
    with_role: Sequence[str] = ()  # the headers of the prompt, the checks, the id and the like
    in_template: Sequence[str] = ()  # the headers that a `prompt:` template names
    number: str | None = None  # the header of the case numbers
    answers: Sequence[int] = ()  # the columns of expected answers
    skip_rows: Sequence[int] = ()
    dialect: Dialect | None = None
    source: str | None = None  # the file's real path, relative to its folder, if it was reached through a link

    def to_dict(self) -> dict[str, Any]:
        """Return the layout as JSON, without its empty fields."""
        return {key: value for key, value in dataclasses.asdict(self).items() if value or key == "header"}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Layout:
        """Read a stored layout, ignoring unknown keys."""
        known = {key: value for key, value in data.items() if key in cls.__dataclass_fields__}
        known["dialect"] = Dialect(**data["dialect"]) if "dialect" in data else None
        return cls(**known)


def file_digest(data: bytes) -> str:
    """Return a short hash of a file's bytes."""
    return hashlib.sha256(data).hexdigest()[:16]


def name_before_approval(name: str) -> str:
    """Return the original's name or path, for a copy that `llmeval review --as-expected` wrote."""
    return re.sub(r"(?<![^/])(?:approved-)+([^/]+?)(?:-copy(?:-\d+)?)+(?=\.[^/]+$)", r"\1", name)


def is_serial(header: str) -> bool:
    """Return whether the header names a column of row numbers."""
    return header_key(header) in _SERIAL_NAMES.split()


def is_summary(grid: Grid) -> bool:
    """Return whether this is the summary sheet that is added to a results workbook."""
    return grid.cell(1, 0) == SUMMARY_TITLE


def is_results_header(cells: Sequence[str]) -> bool:
    """Return whether the header is that of a results sheet."""
    return any(cell.endswith((RESULT, NOTES)) for cell in cells)


def is_added_header(header: str) -> bool:
    """Return whether this column is one that a results sheet adds. A results sheet can be run again."""
    return header == SERIAL or header.endswith((f" {OUTPUT}", f" {MODE}", *REMARKS))


def headers_of(grid: Grid, row: int, *, top: int | None = None) -> list[str]:
    """Return each column's header, empty where it has none. A header of several rows starts at `top`."""
    levels = []
    for number in range(top or row, row + 1):
        cells = [" ".join(trimmed(cell).split()) for cell in grid.rows.get(number, ())]
        cells += [""] * (grid.width - len(cells))
        for area in grid.merges:
            if area.top <= number <= area.bottom:
                span = cells[area.left : area.right + 1]
                cells[area.left : area.right + 1] = span[:1] * len(span)
        levels.append(cells)
    return [" ".join(dict.fromkeys(filter(None, names))) for names in zip(*levels, strict=True)]


def unique_names(headers: Sequence[str]) -> list[str]:
    """Return a distinct name for each column. A column with an empty or repeated header is named by its letter."""
    names: dict[str, None] = {}
    for index, header in enumerate(headers):
        name = header or column_letters(index)
        while name in names:
            name = f"{name} ({column_letters(index)})"
        names[name] = None
    return list(names)


def body_rows(grid: Grid, layout: Layout) -> Iterator[tuple[int, list[str]]]:
    """Yield the rows below the header, without repeated headers, section titles, totals and `skip_rows`."""
    header = [header_key(cell) for cell in grid.rows.get(layout.header, ())]
    left_out = {*layout.skip_rows, *section_titles(grid, layout.header), *totals_rows(grid, layout)}
    first = next((index for index in layout.prompt if header[index : index + 1] not in ([], [""])), None)
    longest = 0 if first is None else 2 * len(grid.cell(layout.header, first)) + 10
    for number, cells in grid.rows.items():
        if number <= layout.header or number in left_out:
            continue
        may_repeat = first is not None and len(grid.cell(number, first)) < longest
        if may_repeat and header_key(grid.cell(number, first or 0)) == header[first or 0] and _repeats(cells, header):
            continue
        yield number, cells


def section_titles(grid: Grid, header: int) -> list[int]:
    """Return the rows that are one cell, merged across most of the table."""
    named = [index for index, cell in enumerate(grid.rows.get(header, ())) if cell and not is_added_header(cell)]
    return [
        area.top
        for area in grid.merges
        if area.top > header
        and sum(area.left <= index <= area.right for index in named) > max(1, len(named) / 2)
        and sum(map(bool, grid.rows.get(area.top, ()))) == 1
    ]


def totals_rows(grid: Grid, layout: Layout) -> list[int]:
    """Return the totals rows of the Excel tables that hold the prompts."""
    return [area.top for area in grid.totals if any(area.left <= index <= area.right for index in layout.prompt)]


def _repeats(cells: Sequence[str], header: Sequence[str]) -> bool:
    """Return whether a row repeats the header."""
    return all(header_key(cell) in ("", name) for cell, name in zip(cells, header, strict=False))
