"""Working ahead: while pytest runs one item, the following ones are already under way.

An item is started early only if it would see just what the running item sees.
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
from .. import pytest_internals
from ..collection.items import CaseItem
from ..collection.models import is_overridden, parameter_of
from ..execution.teardown import TeardownGuard
from ..marked.job import MARKED
from .fixture_context import FixtureContext, fixture_context_of, sees_the_same

# Items started per call in flight. With fewer, one slow call at the front stalls all the rest.
_WINDOW = 4


@dataclass(frozen=True, slots=True)
class Started:
    """A case that is under way."""

    target: TargetSpec | None  # a marked test may use only the judge
    activity: Activity
    future: concurrent.futures.Future[Record]


# Starts an item on a target, with the fixtures of the running item, which comes last.
Start = Callable[[pytest.Function, TargetSpec | None, pytest.Function], Started]


class Prefetcher:
    """Decides which items start before their turn, and keeps them until then."""

    def __init__(
        self, session: pytest.Session, run_context: RunContext, guard: TeardownGuard, ends: list[int], start: Start
    ) -> None:
        """For each item, `ends` has the index up to which this process is sure to run the items after it."""
        self._run_context = run_context
        self._guard = guard
        self._ends = ends
        self._start = start
        self._items = session.items
        self._index = {item: index for index, item in enumerate(session.items)}
        self._started: dict[pytest.Item, Started] = {}
        self._per_target: Counter[TargetSpec | None] = Counter()
        self._calls_promised = self._finished = self._cursor = 0
        self._surroundings: dict[object, FixtureContext] = {}
        self._may_stop_early = any(session.config.getoption(name, None) for name in ("maxfail", "stepwise", "usepdb"))
        # Under --pdb, Ctrl-C opens the debugger, and the run may go on.
        self._halted = None if session.config.getoption("usepdb", False) else run_context.dispatcher.halted

    def result(self, item: pytest.Function, target: TargetSpec | None) -> Record:
        """Starts the running item unless it is under way, starts those that may follow, and waits for it."""
        started = self._take(item)
        if started and (started.target is not target or started.activity.is_stopped):
            started.activity.stop()
            started = None
        own_calls = 0 if started else _calls_of(item)
        started = started or self._start(item, target, item)
        if self._run_context.options.concurrency > 1 and item in self._index:
            self._start_following(item, target, own_calls)
        try:
            with started.activity.waiting():
                return self._run_context.loop.wait(started.future, self._halted)
        finally:
            self._finished += 1

    def drop(self, item: pytest.Item) -> None:
        """The item ended without needing its calls."""
        if started := self._take(item):
            started.activity.stop()

    def surroundings(self, item: pytest.Function) -> FixtureContext:
        key = (item.parent, id(pytest_internals.fixtures_of(item)))  # the items of one function share their fixtures
        if key not in self._surroundings:
            self._surroundings[key] = fixture_context_of(item)
        return self._surroundings[key]

    def _take(self, item: pytest.Item) -> Started | None:
        if started := self._started.pop(item, None):
            self._per_target[started.target] -= 1
            self._calls_promised -= _calls_of(item)
        return started

    def _start_following(self, running: pytest.Function, running_target: TargetSpec | None, own_calls: int) -> None:
        position = self._index[running]
        self._cursor = max(self._cursor, position + 1)
        while self._cursor < self._ends[position]:
            item = self._items[self._cursor]
            if not isinstance(item, pytest.Function) or not self._may_overlap(item, running):
                return
            if not may_be_skipped(item):
                target = running_target if is_overridden(item) else parameter_of(item)
                if not isinstance(target, TargetSpec):
                    if "llm_target" in item.fixturenames:
                        return
                    target = None
                if not self._has_room(item, target, own_calls):
                    return
                self._started[item] = self._start(item, target, running)
                self._per_target[target] += 1
                self._calls_promised += _calls_of(item)
            self._cursor += 1

    def _has_room(self, item: pytest.Item, target: TargetSpec | None, own_calls: int) -> bool:
        options = self._run_context.options
        if self._per_target[target] >= _WINDOW * options.share(target.settings.get("concurrency") if target else None):
            return False
        # Under -x, each item that ends earns one more in flight, so an early failure wastes few calls.
        if self._may_stop_early and len(self._started) >= self._finished:
            return False
        if options.max_calls is None:
            return True
        promised = self._calls_promised + own_calls + _calls_of(item)
        return self._run_context.dispatcher.attempts + promised <= options.max_calls // options.workers

    def _may_overlap(self, item: pytest.Function, running: pytest.Function) -> bool:
        if marked := item.stash.get(MARKED, None):
            if marked.why_alone(self.surroundings(item)) or _warning_marks(item) != _warning_marks(running):
                return False
        elif not isinstance(item, CaseItem):
            return False
        shared = self.surroundings(running)
        if shared.per_item:
            self._run_context.dispatcher.notify(
                f"Cases run one at a time, because {shared.per_item} runs for each of them. "
                'For calls in parallel, use a fixture with scope="session".'
            )
            return False
        ours = self.surroundings(item)
        if ours.per_item or set(ours.fixtures) != set(shared.fixtures):
            return False
        return sees_the_same(item, running, shared) and self._guard.lasts_for(item)


def _calls_of(item: pytest.Item) -> int:
    return item.job.calls if isinstance(item, CaseItem) else item.stash[MARKED].repeat


def _warning_marks(item: pytest.Item) -> list[object]:
    """The running item's warning filters are those of the whole process."""
    return [mark.args for mark in item.iter_markers("filterwarnings")]


def may_be_skipped(item: pytest.Item) -> bool:
    for mark in item.iter_markers():
        conditions = mark.args or (mark.kwargs.get("condition", True),)
        if mark.name == "skip" or (mark.name == "skipif" and any(conditions)):
            return True
        if mark.name == "xfail" and not mark.kwargs.get("run", True):
            return True
    return False
