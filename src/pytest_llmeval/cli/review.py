"""Store the verdicts and notes that you typed into a results sheet, so that later runs use them."""

from __future__ import annotations

import argparse
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ..core.errors import SetupError
from ..core.places import Place, as_argument, find_rootdir, shown_path
from ..core.text import plural, printable, quoted
from ..reports.first_screen import counts_line, verdict_line
from ..reports.refreshing import refresh_reports
from ..reports.sheets.edits import note_reviewed
from ..reports.sheets.typed import header_score, review_rows
from ..results.reviews import Reviews
from ..results.storage.results_file import FILE_NAME
from ..suites.readers import SHEETS
from ..tables.layout import HUMAN_NOTES, HUMAN_VERDICT
from ..tables.reading import file_bytes, parse_table
from ._approved import write_approved_copies
from ._typed_rows import Typed, best_match


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument("sheet", type=Path, metavar="SHEET", help=f"a results sheet, with `{HUMAN_VERDICT}` filled in")
    parser.add_argument(
        "--as-expected", action="store_true", help="also copy the suite, with the passed replies as expected answers"
    )
    parser.add_argument(
        "--run", dest="results", type=Path, metavar="RUN", help="the run that wrote the sheet, if it is not found"
    )
    parser.add_argument("--rootdir", type=Path, help="pytest's rootdir, if the suite is not found")


def run(args: argparse.Namespace) -> int:
    """Store the sheet's reviews and return the exit code."""
    sheet = args.sheet.absolute()
    if sheet.is_dir() or sheet.suffix.lower() not in SHEETS.suffixes:
        raise SetupError(
            f"{Place(sheet)}: this is not a results sheet. Name a file such as prompts.results.xlsx in the run's "
            "folder. Only a suite in a CSV or a workbook has a results sheet."
        )
    data = file_bytes(sheet)
    rows = [row for grid in parse_table(sheet, data, score=header_score).grids for row in review_rows(grid)]
    if not rows:
        raise SetupError(f"{Place(sheet)}: it has no `{HUMAN_VERDICT}` column. Name a results sheet that a run wrote.")
    matched = best_match(sheet, rows, args.results)
    by_suite: dict[str, list[Typed]] = defaultdict(list)
    for typed in matched.typed:
        by_suite[typed.record.suite].append(typed)
    roots = {suite: _root_of(suite, sheet, args.rootdir) for suite in by_suite}
    for suite, own in by_suite.items():
        _say(*_store(roots[suite] / suite, own))
    if earlier := sum(row.is_from_earlier_run for row in rows):
        _say(f"Skipped {plural(earlier, 'verdict')} marked `earlier run`: the reply has changed since.")
    if matched.problems:
        _say(
            f"These rows were not stored (the run is {shown_path(matched.run)}):",
            *(f"  {problem}" for problem in matched.problems),
        )
        if matched.unmatched and not args.results:
            _say("If the sheet comes from another run, name that run's folder with --run.")
    else:
        note_reviewed(sheet, data)
    if not matched.typed and not matched.problems:
        _say(f"Nothing is typed under `{HUMAN_VERDICT}` or `{HUMAN_NOTES}`. Is the file saved?")
    if roots:
        _say(*_refresh(matched.run, next(iter(roots.values()))))
    if args.as_expected:
        _say(*write_approved_copies(by_suite, roots))
    return 1 if matched.problems else 0


def _say(*lines: str) -> None:
    """Print lines, with their control characters escaped."""
    print(printable("\n".join(lines)))


def _root_of(suite: str, sheet: Path, given: Path | None) -> Path:
    """Find the folder that the suite's path starts in."""
    if root := find_rootdir([suite], [sheet], given and given.absolute()):
        return root
    raise SetupError(
        f"the sheet's suite, {suite}, was not found. Use --rootdir to name the folder that this path starts in."
    )


def _store(suite: Path, typed: Sequence[Typed]) -> list[str]:
    """Save the reviews beside their suite and return the lines to print."""
    _refuse_contradictions(typed)
    reviews, lines = Reviews(suite), []
    for record, verdict, note in typed:
        earlier = reviews.add(record, verdict, note)
        if earlier and verdict and earlier.verdict not in (None, verdict):
            lines.append(f"{record.place}: {verdict} replaces {earlier.verdict}.")
        if earlier and note and earlier.note not in ("", note):
            lines.append(f"{record.place}: the note {quoted([note])} replaces {quoted([earlier.note])}.")
    reviews.save()
    return [*lines, f"Stored {plural(len(typed), 'review')} in {shown_path(reviews.path)}. Keep it beside your sheet."]


def _refresh(results: Path, root: Path) -> list[str]:
    """Bring the reports of the sheet's run up to date, and return the lines to print."""
    folder = results if results.is_dir() else results.parent
    if not (folder / "report.html").is_file() or (results != folder and results.name != FILE_NAME):
        return []
    try:
        run, files = refresh_reports(folder, root)
    except (SetupError, OSError) as error:
        return [f"The run's report was not updated: {error} For a new one, run `llmeval report {as_argument(folder)}`."]
    return [
        *(f"Updated {shown_path(path)}" for path in files),
        f"With these reviews: {verdict_line(run)}",
        counts_line(run),
    ]


def _refuse_contradictions(typed: Sequence[Typed]) -> None:
    """Raise SetupError if a row was copied and the copies have different reviews."""
    first: dict[str, Typed] = {}
    for one in typed:
        if first.setdefault(one.record.nodeid, one)[1:] != one[1:]:
            raise SetupError(f"{one.record.place}: the sheet shows this result twice, with two reviews. Delete one.")
