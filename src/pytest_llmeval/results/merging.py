"""Several results files as one run."""

from __future__ import annotations

import base64
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ..core.errors import SetupError
from ..core.places import Place
from ..core.records import Outcome, Record
from ..core.text import plural
from .run import RunResults, was_cut_short
from .store import read_records

_MILD_TO_GRAVE = (Outcome.SKIPPED, Outcome.RECORDED, Outcome.PASS, Outcome.FAIL, Outcome.ERROR)


def merged_run(paths: Sequence[Path], root: Path | None) -> RunResults:
    by_run: dict[str, dict[object, Record]] = defaultdict(dict)
    for path in paths:
        records = read_records(path)
        if not records:
            raise SetupError(f"{Place(path)}: this holds no result. Its run stopped before the first one.")
        for record in records:
            _attach_screenshots(record, path if path.is_dir() else path.parent)
            by_run[record.run_id][record.suite, record.nodeid, record.attempt] = record
    attempts: dict[object, list[list[Record]]] = defaultdict(list)
    for records_of_run in by_run.values():
        own: dict[object, list[Record]] = defaultdict(list)
        for record in records_of_run.values():
            own[record.suite, record.nodeid].append(record)
        for item, tries in own.items():
            attempts[item].append(tries)
    # The last record of an item counts, so the gravest goes last: merging must not hide a failure.
    ordered = [
        record
        for groups in attempts.values()
        for tries in sorted(groups, key=lambda tries: _MILD_TO_GRAVE.index(tries[-1].outcome))
        for record in tries
    ]
    interrupted = any(was_cut_short(list(records.values())) for records in by_run.values())
    run = RunResults(ordered, root or find_root(ordered), interrupted=interrupted)
    if repeated := sum(len(groups) > 1 for groups in attempts.values()):
        run.warnings.append(f"{plural(repeated, 'item')} ran in more than one of the runs. The worst outcome counts.")
    return run


def _attach_screenshots(record: Record, folder: Path) -> None:
    record.attachments = {
        turn.screenshot: base64.b64encode((folder / turn.screenshot).read_bytes()).decode()
        for turn in record.turns()
        if turn.screenshot
        and re.fullmatch(r"screenshots/[\w-]+\.png", turn.screenshot)
        and (folder / turn.screenshot).is_file()
    }


def find_root(records: Sequence[Record]) -> Path:
    """pytest's rootdir is the working directory, or the folder above it that holds the suites."""
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / records[0].suite).exists()), here)
