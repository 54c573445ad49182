"""The sheets that the results go into: the input if it is as it was, else its rows as the records have them."""

from __future__ import annotations

import dataclasses
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import SetupError
from ...core.records import Record
from ...tables.csv_file import reread_csv
from ...tables.grid import Dialect, Grid, Table
from ...tables.layout import Layout, file_digest
from ...tables.reading import file_bytes, parse_table


@dataclass(frozen=True, slots=True)
class Source:
    table: Table
    data: bytes | None  # the input's, if the table is read from it
    layouts: dict[str | None, Layout]  # of the sheets that have records
    rows: dict[str | None, dict[int, list[Record]]]
    records: Sequence[Record]

    @classmethod
    def from_file(cls, root: Path, records: Sequence[Record]) -> Source:
        """Raises SetupError if a row number may no longer mean the row that ran."""
        path, layouts = real_path(root, records[0]), _layouts(records)
        data = file_bytes(path)
        if {(record.layout or {})["digest"] for record in records} != {file_digest(data)}:
            raise SetupError(f"{records[0].file} has changed since it was read.")
        dialect = layouts[records[0].sheet].dialect
        table = reread_csv(data, dialect) if dialect else parse_table(path, data)
        return cls(table, data, layouts, _by_row(records), records)

    @classmethod
    def from_records(cls, records: Sequence[Record]) -> Source:
        layouts, grids, rows = _layouts(records), [], {}
        for sheet, by_row in _by_row(records).items():
            rows[sheet] = {number: by_row[row] for number, row in enumerate(sorted(by_row), 2)}
            headers = list(dict.fromkeys(header for same in by_row.values() for header in same[0].vars))
            cells = {n: [str(same[0].vars.get(header, "")) for header in headers] for n, same in rows[sheet].items()}
            grids.append(Grid(sheet, {1: headers, **cells}))
            layouts[sheet] = dataclasses.replace(layouts[sheet], header=1, prompt=(), skip_rows=())
        dialect = layouts[records[0].sheet].dialect
        table = Table(grids, dialect and Dialect(separator=dialect.separator, declared=dialect.declared))
        return cls(table, None, layouts, rows, records)


def real_path(root: Path, record: Record) -> Path:
    path = root / record.suite
    source = (record.layout or {}).get("source")
    return Path(os.path.normpath(path.parent / source)) if source else path


def _layouts(records: Sequence[Record]) -> dict[str | None, Layout]:
    written = {record.sheet: record.layout or {} for record in records}
    return {sheet: Layout.from_dict(layout) for sheet, layout in written.items()}


def _by_row(records: Sequence[Record]) -> dict[str | None, dict[int, list[Record]]]:
    rows: dict[str | None, dict[int, list[Record]]] = defaultdict(dict)
    for record in records:
        rows[record.sheet].setdefault(record.row or 0, []).append(record)
    return dict(rows)
