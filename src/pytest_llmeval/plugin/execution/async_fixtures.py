"""Run a target on the event loop of the async fixture that it comes from, where that fixture's clients work."""

from __future__ import annotations

import asyncio
import functools
import inspect
import types
from collections.abc import AsyncIterator, Awaitable, Callable, Generator
from pathlib import Path
from typing import Any

import pytest

from ...core.concurrency.activity import BorrowedLoop, count_calls_on_threads, start_on
from ...core.model.targets import Target
from ...core.user_code import drained, is_async_callable
from .. import pytest_internals

_PLAIN_DATA = (str, bytes, int, float, Path)  # which belongs to no loop


class AsyncFixtures:
    """Sees which loop each async fixture runs on, whichever plugin runs it."""

    def __init__(self) -> None:
        self._loops: dict[pytest.FixtureDef[Any], BorrowedLoop] = {}

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, object, object]:
        """Note the event loop on which an async fixture is set up."""
        function = fixturedef.func
        if not (inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)):
            return (yield)
        fixturedef.func = _telling(function, functools.partial(self._note_loop, fixturedef))
        try:
            value = yield
        finally:
            fixturedef.func = function
        if isinstance(value, _PLAIN_DATA):
            self._loops.pop(fixturedef, None)
        return value

    def loop_of_target(self, item: pytest.Function) -> BorrowedLoop | None:
        """Return the loop of the nearest async fixture among `llm_target` and those that it requests."""
        if not self._loops:
            return None
        chains = pytest_internals.fixtures_of(item)
        for name in pytest_internals.requested_by_target(item):
            for fixture in reversed(chains.get(name, ())):
                if fixture in self._loops and not self._loops[fixture].loop.is_closed():
                    return self._loops[fixture]
        return None

    def _note_loop(self, fixture: pytest.FixtureDef[Any]) -> None:
        """Remember the running asyncio loop as this fixture's."""
        try:
            self._loops[fixture] = BorrowedLoop(asyncio.get_running_loop(), fixture.argname)
        except RuntimeError:  # trio's
            self._loops.pop(fixture, None)


def _telling(function: Any, tell: Callable[[], None]) -> Any:
    """Wrap an async fixture so that it first calls `tell` on its loop."""
    if inspect.ismethod(function):  # plugins bind it again, to each test's instance
        return types.MethodType(_telling(function.__func__, tell), function.__self__)

    async def returning(*args: Any, **kwargs: Any) -> Any:
        tell()
        return await function(*args, **kwargs)

    async def yielding(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        tell()
        async for value in function(*args, **kwargs):
            yield value

    wrapper: Any = yielding if inspect.isasyncgenfunction(function) else returning
    return functools.wraps(function)(wrapper)


def is_async_target(value: object) -> bool:
    """Return whether what `llm_target` gave has to be awaited."""
    return isinstance(value, Target) or is_async_callable(value)


def moved_to(loop: asyncio.AbstractEventLoop, value: Any) -> Any:
    """Wrap what `llm_target` gave, so that whatever it has to await is awaited on `loop`."""
    count_calls_on_threads(loop)
    if isinstance(value, Target):
        for name in ("open", "send", "close"):
            setattr(value, name, moved_to(loop, types.MethodType(getattr(type(value), name), value)))
        return value
    if not callable(value):
        return value

    async def there(awaitable: Awaitable[Any]) -> Any:
        return await awaitable

    async def from_here(awaitable: Any) -> Any:
        work = awaitable if inspect.iscoroutine(awaitable) else there(awaitable)
        return await asyncio.wrap_future(start_on(loop, work))

    async def awaiting(*args: Any, **kwargs: Any) -> Any:
        return await from_here(drained(value(*args, **kwargs)))

    def calling(*args: Any, **kwargs: Any) -> Any:
        result = drained(value(*args, **kwargs))
        return from_here(result) if inspect.isawaitable(result) else result

    wrapper: Any = awaiting if is_async_target(value) else calling
    return functools.wraps(value)(wrapper)
