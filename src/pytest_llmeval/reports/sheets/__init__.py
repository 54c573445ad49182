"""Each sheet suite comes back as a copy of its file, with the replies and verdicts filled in."""

from __future__ import annotations

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PurePosixPath

from ...core.errors import SetupError, describe_exception
from ...core.files import write_atomically
from ...core.places import shown_path
from ...core.records import Record
from ...results.run import RunResults
from .csv_results import csv_results
from .source import Source, real_path

_NAMES_TRIED = 20


def write_sheets(run: RunResults, folder: Path) -> list[Path]:
    by_suite: dict[str, list[Record]] = defaultdict(list)
    for record in run.records:
        if record.layout and record.row:
            by_suite[record.suite].append(record)
    inputs = [real_path(run.root, records[0]) for records in by_suite.values()]
    alike = Counter(_results_name(records[0]).casefold() for records in by_suite.values())
    written: list[Path] = []
    for suite, records in by_suite.items():
        name = _results_name(records[0])
        folders = [part for part in PurePosixPath(suite).parent.parts if part not in ("..", "/") and ":" not in part]
        path = folder.joinpath(*(folders if alike[name.casefold()] > 1 else ()), name)
        try:
            written.append(_write(run, path, _contents(run, records), taken=[*inputs, *written]))
        except OSError as error:
            run.warnings.append(f"Could not write {shown_path(path)}: {error.strerror}. See results.jsonl.")
    return written


def _contents(run: RunResults, records: Sequence[Record]) -> bytes:
    try:
        return _filled(run, Source.from_file(run.root, records))
    except SetupError as error:
        cause = str(error)
    except Exception as error:  # noqa: BLE001  (an odd workbook must not cost the replies)
        cause = f"{records[0].file} could not be copied ({describe_exception(error)})."
    run.warnings.append(f"{cause} Its results sheet holds only the rows that ran, as they were then.")
    return _filled(run, Source.from_records(records))


def _filled(run: RunResults, source: Source) -> bytes:
    if source.table.dialect:
        return csv_results(run, source)
    from .workbook_results import workbook_results

    return workbook_results(run, source)


def _results_name(record: Record) -> str:
    """After the suite, since two suites may take their cases from one file."""
    stem = re.sub(r"\.results(\.\d+)?$", "", PurePosixPath(record.suite).stem)
    return f"{stem}.results{PurePosixPath(record.file).suffix.lower()}"


def _write(run: RunResults, wanted: Path, data: bytes, taken: Collection[Path]) -> Path:
    refusal: OSError | None = None
    for path in itertools.islice(_free_paths(wanted, taken), _NAMES_TRIED):
        try:
            write_atomically(path, data)
        except (PermissionError, IsADirectoryError) as error:
            refusal = refusal or error
        else:
            if refusal:
                run.warnings.append(f"{shown_path(wanted)} is locked, so the results are in {path.name} beside it.")
            return path
    assert refusal
    raise refusal


def _free_paths(wanted: Path, taken: Collection[Path]) -> Iterator[Path]:
    numbered = (wanted.with_stem(f"{wanted.stem}.{number}") for number in itertools.count(2))
    for path in itertools.chain([wanted], numbered):
        if not (path.exists() and any(other.exists() and path.samefile(other) for other in taken)):
            yield path
