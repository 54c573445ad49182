"""Working ahead: while pytest runs one item, the calls of the following ones are already in flight.

An item is started early only if it would see just what the running item sees.
"""

from __future__ import annotations

import concurrent.futures
import functools
import inspect
import sysconfig
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from ..core.records import Record
from ..core.targets import TargetSpec
from ..running.sampling import Sampling
from ..running.services import Services
from . import internals
from .items import CaseItem
from .models import is_overridden, parameter_of
from .scheduling import block_ends

# Items started per call in flight. With fewer, one slow call at the front stalls all the rest.
_WINDOW = 4
_HOOKS_AROUND_ITEMS = ("pytest_runtest_protocol", "pytest_runtest_setup", "pytest_runtest_call")


@dataclass(frozen=True, slots=True)
class _Started:
    target: TargetSpec
    future: concurrent.futures.Future[Record]


class Ahead:
    def __init__(
        self,
        session: pytest.Session,
        services: Services,
        dist: str | None,
        sampling_for: Callable[[CaseItem, TargetSpec], Sampling],
    ) -> None:
        self._config, self._services, self._warn = session.config, services, services.dispatcher.notify
        self._sampling_for = sampling_for
        self._items = items = session.items
        self._index = {item: index for index, item in enumerate(items)}
        self._ends = _ends(items, dist, services.options.workers)
        self._started: dict[CaseItem, _Started] = {}
        self._per_target: Counter[TargetSpec] = Counter()
        self._calls_promised = self._finished = self._cursor = 0
        self._surroundings: dict[pytest.Collector | None, list[pytest.FixtureDef[Any]] | None] = {}
        self._may_stop_early = any(self._config.getoption(name, None) for name in ("maxfail", "stepwise", "usepdb"))

    def result(self, item: CaseItem, target: TargetSpec, attempt: int) -> Record:
        started = self._take(item)
        if started and started.target is not target:
            started.future.cancel()
            started = None
        future = started.future if started else self._start(item, target, attempt)
        if self._services.options.concurrency > 1 and item in self._index:
            self._start_following(item, target, 0 if started else item.job.calls)
        try:
            return self._services.loop.wait(future)
        finally:
            self._finished += 1

    def drop(self, item: CaseItem) -> None:
        """The item ended without needing its calls."""
        if started := self._take(item):
            started.future.cancel()

    def _start(self, item: CaseItem, target: TargetSpec, attempt: int) -> concurrent.futures.Future[Record]:
        return self._services.loop.start(item.job.run(target, attempt, self._sampling_for(item, target)))

    def _take(self, item: CaseItem) -> _Started | None:
        if started := self._started.pop(item, None):
            self._per_target[started.target] -= 1
            self._calls_promised -= item.job.calls
        return started

    def _start_following(self, running: CaseItem, running_target: TargetSpec, own_calls: int) -> None:
        position = self._index[running]
        self._cursor = max(self._cursor, position + 1)
        while self._cursor < self._ends[position]:
            item = self._items[self._cursor]
            if not isinstance(item, CaseItem) or not self._sees_the_same(item, running):
                return
            if not _may_be_skipped(item):
                target = running_target if is_overridden(item) else parameter_of(item)
                if not isinstance(target, TargetSpec) or not self._has_room(item, target, own_calls):
                    return
                self._started[item] = _Started(target, self._start(item, target, 0))
                self._per_target[target] += 1
                self._calls_promised += item.job.calls
            self._cursor += 1

    def _has_room(self, item: CaseItem, target: TargetSpec, own_calls: int) -> bool:
        options = self._services.options
        if self._per_target[target] >= _WINDOW * options.share(target.settings.get("concurrency")):
            return False
        # Under -x, each item that ends earns one more in flight, so an early failure wastes few calls.
        if self._may_stop_early and len(self._started) >= self._finished:
            return False
        if options.max_calls is None:
            return True
        promised = self._calls_promised + own_calls + item.job.calls
        return self._services.dispatcher.attempts + promised <= options.max_calls // options.workers

    def _sees_the_same(self, item: CaseItem, running: CaseItem) -> bool:
        fixtures = self._user_fixtures(running)
        if fixtures is None or fixtures != self._user_fixtures(item):
            return False
        ours, theirs = (getattr(getattr(i, "callspec", None), "indices", {}) for i in (running, item))
        names = ours.keys() | theirs.keys()
        if not is_overridden(item):
            names -= {"llm_target"}
        elif isinstance(parameter_of(item), TargetSpec) and parameter_of(item) is not parameter_of(running):
            return False
        if any(ours.get(name) != theirs.get(name) for name in names):
            return False
        return item.path == running.path or all(fixture.scope == "session" for fixture in fixtures)

    def _user_fixtures(self, item: CaseItem) -> list[pytest.FixtureDef[Any]] | None:
        """None if the user's code runs around each item, and so may change what a call would do."""
        parent: Any = item.parent
        if parent not in self._surroundings:
            chains = internals.fixtures_of(item).values()
            fixtures = [fixture for chain in chains for fixture in chain if self._is_users(fixture.func)]
            # Outside a class, class scope means one item.
            per_item = [f"the fixture `{f.argname}`" for f in fixtures if f.scope in ("function", "class")]
            per_item += [
                f"the hook `{name}`"
                for name in _HOOKS_AROUND_ITEMS
                for hook in getattr(item.ihook, name).get_hookimpls()
                if self._is_users(hook.function)
            ]
            if per_item:
                self._warn(
                    f"Cases run one at a time, because {per_item[0]} runs for each of them. "
                    'For calls in parallel, use a fixture with scope="session".'
                )
            self._surroundings[parent] = None if per_item else fixtures
        return self._surroundings[parent]

    def _is_users(self, function: Callable[..., Any]) -> bool:
        """An installed plugin's autouse fixtures know nothing of our calls, but an `llm_target` always does."""
        module = function.__module__ or ""
        if module.partition(".")[0] in ("_pytest", "pytest_llmeval"):
            return False
        file = Path(getattr(getattr(inspect.unwrap(function), "__code__", None), "co_filename", ""))
        is_installed = file.is_relative_to(_site_packages()) or {"site-packages", "dist-packages"} & set(file.parts)
        return not is_installed or getattr(function, "__name__", "") == "llm_target" or file.name == "conftest.py"


@functools.cache
def _site_packages() -> str:
    return sysconfig.get_path("purelib")


def _ends(items: Sequence[pytest.Item], dist: str | None, workers: int) -> list[int]:
    """For each item, the index up to which this process is sure to run the items after it."""
    if dist is None:
        return [len(items)] * len(items)
    if dist == "load":
        return block_ends([item.nodeid for item in items], workers)
    ends = list(range(1, len(items) + 1))
    if dist in ("loadfile", "loadscope"):
        for index in reversed(range(len(items) - 1)):
            if items[index].parent is items[index + 1].parent:
                ends[index] = ends[index + 1]
    return ends


def _may_be_skipped(item: pytest.Item) -> bool:
    for mark in item.iter_markers():
        conditions = mark.args or (mark.kwargs.get("condition", True),)
        if mark.name == "skip" or (mark.name == "skipif" and any(conditions)):
            return True
        if mark.name == "xfail" and not mark.kwargs.get("run", True):
            return True
    return False
