"""Turn a row or a marked test into its record: keep an earlier result, prefetch it, or run it in place."""

from __future__ import annotations

import dataclasses
import functools
import json
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeVar

import pytest

from ...core.concurrency.threads import WaitingThread
from ...core.model.records import Outcome, Record
from ...core.model.targets import TargetSpec
from ...results.decision import finish
from ...running.confirming import Confirming
from ...running.run_context import RunContext
from ...running.sampling import RunCase, Sampling
from .. import pytest_internals
from ..collection.items import CaseItem, LlmItem
from ..collection.selection import Totals
from ..prefetch.early_results import EarlyResults
from ..prefetch.prefetcher import Prefetcher, Started
from ..reporting import outcomes
from ..reporting.controller import controller_of
from ..state import data_of
from .gates import ItemGates
from .resuming import UNCONFIRMED, Decision, Resuming
from .targets import Targets

_T = TypeVar("_T")
_NOTICEABLE = 2.0  # seconds that running cases together would have saved


class CaseRunner:
    """Runs the cases of one process, and completes their records."""

    def __init__(
        self, config: pytest.Config, run_context: RunContext, targets: Targets, gating: ItemGates, totals: Totals
    ) -> None:
        self._data = data_of(config)
        self._run_context = run_context
        self._targets = targets
        self._gating = gating
        self._totals = totals
        self.resuming = Resuming(_earlier_results(config), run_context, gating, retests="retest" in self._data.flags)
        # the total time, and the longest
        self._serial_seconds: dict[str, tuple[float, float]] = defaultdict(lambda: (0, 0))
        self.prefetcher: Prefetcher | None = None  # from the first case on
        self.early_results: EarlyResults | None = None

    def run(self, case: CaseItem) -> None:
        """Run the case whose turn it is, and end pytest's call as its record says."""
        __tracebackhide__ = True
        target = self._targets.of_running(case)
        if case.runs_in_place:
            started = time.monotonic()
            record = self._run_in_place(case, target)
            self._advise(case, time.monotonic() - started)
        else:
            assert self.prefetcher is not None
            record = self.prefetcher.result(case, target, self._start)
            self._forget_early_result(case)
            case.take_turn(record)
        record.model = case.model_name(case.target)
        record = case.record = case.reviewed(record)
        case.raise_outcome(record)

    def finish(self, item: LlmItem) -> None:
        """Forget an item's work, now that it has its report."""
        self._forget_early_result(item)
        item.attempt += 1
        if self.prefetcher:
            self.prefetcher.drop(item)

    def identified(self, item: LlmItem, target: TargetSpec | None, record: Record) -> Record:
        """Return the record with its item's names and the run's totals, and with its secrets masked."""
        item.identify(record, target)
        record.run_id = self._data.run_id
        self._totals.write_into(record, item.node.path)
        return outcomes.masked(record, self._run_context.secrets)

    def sampling_unless_kept(self, case: CaseItem, target: TargetSpec) -> Sampling | None:
        """Return the case's sampling policy for a dry run, or None if it would keep an earlier result."""
        decision = self.resuming.decide(case, target, case)
        return None if decision.kept else decision.sampling or self._gating.sampling_for(case, target)

    def _start(self, case: CaseItem, target: TargetSpec | None, running: LlmItem) -> Started:
        """Start a case beside others, in an activity of its own. The running item lends its fixtures."""
        borrowed_loop = running.activity.borrowed_loop
        case.end_activity()
        case.activity.borrowed_loop = borrowed_loop
        case.compare_with(self._gating.references_for(case, target))
        decision = self.resuming.decide(case, target, running)
        with case.activity.as_current():
            run_control = case.overlapping(target, running, on_control=True) if case.control else None
            sampling = self._sampling_for(case, target, decision, run_control)
            ask = functools.partial(case.overlapping(target, running), sampling)
            future = self._run_context.loop.start(decision.result(ask))
        if self.early_results and case is not running:
            self.early_results.watch(case.node, future, functools.partial(self._completed_early, case, target))
        return Started(target, case.activity, future)

    def _run_in_place(self, case: CaseItem, target: TargetSpec | None) -> Record:
        """Run a case with nothing beside it, and its samples on this thread."""
        __tracebackhide__ = True
        in_place, loop = _InPlace(case, self._targets), self._run_context.loop
        case.compare_with(self._gating.references_for(case, target))
        decision = self.resuming.decide(case, target, case)
        run_control = functools.partial(case.run_in_place, in_place, on_control=True) if case.control else None
        ask = functools.partial(case.run_in_place, in_place, self._sampling_for(case, target, decision, run_control))
        # Outside the item's activity, which is stopped whenever a sample's fixtures are torn down.
        with in_place.waiting.as_current():
            return loop.wait(loop.start(decision.result(ask)), serving=in_place.waiting)

    def _advise(self, case: CaseItem, seconds: float) -> None:
        """Make the summary say why cases ran one at a time. If that is the default, say so only if it cost time."""
        why = case.why_in_place()
        if why is None or case.is_serial_by_choice:
            return
        total, longest = self._serial_seconds[why]
        total, longest = self._serial_seconds[why] = total + seconds, max(longest, seconds)
        if case.overlaps_by_default or case.concurrent or total - longest >= _NOTICEABLE:
            self._run_context.dispatcher.notify(f"Some cases ran one at a time, because {why}.")

    def _sampling_for(
        self, case: CaseItem, target: TargetSpec | None, decision: Decision, run_control: RunCase | None
    ) -> Sampling:
        """Return the case's sampling policy. Under --llm-confirm, its first samples are saved before it goes on."""
        sampling = decision.sampling or self._gating.sampling_for(case, target, run_control)
        if isinstance(sampling, Confirming):
            sampling = dataclasses.replace(sampling, inputs=decision.inputs)
        if not (isinstance(sampling, Confirming) and case.keeps_unconfirmed_samples):
            return decision.continued(sampling)

        def keep_unconfirmed(record: Record) -> None:
            so_far = decision.stamped(dataclasses.replace(record))
            so_far.end_as(Outcome.ERROR, UNCONFIRMED)
            if self.early_results:
                self.early_results.send(self._as_reported(case, target, so_far))

        return decision.continued(dataclasses.replace(sampling, before_asking_again=keep_unconfirmed))

    def _completed_early(self, case: CaseItem, target: TargetSpec | None, finished: Record) -> Record | None:
        """Return a prefetched result as its report would carry it, or None if its turn may yet change it."""
        return self._as_reported(case, target, finished) if case.is_settled_early() else None

    def _as_reported(self, case: CaseItem, target: TargetSpec | None, finished: Record) -> Record:
        """Return a copy of a record, as the item's report would carry it."""
        record = Record.from_dict(json.loads(json.dumps(finished.to_dict(), default=str)))
        record.model = case.model_name(target)
        record = case.reviewed(record)
        if isinstance(case.raised, pytest.xfail.Exception):
            record.xfail = str(case.raised)
        elif case.is_xfail:
            record.xfail = next(case.node.iter_markers("xfail")).kwargs.get("reason", "")
        return finish(self.identified(case, target, record), None, self._gating.gates.excuse_for)

    def _forget_early_result(self, item: LlmItem) -> None:
        """Stop watching an item whose turn has come."""
        if self.early_results:
            self.early_results.forget(item.node)


class _InPlace:
    """Lets a sampling policy, which runs on the event loop, have each sample run on pytest's own thread."""

    def __init__(self, case: CaseItem, targets: Targets) -> None:
        self._case = case
        self._targets = targets
        self._is_first = True
        self._exit: BaseException | None = None
        self.waiting = WaitingThread()

    async def sample(self, number: int, body: Callable[[BaseException | None], _T]) -> _T:
        """Call `body` inside fixtures that no other sample has used, and return its result."""
        return await self.waiting.run(functools.partial(self._run, number, body))

    def _run(self, number: int, body: Callable[[BaseException | None], _T]) -> _T:
        """Run one sample. After `pytest.exit`, the samples that are still queued do not run."""
        __tracebackhide__ = True
        if self._exit:
            raise self._exit
        try:
            case, is_first, self._is_first = self._case, self._is_first, False
            case.sample_number = number
            are_fresh = is_first and not case.stand_in and (case.log is None or case.log.become_sample(number))
            return body(None if are_fresh else self._renew_fixtures())
        except pytest.exit.Exception as error:
            self._exit = error
            raise

    def _renew_fixtures(self) -> BaseException | None:
        """Replace the case's function-scoped fixtures with new ones, and return what one of them raised."""
        __tracebackhide__ = True
        node = self._case.node
        try:
            pytest_internals.renew_fixtures(node)
            self._targets.of_running(self._case)
        except (KeyboardInterrupt, pytest.exit.Exception):
            raise
        except BaseException as error:  # noqa: BLE001  (it becomes the sample's error)
            return error
        if isinstance(caplog := node.funcargs.get("caplog"), pytest.LogCaptureFixture):
            caplog.clear()
        return None


def _earlier_results(config: pytest.Config) -> Sequence[Record]:
    """Return the records of the run that this one goes on from."""
    data = data_of(config)
    if not data.resumed:
        return []
    if data.is_worker:
        return [Record.from_dict(stored) for stored in json.loads(data.from_controller["earlier"])]
    return controller_of(config).earlier
