"""Reads an earlier run's results for --llm-resume and --llm-retest, and refuses unfair uses of a retest."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...core.errors import SetupError
from ...core.flags import NEED_FIRST_TRIES, WHY_FIRST_TRIES, flag_of
from ...core.model.records import Outcome, Record
from ...core.places import Place
from ...core.text import plural
from ..run import RunResults
from .earlier_run import SPARE_NAME
from .merging import attach_files
from .results_file import FILE_NAME, read_records


def read_earlier_results(run: Path) -> list[Record]:
    """Read the last result of each case from a run's folder or results.jsonl, and its spare file."""
    results = run / FILE_NAME if run.is_dir() else run
    records = read_spare_results(run)
    if results.exists() or not records:
        records += read_records(results)
    if not records:
        raise SetupError(f"{Place(run)}: there is no result here, because the run stopped before its first one.")
    records = last_measured(records)
    attach_files(records, results.parent)
    return records


def read_spare_results(run: Path) -> list[Record]:
    """Read the results that a run keeps for a later resume, and does not report."""
    results = run / FILE_NAME if run.is_dir() else run
    spare = results.with_name(SPARE_NAME)
    return read_records(spare) if results.name == FILE_NAME and spare.is_file() else []


def last_measured(records: Iterable[Record]) -> list[Record]:
    """Return each case's last record that has samples. A case that was not asked keeps its earlier one."""
    found: dict[str, Record] = {}
    for record in records:
        if record.kind != "python" and record.samples:
            found.pop(record.nodeid, None)
            found[record.nodeid] = record
    return list(found.values())


def earlier_warnings(earlier: Iterable[Record], run: RunResults) -> list[str]:
    """Return the earlier run's warnings, such as about its judge, if any of its results is kept."""
    if not any(record.kept for record in run.records):
        return []
    warnings = dict.fromkeys(warning for record in earlier for warning in record.warnings)
    return [f"In the earlier run: {warning}" for warning in warnings if warning not in run.warnings]


def require_first_tries(records: Iterable[Record], flags: Mapping[str, Any]) -> None:
    """Raise SetupError if these flags would treat a retest's results as a fair sample."""
    for name in NEED_FIRST_TRIES:
        if flags.get(name):
            refuse_retested(records, f"be used with {flag_of(name)}")
            return


def refuse_retested(records: Iterable[Record], use: str) -> None:
    """Raise SetupError if any of the records was retested. `use` completes "These results cannot ..."."""
    retested = list(dict.fromkeys(record.nodeid for record in records if record.failed_tries))
    if retested:
        raise SetupError(
            f"These results cannot {use}, because --llm-retest gave {plural(len(retested), 'case')} another try "
            f"({retested[0]}{' and others' if retested[1:] else ''}). {WHY_FIRST_TRIES} "
            "Use the run before the retest, or make a new one."
        )


def passed_after_retest(records: Iterable[Record]) -> list[Record]:
    """Return the cases that passed only when they were asked again."""
    return [record for record in records if record.failed_tries and record.outcome is Outcome.PASS]


def origins_in_words(records: Sequence[Record]) -> list[str]:
    """Return the headline's sentences on kept and retested results."""
    sentences = []
    if times := sorted(record.measured_in_words for record in records if record.kept):
        when = times[0] if times[0] == times[-1] else f"{times[0]} to {times[-1]}"
        sentences.append(f"Kept from an earlier run: {plural(len(times), 'result')}, measured {when}.")
    if lucky := passed_after_retest(records):
        sentences.append(f"{plural(len(lucky), 'case')} passed only after a retest.")
    return sentences
