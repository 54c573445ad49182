"""The rows of a results sheet that a person has typed into, each with its record."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..core.errors import SetupError
from ..core.model.records import Outcome, Record
from ..core.places import Place
from ..core.text import normalise, quoted
from ..reports.sheets.finding_runs import likely_runs
from ..reports.sheets.matching import RecordFinder
from ..reports.sheets.source import sheet_suites
from ..reports.sheets.typed import EARLIER, ReviewRow
from ..results.storage.results_file import FILE_NAME, latest, read_records
from ..tables.layout import HUMAN_VERDICT, RESULT
from ._labelled import VERDICTS


class Typed(NamedTuple):
    """A person's verdict or note on one result."""

    record: Record
    verdict: Outcome | None
    note: str


@dataclass
class Matched:
    """The result of matching a sheet's rows with one run."""

    run: Path
    typed: list[Typed] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # what was typed and cannot be stored
    unmatched: int = 0  # the rows that this run does not explain


def best_match(sheet: Path, rows: Sequence[ReviewRow], named_run: Path | None) -> Matched:
    """Match the rows with the run that explains most of them.

    Any run that recorded the same replies to the same rows will do, so the sheet may have been mailed around.
    """
    tried = []
    for run in [named_run] if named_run else likely_runs(sheet, (cell for row in rows for cell in row.cells.values())):
        try:
            records = _records_for(sheet, run)
        except SetupError:
            if named_run:
                raise
            continue  # some other tool's results.jsonl
        tried.append(_match(sheet, rows, run, RecordFinder(records)))
        if not tried[-1].unmatched:
            break
    if not tried:
        raise SetupError(f"{Place(sheet)}: the {FILE_NAME} of its run was not found. Name its folder with --run.")
    return min(tried, key=lambda matched: matched.unmatched)


def _records_for(sheet: Path, run: Path) -> list[Record]:
    """Return the records of the suite that the sheet is named after, or of all suites if it was renamed."""
    suites = sheet_suites(latest(read_records(run)))
    original = sheet.with_name(sheet.name.partition(".results")[0])
    named = []
    for suite in suites:
        parts = (*suite.results.parent.parts, suite.results.name.partition(".results")[0])
        if original.parts[-len(parts) :] == parts and suite.results.suffix == sheet.suffix.lower():
            named.append(suite)
    return [record for suite in named or suites for record in suite.records]


def _match(sheet: Path, rows: Sequence[ReviewRow], run: Path, finder: RecordFinder) -> Matched:
    """Find the record of each row, and sort what was typed into reviews and problems."""
    matched = Matched(run)
    for row in rows:
        place, is_typed = Place(sheet, row.sheet, row.row), bool(row.verdict or row.note)
        try:
            record = finder.find(row)
        except SetupError as error:
            if is_typed:
                matched.unmatched += 1
                matched.problems.append(f"{place}: {quoted(filter(None, (row.verdict, row.note)))}: {error}")
            continue
        if problem := _problem(row, record):
            matched.problems.append(f"{place}: {problem}")
        elif is_typed:
            matched.typed.append(Typed(record, _verdict(row), row.note))
    return matched


def _verdict(row: ReviewRow) -> Outcome | None:
    """Return the outcome that the typed verdict stands for."""
    if not row.verdict:
        return None
    return Outcome.PASS if VERDICTS[normalise(row.verdict)] else Outcome.FAIL


def _problem(row: ReviewRow, record: Record) -> str | None:
    """Say why a row's entry cannot be stored, or return None."""
    if row.verdict and normalise(row.verdict) not in VERDICTS:
        return f"`{HUMAN_VERDICT}` is {quoted([row.verdict])}. Write PASS or FAIL, or nothing."
    if (row.verdict or row.note) and record.outcome in (Outcome.ERROR, Outcome.SKIPPED):
        typed = quoted(filter(None, (row.verdict, row.note)))
        return f"{typed}: the result is {record.outcome}, which no review can change. Run the row again."
    if not row.verdict and _is_typed_over(row.cell(RESULT), record):
        return f"`{RESULT}` was changed to {quoted([row.cell(RESULT)])}. Put a verdict under `{HUMAN_VERDICT}`."
    return None


def _is_typed_over(result: str, record: Record) -> bool:
    """Tell whether a person has changed the result cell itself."""
    if not result or result.startswith(EARLIER) or "reviewed" in result:
        return False
    written = (record.outcome, record.review.checks_said if record.review else record.outcome)
    return not result.startswith(tuple(outcome.in_words for outcome in written))
