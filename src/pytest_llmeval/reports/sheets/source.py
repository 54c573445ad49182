"""Reads the sheets that the results go into. If the input has changed, they are rebuilt from the records."""

from __future__ import annotations

import dataclasses
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ...core.errors import SetupError
from ...core.model.records import Record
from ...tables.csv_file import reread_csv
from ...tables.grid import Dialect, Grid, Table
from ...tables.layout import Layout, file_digest
from ...tables.reading import file_bytes, parse_table


@dataclass(frozen=True, slots=True)
class Source:
    """One suite's sheets, with the records of each row."""

    table: Table
    data: bytes | None  # the input's, if the table is read from it
    layouts: dict[str | None, Layout]  # of the sheets that have records
    rows: dict[str | None, dict[int, list[Record]]]
    records: Sequence[Record]

    @classmethod
    def from_file(cls, root: Path, records: Sequence[Record]) -> Source:
        """Read the sheets from the input. Raise SetupError if it has changed, since rows may have moved."""
        path, layouts = real_path(root, records[0]), _layouts(records)
        data = file_bytes(path)
        if {(record.layout or {})["digest"] for record in records} != {file_digest(data)}:
            raise SetupError(f"{records[0].file} has changed since it was read.")
        dialect = layouts[records[0].sheet].dialect
        table = reread_csv(data, dialect) if dialect else parse_table(path, data)
        return cls(table, data, layouts, _by_row(records), records)

    @classmethod
    def from_records(cls, records: Sequence[Record]) -> Source:
        """Rebuild the sheets from the cells that the records hold."""
        layouts, grids, rows = _layouts(records), [], {}
        for sheet, by_row in _by_row(records).items():
            rows[sheet] = {number: by_row[row] for number, row in enumerate(sorted(by_row), 2)}
            headers = list(dict.fromkeys(header for same in by_row.values() for header in same[0].vars))
            cells = {n: [str(same[0].vars.get(header, "")) for header in headers] for n, same in rows[sheet].items()}
            grids.append(Grid(sheet, {1: headers, **cells}))
            layouts[sheet] = dataclasses.replace(layouts[sheet], header=1, prompt=(), answers=(), skip_rows=())
        dialect = layouts[records[0].sheet].dialect
        table = Table(grids, dialect and Dialect(separator=dialect.separator, declared=dialect.declared))
        return cls(table, None, layouts, rows, records)


class SheetSuite(NamedTuple):
    """The records of a suite that gets a results sheet."""

    results: Path  # of that sheet, within the output folder
    records: list[Record]


def sheet_suites(records: Iterable[Record]) -> list[SheetSuite]:
    """Group the records of sheet rows by suite, and name each suite's results file."""
    by_suite: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        if record.layout and record.row:
            by_suite[record.suite].append(record)
    alike = Counter(_results_name(own[0]).casefold() for own in by_suite.values())
    suites = []
    for suite, own in by_suite.items():
        name = _results_name(own[0])
        folders = [part for part in PurePosixPath(suite).parent.parts if part not in ("..", "/") and ":" not in part]
        suites.append(SheetSuite(Path(*folders, name) if alike[name.casefold()] > 1 else Path(name), own))
    return suites


def _results_name(record: Record) -> str:
    """Name the results file after the suite, since two suites may take their cases from one file."""
    stem = re.sub(r"\.results(\.previous)?(\.\d+)?$", "", PurePosixPath(record.suite).stem)
    return f"{stem}.results{PurePosixPath(record.file).suffix.lower()}"


def real_path(root: Path, record: Record) -> Path:
    """Return the path of the file that holds a record's row."""
    path = root / record.suite
    source = (record.layout or {}).get("source")
    return Path(os.path.normpath(path.parent / source)) if source else path


def _layouts(records: Sequence[Record]) -> dict[str | None, Layout]:
    """Return the layout of each sheet."""
    written = {record.sheet: record.layout or {} for record in records}
    return {sheet: Layout.from_dict(layout) for sheet, layout in written.items()}


def _by_row(records: Sequence[Record]) -> dict[str | None, dict[int, list[Record]]]:
    """Group records by sheet and row."""
    rows: dict[str | None, dict[int, list[Record]]] = defaultdict(dict)
    for record in records:
        rows[record.sheet].setdefault(record.row or 0, []).append(record)
    return dict(rows)
