"""Turns a row or a marked test into its record, and gives Python tests their targets and call logs."""

from __future__ import annotations

import functools
import inspect
from collections import Counter
from collections.abc import Callable, Generator
from typing import Any

import pytest

from ...api.call_log import CallLog
from ...core.concurrency.activity import Activity
from ...core.errors import describe_exception
from ...core.model.records import Outcome, Record
from ...core.model.targets import Target, TargetSpec
from ...running.file_context import FileContext
from ...running.run_context import RunContext
from .. import pytest_internals
from ..collection import models
from ..collection.items import CaseItem
from ..marked import output
from ..marked.job import ASKED_FOR, MARKED, MarkedTest
from ..marked.running import Background, InPlace, with_own_tasks
from ..marked.samples import Attempt
from ..prefetch.prefetcher import Prefetcher, Started
from ..reporting import outcomes
from .async_fixtures import AsyncFixtures, is_async_target, moved_to
from .keeping import Keeping
from .teardown import TeardownGuard

TARGET = pytest.StashKey[TargetSpec]()
LOG = pytest.StashKey[CallLog]()
_ACTIVITY = pytest.StashKey[Activity]()
_SAMPLE = pytest.StashKey[int]()  # the number of the sample whose fixtures are being set up


class ItemRunner:
    """Starts each item's work, at its turn or ahead of it, in an activity of its own."""

    def __init__(
        self,
        config: pytest.Config,
        run_context: RunContext,
        setup_of: Callable[[pytest.Item], FileContext],
        plan: Callable[[pytest.Session], list[int]],
        keeping: Keeping,
    ) -> None:
        """`plan` is called before the first case, and gives the `ends` that working ahead needs."""
        self._run_context = run_context
        self._setup_of = setup_of
        self._plan = plan
        self._keeping = keeping
        self._guard = TeardownGuard(config, run_context)
        self._async_fixtures = AsyncFixtures()
        self._background = Background(run_context)
        self._output = output.HeldOutput(config)
        self._ahead: Prefetcher | None = None
        self._overrides: dict[tuple[object, ...], tuple[object, TargetSpec]] = {}
        self.attempts: Counter[pytest.Item] = Counter()  # pytest-rerunfailures runs an item again
        for plugin in (self, self._guard, self._async_fixtures):
            config.pluginmanager.register(plugin)

    def target_of(self, item: pytest.Function, value: object) -> TargetSpec:
        """The target for what `llm_target` gave."""
        chosen = models.parameter_of(item)
        borrowed = self._async_fixtures.loop_of_target(item) if callable(value) or isinstance(value, Target) else None
        key = (id(value), chosen if isinstance(chosen, TargetSpec) else None, borrowed)
        if key not in self._overrides:  # the value is kept, so that its id is not used again
            moved = moved_to(borrowed.loop, value) if borrowed else value
            self._overrides[key] = (value, models.as_target(moved, self._setup_of(item), chosen, named_after=value))
            if isinstance(value, Target):
                needs = pytest_internals.requested_by_target(item)
                self._guard.close_before_teardown(self._overrides[key][1], needs, borrowed)
        activity = self._activity_of(item)
        activity.borrowed_loop = borrowed
        activity.target_is_async = is_async_target(value)
        target = item.stash[TARGET] = self._overrides[key][1]
        self._keeping.introduce(target)
        return target

    def log_of(self, item: pytest.Item) -> CallLog:
        sample = item.stash.get(_SAMPLE, 0)
        log = item.stash[LOG] = CallLog(self._setup_of(item), self._activity_of(item), self.attempts[item], sample)
        return log

    def record_of_row(self, item: CaseItem) -> Record:
        return self._result(item, self._target_of_running(item))

    def record_of_marked(self, test: MarkedTest, run_function: Callable[[], None]) -> Record:
        """`run_function` is pytest's own way to call the test, with whatever other plugins add to that."""
        __tracebackhide__ = True
        item, ahead = test.item, self._ahead_in(test.item.session)
        target = self._target_of_running(item)
        if why := test.why_alone(ahead.surroundings(item)):
            if why != ASKED_FOR:
                self._run_context.dispatcher.notify(f"Some llm_case tests run one at a time, because {why}.")
            return self._run_in_place(test, target, run_function)
        self._output.watch()
        record = self._result(item, target)
        try:
            output.release(item.stash[_ACTIVITY])
        except Warning as warning:  # which the test's filters make an error
            record.outcome, record.reason = Outcome.ERROR, describe_exception(warning)
            record.shown_sample.turns[-1].error = record.reason
            test.raised = warning
        return record

    def finish(self, item: pytest.Item) -> None:
        """The item has its report."""
        self._keeping.forget(item)
        self.attempts[item] += 1
        if self._ahead:
            self._ahead.drop(item)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        if not any(MARKED in item.stash for item in session.items):
            return (yield)
        with self._output.installed():
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, None, None]:
        try:
            return (yield)
        finally:
            if _ACTIVITY in item.stash:
                self._guard.release(item.stash[_ACTIVITY])
            keys: list[pytest.StashKey[Any]] = [_ACTIVITY, LOG, _SAMPLE]
            for key in keys:
                if key in item.stash:
                    del item.stash[key]

    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        """Awaits a marked test that no async plugin has taken."""
        __tracebackhide__ = True
        if MARKED not in pyfuncitem.stash or not inspect.iscoroutinefunction(pyfuncitem.obj):
            return None
        arguments = {name: pyfuncitem.funcargs[name] for name in pytest_internals.argument_names(pyfuncitem)}
        with self._activity_of(pyfuncitem).as_current():
            future = self._background.loop.start(with_own_tasks(pyfuncitem.obj(**arguments)))
        self._run_context.loop.wait(future)
        return True

    def pytest_sessionfinish(self) -> None:
        self._background.close()

    def _ahead_in(self, session: pytest.Session) -> Prefetcher:
        if self._ahead is None:
            self._ahead = Prefetcher(session, self._run_context, self._guard, self._plan(session), self._start)
        return self._ahead

    def _result(self, item: pytest.Function, target: TargetSpec | None) -> Record:
        record = self._ahead_in(item.session).result(item, target)
        self._keeping.forget(item)
        return record

    def _target_of_running(self, item: pytest.Function) -> TargetSpec | None:
        return self.target_of(item, item.funcargs["llm_target"]) if "llm_target" in item.funcargs else None

    def _activity_of(self, item: pytest.Item) -> Activity:
        if _ACTIVITY not in item.stash:
            item.stash[_ACTIVITY] = self._guard.new_activity(item)
        return item.stash[_ACTIVITY]

    def _start(self, item: pytest.Function, target: TargetSpec | None, running: pytest.Function) -> Started:
        lender = self._activity_of(running)
        if lender is item.stash.get(_ACTIVITY, None):
            self._guard.release(lender)
        activity = item.stash[_ACTIVITY] = self._guard.new_activity(item)
        activity.borrowed_loop = lender.borrowed_loop
        attempt = self.attempts[item]
        decision = self._keeping.resuming.decide(item, target, running, attempt)
        sampling = self._keeping.sampling_for(item, target, decision)
        with activity.as_current():
            if isinstance(item, CaseItem):
                assert target is not None
                ask = functools.partial(item.job.run, target, attempt, sampling)
            else:
                test = item.stash[MARKED]
                activity.held_output = []
                once = self._background.runner(test, target, running, attempt)
                ask = functools.partial(test.run, test.new_record(), once, sampling)
            future = self._run_context.loop.start(decision.result(ask))
        if item is not running:
            self._keeping.watch(item, target, future, functools.partial(output.holds_a_warning, activity))
        return Started(target, activity, future)

    def _run_in_place(self, test: MarkedTest, target: TargetSpec | None, run_function: Callable[[], None]) -> Record:
        __tracebackhide__ = True
        in_place = InPlace(functools.partial(self._attempt, test, run_function))
        decision = self._keeping.resuming.decide(test.item, target, test.item, self.attempts[test.item])
        sampling = self._keeping.sampling_for(test.item, target, decision)
        ask = functools.partial(test.run, test.new_record(), in_place.run_once, sampling)
        # Outside the item's activity, which is stopped whenever a sample's fixtures are torn down.
        future = self._run_context.loop.start(decision.result(ask))
        in_place.serve(future)
        return self._run_context.loop.wait(future)

    def _attempt(self, test: MarkedTest, run_function: Callable[[], None], number: int, is_first: bool) -> Attempt:
        """Each sample gets fresh fixtures, or a mock that one has called would pass the next."""
        __tracebackhide__ = True
        item = test.item
        item.stash[_SAMPLE] = number
        in_fixture = True
        try:
            log = item.stash.get(LOG, None) if is_first else None
            if not is_first or (log and not log.become_sample(number)):
                self._renew_fixtures(item)
            in_fixture = False
            run_function()
            outcomes.raise_subtest_errors(item)
        except (KeyboardInterrupt, pytest.exit.Exception):
            raise
        except BaseException as error:  # noqa: BLE001  (it is raised again once every sample is taken)
            return Attempt(self._take_log(item), error, in_fixture=in_fixture)
        return Attempt.returned(self._take_log(item), test.function, [item.instance, *item.funcargs.values()])

    def _renew_fixtures(self, item: pytest.Function) -> None:
        __tracebackhide__ = True
        pytest_internals.renew_fixtures(item)
        if isinstance(caplog := item.funcargs.get("caplog"), pytest.LogCaptureFixture):
            caplog.clear()

    def _take_log(self, item: pytest.Item) -> CallLog:
        log = item.stash[LOG] if LOG in item.stash else self.log_of(item)
        del item.stash[LOG]
        return log
