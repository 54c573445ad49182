"""The two ways to run a marked test's samples: beside other tests, or alone on pytest's own thread."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import contextvars
import functools
import inspect
import queue
import warnings
from collections.abc import Callable, Coroutine
from typing import Any

import pytest

from ...api.call_log import CallLog
from ...calls.loop import Loop
from ...core.concurrency.activity import CURRENT
from ...core.concurrency.threads import Threads
from ...core.errors import SetupError
from ...core.model.targets import TargetSpec
from ...running.run_context import RunContext
from .. import pytest_internals
from ..collection.models import parameters_of
from .job import MarkedTest, RunOnce
from .samples import Attempt


class Background:
    """Runs samples beside each other: a `def` on a thread of its own, an `async def` on a loop that they share."""

    def __init__(self, run_context: RunContext) -> None:
        self._run_context = run_context
        self._threads = Threads()
        self._limits: dict[TargetSpec | None, asyncio.Semaphore] = {}
        self._loop: Loop | None = None

    @property
    def loop(self) -> Loop:
        """Not the loop of the calls, where a test that blocks would make them time out."""
        if self._loop is None:
            self._loop = Loop(self._run_context.dispatcher.preloader)
        return self._loop

    def runner(self, test: MarkedTest, target: TargetSpec | None, running: pytest.Function, attempt: int) -> RunOnce:
        """Call it on pytest's thread, in the test's activity. The running item lends its fixtures and context."""
        values = {"llm_target": target} | running.funcargs | _own_parameters(test.item, running)
        return functools.partial(self._once, test, target, values, attempt, contextvars.copy_context(), self.loop)

    def close(self) -> None:
        self._threads.close()
        if self._loop:
            self._loop.close(asyncio.sleep(0), 0)

    async def _once(
        self,
        test: MarkedTest,
        target: TargetSpec | None,
        values: dict[str, object],
        attempt: int,
        context: contextvars.Context,
        loop: Loop,
        number: int,
    ) -> Attempt:
        activity = context[CURRENT]
        assert activity is not None
        log = CallLog(test.setup, activity, attempt, number)
        async with self._limit(target), self._one_chat(target):
            try:
                if test.is_async:
                    return await asyncio.wrap_future(loop.start(_await_test(test, log, target, values)))
                call = functools.partial(_call_test, test, log, target, values)
                return await self._threads.run(functools.partial(context.copy().run, call))
            finally:
                log.is_over = True
                await log.close_chats()

    def _limit(self, target: TargetSpec | None) -> asyncio.Semaphore:
        if target not in self._limits:
            concurrency = target.settings.get("concurrency") if target else None
            self._limits[target] = asyncio.Semaphore(self._run_context.options.share(concurrency))
        return self._limits[target]

    def _one_chat(self, target: TargetSpec | None) -> contextlib.AbstractAsyncContextManager[Any]:
        return self._run_context.dispatcher.one_chat(target) if target else contextlib.nullcontext()


def _own_parameters(item: pytest.Function, running: pytest.Function) -> dict[str, object]:
    """The values from `parametrize`. An overridden `llm_target` is the running item's, like any wider fixture."""
    chains = pytest_internals.fixtures_of(item)
    values = {}
    for name, value in parameters_of(item).items():
        fixture = chains[name][-1]
        if pytest_internals.is_direct_parameter(fixture) or fixture.func.__module__.startswith("pytest_llmeval."):
            values[name] = value
    return values


def _bound(
    test: MarkedTest, log: CallLog, target: TargetSpec | None, values: dict[str, object]
) -> tuple[Callable[[], Any], list[object]]:
    """The function with its arguments, and those arguments. A method gets an instance of its own."""
    from ...api.llm import LLM, JudgeFunction  # a run of sheets and YAML does without these
    from ...api.reprompt import RepromptFunction

    item = test.item
    own: dict[str, object] = {"judge": JudgeFunction(log), "reprompt": RepromptFunction()}
    if target:
        own["llm"] = LLM(log, target)
    chains = pytest_internals.fixtures_of(item)
    arguments = {}
    for name in pytest_internals.argument_names(item):
        is_ours = name in own and chains[name][-1].func.__module__.startswith("pytest_llmeval.")
        arguments[name] = own[name] if is_ours else values[name]
    instance = item.cls() if item.cls else None
    function = getattr(instance, item.originalname) if item.cls else test.function
    return functools.partial(function, **arguments), [instance, *arguments.values()]


def _call_test(test: MarkedTest, log: CallLog, target: TargetSpec | None, values: dict[str, object]) -> Attempt:
    __tracebackhide__ = True
    try:
        call, arguments = _bound(test, log, target, values)
        _require_no_result(call(), test)
    except BaseException as error:  # noqa: BLE001  (it is raised again at the test's turn)
        return Attempt(log, error)
    return Attempt.returned(log, test.function, arguments)


def _require_no_result(result: object, test: MarkedTest) -> None:
    """As pytest does for a test that it calls itself."""
    if inspect.isawaitable(result) or inspect.isasyncgen(result):
        raise SetupError("the test returned a coroutine, which did not run. Make it an `async def` with no `yield`.")
    if result is not None:
        message = f"{test.item.nodeid} returned {type(result)!r}, which decides nothing. Did you mean `assert`?"
        warnings.warn(pytest.PytestReturnNotNoneWarning(message), stacklevel=1)


async def _await_test(test: MarkedTest, log: CallLog, target: TargetSpec | None, values: dict[str, object]) -> Attempt:
    __tracebackhide__ = True
    try:
        call, arguments = _bound(test, log, target, values)
        await with_own_tasks(call())
    except BaseException as error:  # noqa: BLE001  (it is raised again at the test's turn)
        return Attempt(log, error)
    return Attempt.returned(log, test.function, arguments)


async def with_own_tasks(body: Coroutine[Any, Any, object]) -> None:
    """Awaits a test, then cancels the tasks that it left behind, as closing a loop of its own would."""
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


class InPlace:
    """Lets the sampling policy, which runs on the loop, have each sample run on pytest's own thread."""

    def __init__(self, once: Callable[[int, bool], Attempt]) -> None:
        """`once` takes the sample's number, and whether it is the first."""
        self._once = once
        self._wanted: queue.SimpleQueue[tuple[int, concurrent.futures.Future[Attempt]] | None] = queue.SimpleQueue()

    async def run_once(self, number: int) -> Attempt:
        future: concurrent.futures.Future[Attempt] = concurrent.futures.Future()
        future.set_running_or_notify_cancel()
        self._wanted.put((number, future))
        return await asyncio.wrap_future(future)

    def serve(self, sampling: concurrent.futures.Future[Any]) -> None:
        """Runs the samples that are asked for, until the policy is done."""
        __tracebackhide__ = True
        sampling.add_done_callback(lambda _: self._wanted.put(None))
        is_first = True
        try:
            while wanted := self._wanted.get():
                number, future = wanted
                future.set_result(self._once(number, is_first))
                is_first = False
        finally:
            sampling.cancel()
