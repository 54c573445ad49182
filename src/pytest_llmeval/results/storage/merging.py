"""Several results files as one run."""

from __future__ import annotations

import base64
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from ...core.errors import SetupError
from ...core.model.records import Outcome, Record
from ...core.places import Place
from ...core.text import plural
from ..gates.run_gates import Gates
from ..run import RunResults, was_cut_short
from .results_file import read_records

_MILD_TO_GRAVE = (Outcome.SKIPPED, Outcome.RECORDED, Outcome.PASS, Outcome.FAIL, Outcome.ERROR)


def merged_run(paths: Sequence[Path], root: Path | None) -> RunResults:
    by_run: dict[str, dict[object, Record]] = defaultdict(dict)
    for path in paths:
        records = read_records(path)
        if not records:
            raise SetupError(f"{Place(path)}: this holds no result. Its run stopped before the first one.")
        for record in records:
            attach_screenshots(record, path if path.is_dir() else path.parent)
            by_run[record.run_id][record.suite, record.nodeid, record.attempt] = record
    ordered = gravest_last([record for records in by_run.values() for record in records.values()], Gates())
    interrupted = any(was_cut_short(list(records.values())) for records in by_run.values())
    run = RunResults(ordered, root or find_root(ordered, paths), interrupted=interrupted)
    if repeated := sum(len(runs) > 1 for runs in _by_item(ordered)):
        run.warnings.append(f"{plural(repeated, 'item')} ran in more than one of the runs. The worst outcome counts.")
    return run


def gravest_last(records: Iterable[Record], gates: Gates) -> list[Record]:
    """The last record of an item counts, and merging must not hide a failure, even behind one that is tolerated."""

    def gravity(attempts: list[Record]) -> tuple[bool, bool, int]:
        last = attempts[-1]
        return last.outcome is Outcome.ERROR, gates.is_against(last), _MILD_TO_GRAVE.index(last.outcome)

    ordered = []
    for runs in _by_item(records):
        if len(runs) > 1:
            runs.sort(key=gravity)
        ordered += [record for attempts in runs for record in attempts]
    return ordered


def _by_item(records: Iterable[Record]) -> list[list[list[Record]]]:
    """For each item, its attempts in each run."""
    items: dict[object, dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        items[record.suite, record.nodeid][record.run_id].append(record)
    return [list(runs.values()) for runs in items.values()]


def attach_screenshots(record: Record, folder: Path) -> None:
    record.attachments = {
        turn.screenshot: base64.b64encode((folder / turn.screenshot).read_bytes()).decode()
        for turn in record.turns()
        if turn.screenshot
        and re.fullmatch(r"screenshots/[\w-]+\.png", turn.screenshot)
        and (folder / turn.screenshot).is_file()
    }


def find_root(records: Sequence[Record], runs: Sequence[Path] = ()) -> Path:
    """pytest's rootdir is the working directory, or the folder above it or above a run that holds the suites."""
    here = Path.cwd()
    folders = [here, *here.parents, *(folder for run in runs for folder in run.parents)]
    return next((folder for folder in folders if holds_a_suite(folder, records)), here)


def holds_a_suite(root: Path, records: Iterable[Record]) -> bool:
    return any((root / suite).exists() for suite in {record.suite for record in records})
