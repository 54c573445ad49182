"""A worker's part in keeping results: those of an earlier run, and those that finish before their turn."""

from __future__ import annotations

import concurrent.futures
import dataclasses
import functools
import json
import sys
from collections.abc import Callable, Sequence

import pytest

from ...core.model.records import Outcome, Record
from ...core.model.targets import TargetSpec
from ...core.text import printable
from ...running.confirming import Confirming
from ...running.file_context import FileContext
from ...running.run_context import RunContext
from ...running.sampling import Resumable, Sampling
from ..collection import models
from ..collection.items import CaseItem
from ..collection.selection import notices_on
from ..marked.job import MARKED
from ..prefetch.early_results import EarlyResults
from ..reporting.controller import controller_of
from ..reporting.live_line import in_view
from ..state import data_of
from ..xdist.channel import ControllerLine
from .interruption import interrupt_on_sigterm, stop_worker
from .item_conditions import ItemConditions
from .item_gates import ItemGates, is_xfail
from .resuming import Decision, Resuming


class Keeping:
    """Wires resuming, early results and SIGTERM to one process that runs items."""

    def __init__(
        self,
        config: pytest.Config,
        run_context: RunContext,
        line: ControllerLine | None,
        gating: ItemGates,
        setup_of: Callable[[pytest.Item], FileContext],
        review: Callable[[pytest.Item, Record], None],
        identified: Callable[[pytest.Item, TargetSpec | None, Record], Record],
    ) -> None:
        """`identified` gives a record its item's names, and masks its secrets."""
        self._config, self._data = config, data_of(config)
        self._run_context = run_context
        self._line = line
        self._gating = gating
        self._review = review
        self._identified = identified
        self._early: EarlyResults | None = None
        self._targets_seen: set[TargetSpec] = set()
        conditions = ItemConditions(run_context, setup_of, gating)
        notify = run_context.dispatcher.notify
        self.resuming = Resuming(self._earlier(), conditions, review, notify, retests="retest" in self._data.flags)

    def begin(self, session: pytest.Session, items: Sequence[pytest.Function], targets: Sequence[TargetSpec]) -> None:
        """After collection, with the items that use a model."""
        if not items:
            return
        dispatcher = self._run_context.dispatcher
        known = len(dispatcher.warnings)
        self.resuming.survey([item for item in items if isinstance(item, CaseItem) or MARKED in item.stash])
        for target in targets:
            self._notify_of(target)
        interrupt_on_sigterm(self._config)
        if self._line:
            self._line.tell_started([self._run_context.secrets.mask(line) for line in dispatcher.warnings[known:]])
            self._data.from_controller["stop"].setcallback(lambda _: stop_worker(dispatcher.halted), endmarker=None)
            self._send_early_results(session, self._line.send_early)
        elif not self._data.is_worker:
            self._send_early_results(session, controller_of(self._config).receive_early)

    def introduce(self, target: TargetSpec) -> None:
        """For a target that a fixture has just given, which collection could not know."""
        for notice in self._notify_of(target):
            with in_view(self._config):
                print(printable(self._run_context.secrets.mask(f"\nllmeval: warning: {notice}")), file=sys.stderr)

    def watch(
        self,
        item: pytest.Function,
        target: TargetSpec | None,
        future: concurrent.futures.Future[Record],
        has_warned: Callable[[], bool],
    ) -> None:
        """The item has started before its turn."""
        if self._early:
            self._early.watch(item, future, functools.partial(self._complete, item, target, has_warned))

    def sampling_for(self, item: pytest.Function, target: TargetSpec | None, decision: Decision) -> Sampling:
        sampling = decision.sampling or self._gating.sampling_for(item, target)
        is_experiment = isinstance(item, CaseItem) and item.job.kind == "classification"
        if not isinstance(sampling, Confirming) or is_experiment:
            return sampling

        def keep_unconfirmed(record: Record) -> None:
            reason = "it failed, and the run stopped before that was confirmed"
            so_far = decision.stamped(dataclasses.replace(record, outcome=Outcome.ERROR, reason=reason))
            if self._early and (whole := self._complete(item, target, lambda: False, so_far)):
                self._early.send(whole)

        return Resumable(sampling, decision.unconfirmed, keep_unconfirmed)

    def forget(self, item: pytest.Item) -> None:
        if self._early:
            self._early.forget(item)

    def _earlier(self) -> Sequence[Record]:
        if not self._data.resumed:
            return []
        if self._data.is_worker:
            return [Record.from_dict(data) for data in json.loads(self._data.from_controller["earlier"])]
        return controller_of(self._config).earlier

    def _send_early_results(self, session: pytest.Session, send: Callable[[str], None]) -> None:
        self._early = EarlyResults(session, self._run_context.dispatcher.halted, send)
        self._config.pluginmanager.register(self._early)

    def _notify_of(self, target: TargetSpec) -> list[str]:
        """Returns the notices that are new."""
        if target in self._targets_seen:
            return []
        self._targets_seen.add(target)
        dispatcher = self._run_context.dispatcher
        notices = notices_on(target, self._run_context, is_resuming=self._data.resumed is not None)
        new = [notice for notice in notices if notice not in dispatcher.warnings]
        for notice in new:
            dispatcher.notify(notice)
        return new

    def _complete(
        self, item: pytest.Function, target: TargetSpec | None, has_warned: Callable[[], bool], finished: Record
    ) -> Record | None:
        """A copy, as the item's report would carry it."""
        raised = item.stash[MARKED].raised if MARKED in item.stash else None
        if isinstance(raised, pytest.skip.Exception) or (has_warned() and _has_error_filter(item)):
            return None
        record = Record.from_dict(json.loads(json.dumps(finished.to_dict(), default=str)))
        record.model = models.label_of(item, target)
        self._review(item, record)
        if isinstance(raised, pytest.xfail.Exception):
            record.xfail = str(raised)
        elif is_xfail(item):
            record.xfail = next(item.iter_markers("xfail")).kwargs.get("reason", "")
        record = self._identified(item, target, record)
        self._gating.gates.apply(record)
        return record


def _has_error_filter(item: pytest.Item) -> bool:
    """Then a warning that the test gave ahead of its turn may yet make it an ERROR."""
    config = item.config
    marked = (text for mark in item.iter_markers("filterwarnings") for text in mark.args)
    filters = (*config.getini("filterwarnings"), *(config.getoption("pythonwarnings", None) or ()), *marked)
    return any(text.startswith("error") for text in filters)
