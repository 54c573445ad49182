"""Run marked tests in ways that pytest does not: concurrently, or as an `async def` with no async plugin."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import functools
import inspect
import warnings
from collections.abc import Awaitable, Callable, Coroutine, Generator
from typing import Any

import pytest

from ...api.call_log import CallLog
from ...calls.loop import Loop, cancel_other_tasks
from ...core.concurrency.activity import CURRENT, count_calls_on_threads
from ...core.concurrency.threads import Threads, outside_event_loop
from ...core.errors import SetupError
from ...core.model.targets import TargetSpec
from ...running.run_context import RunContext
from .. import pytest_internals
from ..collection.items import LlmItem, case_of
from ..collection.models import parameters_of
from .output import HeldOutput
from .samples import Attempt

# Runs the test function for the sample with this number.
RunOnce = Callable[[int], Awaitable[Attempt]]


class Background:
    """Runs samples beside each other: a `def` on a thread of its own, an `async def` on a loop that they share."""

    def __init__(self, config: pytest.Config, run_context: RunContext) -> None:
        self._output = HeldOutput(config)
        self._run_context = run_context
        self._threads = Threads()
        self._limits: dict[TargetSpec | None, asyncio.Semaphore] = {}
        self._loop: Loop | None = None
        self._loop_in_place: asyncio.AbstractEventLoop | None = None  # which pytest's own thread runs

    @property
    def loop(self) -> Loop:
        """Return the tests' own event loop. On the loop of the calls, a test that blocks would make them time out."""
        if self._loop is None:
            self._loop = Loop(self._run_context.dispatcher.preloader)
        return self._loop

    def runner(self, test: LlmItem, target: TargetSpec | None, running: LlmItem) -> RunOnce:
        """Return the function that runs one sample. The running item lends its fixtures and context variables.

        Call it on pytest's thread, in the test's activity.
        """
        self._output.watch()
        test.activity.held_output = []
        values = {"llm_target": target} | running.node.funcargs | _own_parameters(test.node)
        return functools.partial(self._once, test, target, values, test.attempt, contextvars.copy_context(), self.loop)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        """Hold the output of prefetched tests while the run lasts."""
        tests = (case_of(node) for node in session.items if node.get_closest_marker("llm_case"))
        if not any(test and test.concurrent for test in tests):
            return (yield)
        with self._output.installed():
            return (yield)

    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        """Await a marked test that no async plugin has taken, on pytest's own thread."""
        __tracebackhide__ = True
        test = case_of(pyfuncitem)
        if test is None or not inspect.iscoroutinefunction(pyfuncitem.obj):
            return None
        arguments = {name: pyfuncitem.funcargs[name] for name in pytest_internals.argument_names(pyfuncitem)}
        if self._loop_in_place is None:  # one for all tests, so that they can share a client
            self._loop_in_place = asyncio.new_event_loop()
            count_calls_on_threads(self._loop_in_place)
        loop = self._loop_in_place
        with test.activity.as_current(), outside_event_loop():
            try:
                result = loop.run_until_complete(pyfuncitem.obj(**arguments))
            finally:
                loop.run_until_complete(cancel_other_tasks())
        _require_no_result(result, test)
        return True

    def pytest_sessionfinish(self) -> None:
        """End the threads and the event loop."""
        self._threads.close()
        if self._loop_in_place:
            self._loop_in_place.close()
        if self._loop:
            self._loop.close(asyncio.sleep(0), 0)

    async def _once(
        self,
        test: LlmItem,
        target: TargetSpec | None,
        values: dict[str, object],
        attempt: int,
        context: contextvars.Context,
        loop: Loop,
        number: int,
    ) -> Attempt:
        """Run one sample, as soon as the concurrency allows."""
        activity = context[CURRENT]
        assert activity is not None
        log = CallLog(test.file, activity, attempt, number)
        async with self._limit(target), self._one_chat(target):
            try:
                if inspect.iscoroutinefunction(test.node.function):
                    return await asyncio.wrap_future(loop.start(_await_test(test, log, target, values)))
                call = functools.partial(_call_test, test, log, target, values)
                return await self._threads.run(functools.partial(context.copy().run, call))
            finally:
                log.is_over = True
                await log.close_chats()

    def _limit(self, target: TargetSpec | None) -> asyncio.Semaphore:
        """Return the semaphore that limits the samples on one target."""
        if target not in self._limits:
            concurrency = target.settings.get("concurrency") if target else None
            self._limits[target] = asyncio.Semaphore(self._run_context.options.share(concurrency))
        return self._limits[target]

    def _one_chat(self, target: TargetSpec | None) -> contextlib.AbstractAsyncContextManager[Any]:
        """Keep other samples out of a stateful target's conversation."""
        return self._run_context.dispatcher.one_chat(target) if target else contextlib.nullcontext()


def _own_parameters(item: pytest.Function) -> dict[str, object]:
    """Return the values from `parametrize`. An overridden `llm_target` is lent, like any wider fixture."""
    chains = pytest_internals.fixtures_of(item)
    values = {}
    for name, value in parameters_of(item).items():
        fixture = chains[name][-1]
        if pytest_internals.is_direct_parameter(fixture) or fixture.func.__module__.startswith("pytest_llmeval."):
            values[name] = value
    return values


def _bound(test: LlmItem, log: CallLog, target: TargetSpec | None, values: dict[str, object]) -> Callable[[], Any]:
    """Return the test function with its arguments. A method gets an instance of its own."""
    from ...api.expect import ExpectFunction  # a run of only sheets and YAML does not need these imports
    from ...api.llm import LLM, JudgeFunction
    from ...api.reprompt import RepromptFunction

    item = test.node
    own: dict[str, object] = {
        "judge": JudgeFunction(log),
        "reprompt": RepromptFunction(),
        "llm_expect": ExpectFunction(log),
    }
    if target:
        own["llm"] = LLM(log, target)
    chains = pytest_internals.fixtures_of(item)
    arguments = {}
    for name in pytest_internals.argument_names(item):
        is_ours = name in own and chains[name][-1].func.__module__.startswith("pytest_llmeval.")
        arguments[name] = own[name] if is_ours else values[name]
    instance = item.cls() if item.cls else None
    function = getattr(instance, item.originalname) if item.cls else test.node.function
    return functools.partial(function, **arguments)


def _call_test(test: LlmItem, log: CallLog, target: TargetSpec | None, values: dict[str, object]) -> Attempt:
    """Run a `def` test once."""
    __tracebackhide__ = True
    try:
        with log.capturing():
            _require_no_result(_bound(test, log, target, values)(), test)
    except BaseException as error:  # noqa: BLE001  (it is raised again at the test's turn)
        return Attempt(log, error)
    return Attempt(log, None)


def _require_no_result(result: object, test: LlmItem) -> None:
    """Refuse or warn about a test's return value, as pytest does for a test that it calls itself."""
    if inspect.isawaitable(result) or inspect.isasyncgen(result):
        raise SetupError("the test returned a coroutine, which did not run. Make it an `async def` with no `yield`.")
    if result is not None:
        message = (
            f"{test.node.nodeid} returned {type(result)!r}, but a return value is not checked. Did you mean `assert`?"
        )
        warnings.warn(pytest.PytestReturnNotNoneWarning(message), stacklevel=1)


async def _await_test(test: LlmItem, log: CallLog, target: TargetSpec | None, values: dict[str, object]) -> Attempt:
    """Run an `async def` test once."""
    __tracebackhide__ = True
    try:
        with log.capturing():
            await _with_own_tasks(_bound(test, log, target, values)())
    except BaseException as error:  # noqa: BLE001  (it is raised again at the test's turn)
        return Attempt(log, error)
    return Attempt(log, None)


async def _with_own_tasks(body: Coroutine[Any, Any, object]) -> None:
    """Await a test, then cancel the tasks that it left behind, as closing a loop of its own would."""
    __tracebackhide__ = True
    whole = CURRENT.get()
    assert whole is not None
    part = whole.new_part()
    try:
        with part.as_current():
            await body
    finally:
        left = [task for task in part.unfinished_tasks() if task.get_loop() is asyncio.get_running_loop()]
        for task in left:
            task.cancel()
        await asyncio.gather(*left, return_exceptions=True)
