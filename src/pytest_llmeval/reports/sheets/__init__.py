"""Writes the results sheets: a copy of each sheet suite, with the replies and verdicts filled in."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from ...core.errors import SetupError, describe_exception
from ...core.model.records import Record
from ...core.places import shown_path
from ...results.run import RunResults
from ...tables.csv_file import defused, write_csv
from ...tables.layout import SERIAL, unique_names
from .edits import how_to_store, left_in_the_last_run, write_keeping_edits
from .filling import Filling
from .finding_runs import note_replies
from .source import Source, real_path, sheet_suites
from .typed import review_rows

_NAMES_TRIED = 20


def write_sheets(run: RunResults, folder: Path) -> list[Path]:
    """Write a results sheet for each sheet suite and return the paths."""
    suites = sheet_suites(run.records)
    inputs = [real_path(run.root, suite.records[0]) for suite in suites]
    written: list[Path] = []
    for name, records in suites:
        try:
            run.warnings += left_in_the_last_run(folder, name)
            source, data = _contents(run, records)
            written.append(_write(run, folder / name, data, taken=[*inputs, *written]))
            note_replies(written[-1], records)
            run.warnings += _typed_into_the_input(source, written[-1])
        except OSError as error:
            run.warnings.append(f"Could not write {shown_path(folder / name)}: {error.strerror}. See results.jsonl.")
    return written


def _contents(run: RunResults, records: Sequence[Record]) -> tuple[Source, bytes]:
    """Return a suite's sheets and its results file. If the input cannot be copied, the records rebuild it."""
    try:
        source = Source.from_file(run.root, records)
        return source, _filled(run, source)
    except SetupError as error:
        cause = str(error)
    except Exception as error:  # noqa: BLE001  (an odd workbook must not cost the replies)
        cause = f"{records[0].file} could not be copied ({describe_exception(error)})."
    run.warnings.append(f"{cause} So its results sheet has only the rows that ran, without your later edits.")
    source = Source.from_records(records)
    return source, _filled(run, source)


def _typed_into_the_input(source: Source, results: Path) -> Iterator[str]:
    """Yield a warning if the input holds typed verdicts, as when a tester works on in a results sheet."""
    for grid in source.table.grids:
        for row in review_rows(grid):
            records = source.rows.get(grid.name, {}).get(row.row, ())
            if records and (row.verdict or row.note) and not any(record.review for record in records):
                yield (
                    f"{source.records[0].file} has typed verdicts or notes, which this run did not apply. "
                    f"They are copied to {results.name}. Where the reply has changed, they are marked `earlier run`. "
                    f"{how_to_store(results)}"
                )
                return


def _filled(run: RunResults, source: Source) -> bytes:
    """Return the results file's bytes, in the format of the input."""
    if source.table.dialect:
        return _csv_results(run, source)
    from .workbook import workbook_results  # a CSV run need not load the XML libraries

    return workbook_results(run, source)


def _write(run: RunResults, wanted: Path, data: bytes, taken: Collection[Path]) -> Path:
    """Write a results file and return its path, which has a number if the wanted one is locked."""
    refusal: OSError | None = None
    for path in itertools.islice(_free_paths(wanted, taken), _NAMES_TRIED):
        try:
            write_keeping_edits(path, data, run.warnings)
        except (PermissionError, IsADirectoryError) as error:
            refusal = refusal or error
        else:
            if refusal:
                run.warnings.append(f"{shown_path(wanted)} is locked, so the results are in {path.name} beside it.")
            return path
    assert refusal
    raise refusal


def _free_paths(wanted: Path, taken: Collection[Path]) -> Iterator[Path]:
    """Yield the wanted path and numbered ones beside it, without those of the `taken` files."""
    numbered = (wanted.with_stem(f"{wanted.stem}.{number}") for number in itertools.count(2))
    for path in itertools.chain([wanted], numbered):
        if not (path.exists() and any(other.exists() and path.samefile(other) for other in taken)):
            yield path


def _csv_results(run: RunResults, source: Source) -> bytes:
    """Return the results file of a CSV suite."""
    assert source.table.dialect
    (grid,) = source.table.grids
    filling = Filling.of(grid, source.layouts[None], source.rows[None], run)
    rows = _csv_rows(filling)
    # A column with no header goes by its letter, so there it must stay in its place.
    serial = len(filling.headers)
    if filling.added.get(serial) == SERIAL and all(filling.headers):
        rows = ([row[serial], *row[:serial], *row[serial + 1 :]] for row in rows)
    return write_csv(rows, source.table.dialect)


def _csv_rows(filling: Filling) -> Iterator[list[str]]:
    """Yield the rows of a filled CSV."""
    grid, width = filling.grid, len(filling.headers) + len(filling.added)
    if not filling.header:
        yield [*unique_names(filling.headers), *map(defused, filling.added.values())]
    for number in range(1, max(grid.rows) + 1):
        own = grid.rows.get(number, [])
        cells = own + [""] * (width - len(own))
        for column, text in (filling.added if number == filling.header else filling.cells.get(number, {})).items():
            cells[column] = defused(text)
        yield cells
