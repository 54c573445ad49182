"""A run's results.jsonl while the run lasts."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Mapping, Sequence
from typing import Any

from ...core.model.records import Record
from ..withdrawing import with_withdrawals
from .folder import OutputFolder
from .resuming import last_measured

_REPEATED_TEXTS = ("kind", "suite", "sheet", "model", "system", "run_id", "measured_at", "judge")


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
        self._texts: dict[str, str] = {}
        self._layouts: dict[tuple[str, str | None], Mapping[str, Any] | None] = {}
        self.attempts: list[Record] = []  # in the order of their reports
        self.withdrawn: list[Record] = []  # those that became ERRORs after their reports

    def add_early(self, record: Record, line: str) -> None:
        """Write a result whose item has not had its turn yet. If that fails, `add` will say so later."""
        with self._lock, contextlib.suppress(OSError):
            if self._takes_early:
                self._is_in_order = False
                self._write(record, line)
                self._early[record.nodeid, record.attempt] = record

    def add(self, record: Record, line: str) -> None:
        """Write the result of an item that has been reported, unless it is on disk already."""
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
        """Return the results whose items never had their turn. No more are taken after this."""
        with self._lock:
            self._takes_early = False
            return sorted(self._early.values(), key=lambda r: (r.suite, r.sheet or "", r.row or r.line or 0, r.nodeid))

    def finish(self) -> None:
        """Apply withdrawals and put the file in item order. If it cannot be replaced, it still has every result."""
        if not self._folder.has_results:
            return
        waiting = self.left_waiting()
        before, count = [*self.attempts, *waiting], len(self.attempts)
        after = with_withdrawals(before)
        self.withdrawn = [new for old, new in zip(before, after, strict=True) if new is not old]
        self.attempts[:], waiting = after[:count], after[count:]
        reported = {record.nodeid for record in last_measured(self.attempts)}
        spare = [record for record in last_measured([*self._earlier, *waiting]) if record.nodeid not in reported]
        with contextlib.suppress(OSError):
            self._folder.note_the_end()
            self._folder.keep_spare(spare)
            if self.withdrawn or not self._is_in_order:
                self._folder.rewrite(self.attempts)

    def _share_what_repeats(self, record: Record) -> None:
        """Save memory by sharing the texts that the records of a suite have in common."""
        texts = self._texts
        for name in _REPEATED_TEXTS:
            if text := getattr(record, name):
                setattr(record, name, texts.setdefault(text, text))
        record.vars = {texts.setdefault(name, name): value for name, value in record.vars.items()}
        record.inputs = {texts.setdefault(k, k): texts.setdefault(v, v) for k, v in record.inputs.items()}
        layout = self._layouts.setdefault((record.suite, record.sheet), record.layout)
        if layout == record.layout:
            record.layout = layout

    def _write(self, record: Record, line: str) -> None:
        """Append a record to the results, which the first one opens."""
        if not self._folder.has_results:
            self._folder.open(self._earlier)
        self._folder.append(record, line)
