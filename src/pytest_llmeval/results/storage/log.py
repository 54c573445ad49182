"""A run's results.jsonl while the run lasts."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Mapping, Sequence
from typing import Any

from ...core.model.records import Record
from ..withdrawing import with_withdrawals
from .earlier_run import SPARE_NAME
from .folder import OutputFolder
from .results_file import FILE_NAME, write_records
from .resuming import last_measured

_REPEATED_TEXTS = ("kind", "suite", "sheet", "model", "system", "run_id", "measured_at")


class ResultsLog:
    """Writes each result as it finishes, from any thread, and puts the file in item order at the end.

    What the run holds and does not report, such as a resumed run's results for cases that it has not reached,
    is in a spare file beside it. So a run that is resumed twice, or only in part, loses nothing.
    """

    def __init__(self, folder: OutputFolder, earlier: Sequence[Record]) -> None:
        self._folder = folder
        self._earlier = earlier
        self._lock = threading.Lock()
        self._early: dict[tuple[str, int], Record] = {}
        self._takes_early = self._is_in_order = True
        self._has_begun = False
        self._texts: dict[str, str] = {}
        self._layouts: dict[tuple[str, str | None], Mapping[str, Any] | None] = {}
        self.attempts: list[Record] = []  # in the order of their reports
        self.withdrawn: list[Record] = []  # those that became ERRORs after their reports

    def add_early(self, record: Record, line: str) -> None:
        """Its item has not had its turn yet. If it cannot be written, `add` will say so then."""
        with self._lock, contextlib.suppress(OSError):
            if self._takes_early:
                self._is_in_order = False
                self._write(record, line)
                self._early[record.nodeid, record.attempt] = record

    def add(self, record: Record, line: str) -> None:
        with self._lock:
            self._share_what_repeats(record)
            if "failed_teardown" in record.details:  # it replaces the item's last result
                last = max(index for index, one in enumerate(self.attempts) if one.nodeid == record.nodeid)
                self.attempts[last], self._is_in_order = record, False
            else:
                self.attempts.append(record)
            if self._early.pop((record.nodeid, record.attempt), None) != record:
                self._write(record, line)

    def left_waiting(self) -> list[Record]:
        """The results whose items never had their turn. No more are taken after this."""
        with self._lock:
            self._takes_early = False
            return sorted(self._early.values(), key=lambda r: (r.suite, r.sheet or "", r.row or r.line or 0, r.nodeid))

    def finish(self) -> None:
        """If a file cannot be replaced, it still holds every result."""
        if not self._has_begun:
            return
        waiting = self.left_waiting()
        before, count = [*self.attempts, *waiting], len(self.attempts)
        after = with_withdrawals(before)
        self.withdrawn = [new for old, new in zip(before, after, strict=True) if new is not old]
        self.attempts[:], waiting = after[:count], after[count:]
        reported = {record.nodeid for record in last_measured(self.attempts)}
        spare = [record for record in last_measured([*self._earlier, *waiting]) if record.nodeid not in reported]
        with contextlib.suppress(OSError):
            if spare:
                write_records(self._folder.path / SPARE_NAME, spare)
            else:
                (self._folder.path / SPARE_NAME).unlink(missing_ok=True)
            if self.withdrawn or not self._is_in_order:
                self._folder.close_results()
                write_records(self._folder.path / FILE_NAME, self.attempts)

    def _share_what_repeats(self, record: Record) -> None:
        """Every record is kept to the end, and comes with its own copy of what its whole suite has in common."""
        texts = self._texts
        for name in _REPEATED_TEXTS:
            if text := getattr(record, name):
                setattr(record, name, texts.setdefault(text, text))
        record.vars = {texts.setdefault(name, name): value for name, value in record.vars.items()}
        layout = self._layouts.setdefault((record.suite, record.sheet), record.layout)
        if layout == record.layout:
            record.layout = layout

    def _write(self, record: Record, line: str) -> None:
        if not self._has_begun:
            self._folder.begin()
            if self._earlier:
                write_records(self._folder.path / SPARE_NAME, self._earlier)
            self._has_begun = True
        self._folder.append(record, line)
