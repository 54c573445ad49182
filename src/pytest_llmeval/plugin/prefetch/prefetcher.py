"""Prefetch cases: while pytest runs one case, start the following ones.

A case is started early only if it would see just what the running case sees.
"""

from __future__ import annotations

import concurrent.futures
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from ...core.concurrency.activity import Activity
from ...core.model.records import Record
from ...core.model.targets import TargetSpec
from ...running.run_context import RunContext
from ..collection.items import CaseItem, LlmItem, case_of
from ..collection.models import is_overridden, overrides_of, parameter_of
from ..execution.teardown import TeardownGuard
from .fixture_context import has_own_target, share_their_fixtures

# Cases started per call in flight. With fewer, one slow call at the front stalls all the rest.
_WINDOW = 4


@dataclass(frozen=True, slots=True)
class Started:
    """A case that is under way."""

    target: TargetSpec | None  # a marked test may have none
    activity: Activity
    future: concurrent.futures.Future[Record]


# Starts a case on a target, with the fixtures of the running case, which comes last.
Start = Callable[[CaseItem, TargetSpec | None, CaseItem], Started]


class Prefetcher:
    """Decides which cases start before their turn, and keeps them until then."""

    def __init__(self, session: pytest.Session, run_context: RunContext, guard: TeardownGuard, ends: list[int]) -> None:
        """Create the prefetcher.

        For each item, `ends` has the index up to which this process is sure to run the items after it.
        """
        self._run_context = run_context
        self._guard = guard
        self._ends = ends
        self._nodes = session.items
        self._index = {node: index for index, node in enumerate(session.items)}
        self._started: dict[LlmItem, tuple[Started, int]] = {}  # with the calls that it will make
        self._per_target: Counter[TargetSpec | None] = Counter()
        self._calls_promised = self._finished = self._cursor = 0
        self._may_stop_early = any(session.config.getoption(name, None) for name in ("maxfail", "stepwise"))
        self._last_target: TargetSpec | None = None

    def result(self, case: CaseItem, target: TargetSpec | None, start: Start) -> Record:
        """Start the running case unless it is under way, start those that may follow, and wait for its record."""
        started = self._take(case)
        if started and (started.target is not target or started.activity.is_stopped):
            started.activity.stop()
            started = None
        own_calls = 0 if started else case.calls
        started = started or start(case, target, case)
        # A function-scoped `llm_target` can be lent only once it is seen to give every case the same target.
        if case.node in self._index and (target is self._last_target or not has_own_target(case.node)):
            self._start_following(case, target, own_calls, start)
        self._last_target = target
        try:
            with started.activity.waiting():
                return self._run_context.loop.wait(started.future, self._run_context.dispatcher.halted)
        finally:
            self._finished += 1

    def drop(self, item: LlmItem) -> None:
        """Stop the work of an item that ended without needing it."""
        if started := self._take(item):
            started.activity.stop()

    def _take(self, item: LlmItem) -> Started | None:
        """Remove an item from those that were started early, and return its work."""
        started, calls = self._started.pop(item, (None, 0))
        if started:
            self._per_target[started.target] -= 1
            self._calls_promised -= calls
        return started

    def _start_following(self, running: CaseItem, its_target: TargetSpec | None, own_calls: int, start: Start) -> None:
        """Start the cases after the running one, up to the first that must wait for its turn."""
        position = self._index[running.node]
        self._cursor = max(self._cursor, position + 1)
        while self._cursor < self._ends[position]:
            case = case_of(self._nodes[self._cursor])
            if case is None or not self._may_overlap(case, running):
                return
            if not case.may_be_skipped:
                target = its_target if is_overridden(case.node) else parameter_of(case.node)
                if not isinstance(target, TargetSpec):
                    if "llm_target" in case.node.fixturenames:
                        return
                    target = None
                if not self._has_room(case, target, own_calls):
                    return
                self._started[case] = start(case, target, running), case.calls
                self._per_target[target] += 1
                self._calls_promised += case.calls
            self._cursor += 1

    def _has_room(self, case: CaseItem, target: TargetSpec | None, own_calls: int) -> bool:
        """Return whether one more case may start, within the concurrency, -x and the budget."""
        options = self._run_context.options
        if self._per_target[target] >= _WINDOW * options.share(target.settings.get("concurrency") if target else None):
            return False
        # Under -x, each item that ends earns one more in flight, so an early failure wastes few calls.
        if self._may_stop_early and len(self._started) >= self._finished:
            return False
        if options.max_calls is None:
            return True
        promised = self._calls_promised + own_calls + case.calls
        return self._run_context.dispatcher.attempts + promised <= options.max_calls // options.workers

    def _may_overlap(self, case: CaseItem, running: CaseItem) -> bool:
        """Return whether a case may run now, inside the fixtures of the running one."""
        if case.runs_in_place or not share_their_fixtures(case.node, running.node):
            return False
        has_same_overrides = overrides_of(case.node) == overrides_of(running.node)
        return has_same_overrides and self._guard.lasts_for(case.node)
