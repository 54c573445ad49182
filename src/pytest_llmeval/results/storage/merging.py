"""Merges several results files into one run."""

from __future__ import annotations

import base64
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from ...core.errors import SetupError
from ...core.model.records import Outcome, Record
from ...core.places import Place, find_rootdir
from ...core.project_files import snapshot_path
from ...core.text import plural
from ..gates.run_gates import Gates
from ..run import RunResults, was_cut_short
from .results_file import read_records

_OUR_ATTACHMENT = re.compile(r"screenshots/[\w-]+\.png|\.llmeval-project-\w+\.json")
_BEST_TO_WORST = (Outcome.SKIPPED, Outcome.RECORDED, Outcome.PASS, Outcome.NEEDS_REVIEW, Outcome.FAIL, Outcome.ERROR)


def merged_run(paths: Sequence[Path], root: Path | None) -> RunResults:
    """Read several results files as one run."""
    by_run: dict[str, dict[object, Record]] = defaultdict(dict)
    for path in paths:
        records = read_records(path)
        if not records:
            raise SetupError(f"{Place(path)}: there is no result here, because the run stopped before its first one.")
        attach_files(records, path if path.is_dir() else path.parent)
        for record in records:
            by_run[record.run_id][record.suite, record.nodeid, record.attempt] = record
    ordered = worst_last([record for records in by_run.values() for record in records.values()], Gates())
    interrupted = any(was_cut_short(list(records.values())) for records in by_run.values())
    run = RunResults(
        ordered, root or find_rootdir({r.suite for r in ordered}, paths) or Path.cwd(), interrupted=interrupted
    )
    if repeated := sum(len(runs) > 1 for runs in _by_item(ordered)):
        run.warnings.append(f"{plural(repeated, 'case')} ran in more than one of the runs. The worst outcome counts.")
    return run


def worst_last(records: Iterable[Record], gates: Gates) -> list[Record]:
    """Order the records so that the worst run of each item comes last, which is the one that counts.

    Merging must not hide a failure, even behind one that is tolerated.
    """

    def severity(attempts: list[Record]) -> tuple[bool, bool, int]:
        last = attempts[-1]
        return last.outcome is Outcome.ERROR, gates.would_fail(last), _BEST_TO_WORST.index(last.outcome)

    ordered = []
    for runs in _by_item(records):
        if len(runs) > 1:
            runs.sort(key=severity)
        ordered += [record for attempts in runs for record in attempts]
    return ordered


def _by_item(records: Iterable[Record]) -> list[list[list[Record]]]:
    """Group the records by item, and each item's attempts by run."""
    items: dict[object, dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        items[record.suite, record.nodeid][record.run_id].append(record)
    return [list(runs.values()) for runs in items.values()]


def attach_files(records: Sequence[Record], folder: Path) -> None:
    """Load the screenshots and project snapshots that records name, so that they can be written to another folder."""
    snapshots: set[str] = set()
    for record in records:
        names = {turn.screenshot for turn in record.turns() if turn.screenshot}
        if (project := record.inputs.get("project")) and project not in snapshots:
            snapshots.add(project)
            names.add(snapshot_path(project))
        for name in names:
            if _OUR_ATTACHMENT.fullmatch(name) and (folder / name).is_file():
                record.attachments[name] = base64.b64encode((folder / name).read_bytes()).decode()
