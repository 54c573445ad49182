"""Delay a fixture's teardown until all work that started under it has ended."""

from __future__ import annotations

import contextlib
import functools
import inspect
import itertools
import os
import sys
import time
import traceback
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pytest

from ...core.concurrency.activity import Activity, BorrowedLoop
from ...core.model.targets import TargetSpec
from ...core.text import printable
from ...running.run_context import RunContext
from .. import pytest_internals
from ..prefetch import fixture_context
from ..reporting.live_line import in_view

_QUIET_WAIT = 1.0  # seconds that cancelled coroutines get to end before the wait is mentioned


@dataclass(frozen=True, slots=True)
class _LiveFixture:
    """A fixture that is set up and has a teardown."""

    name: str
    node: pytest.Item | pytest.Collector  # it is torn down when pytest leaves this node
    since: int  # activities with a higher number started under it
    asked_by: pytest.Item | None  # its activity may be older, as with `request.getfixturevalue`


class TeardownGuard:
    """Stops and awaits an item's work before its fixtures are torn down.

    Otherwise a case that was prefetched, or has timed out, could call the real thing that a fixture mocked.
    """

    def __init__(self, config: pytest.Config, run_context: RunContext) -> None:
        self._config = config
        self._run_context = run_context
        self._numbers = itertools.count()
        self._activities: dict[Activity, tuple[int, pytest.Item]] = {}
        self._fixtures: list[_LiveFixture] = []
        self._item: pytest.Item | None = None
        self._borrowed: set[BorrowedLoop] = set()  # those on which a Target object has to be closed
        self._interrupts = 0

    def new_activity(self, item: pytest.Item) -> Activity:
        """Return a new activity for an item, and watch it."""
        activity = Activity(item.nodeid)
        self._activities[activity] = (next(self._numbers), item)
        return activity

    def release(self, activity: Activity) -> None:
        """Stop watching the activity of a finished item, unless it still runs."""
        if not activity.is_running:
            self._activities.pop(activity, None)

    def lasts_for(self, item: pytest.Item) -> bool:
        """Return whether the fixtures that outlast the running item will still be there at this item's turn."""
        nodes = item.listchain()
        return all(fixture.node in nodes for fixture in self._fixtures if not isinstance(fixture.node, pytest.Item))

    def close_before_teardown(self, target: TargetSpec, needs: Sequence[str], borrowed: BorrowedLoop | None) -> None:
        """Have a Target object closed while the fixtures that it was made from are still there."""
        if borrowed:
            self._borrowed.add(borrowed)
        for fixture in self._fixtures:
            if fixture.name in needs:
                fixture.node.addfinalizer(functools.partial(self._close_targets, fixture, target))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        """Note the running item, and halt all calls on Ctrl-C."""
        self._item = item
        try:
            return (yield)
        except KeyboardInterrupt:  # pytest's own hook for it comes only after the results are concluded
            self._run_context.dispatcher.halted.set()
            raise

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest
    ) -> Generator[None, object, object]:
        """Guard the teardown of a fixture that has one."""
        is_guarded = self._item and _has_teardown(fixturedef) and fixture_context.matters(fixturedef, self._item)
        value = yield
        if is_guarded:
            fixture = _LiveFixture(fixturedef.argname, request.node, next(self._numbers), self._item)
            self._fixtures.append(fixture)
            request.addfinalizer(functools.partial(self._before_teardown, fixture))
        return value

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, nextitem: pytest.Item | None) -> None:
        """Make our wait run before the finalizers that are about to run."""
        self._go_first(nextitem.listchain() if nextitem else [])
        for fixture in self._fixtures:
            if nextitem is None and isinstance(fixture.node, pytest.Session):  # closing a target is user code too
                fixture.node.addfinalizer(functools.partial(self._close_targets, fixture, None))

    @pytest.hookimpl(tryfirst=True)
    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        """Halt all calls, and count the Ctrl-C."""
        if excinfo.type is KeyboardInterrupt:
            self._run_context.dispatcher.halted.set()
            self._interrupts += 1

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        """Close the run's targets, and stop whatever still runs."""
        self._go_first([])
        with self._borrowed_loops_running():
            self._run_context.close(interrupted=self._interrupts > 0)
        for activity in self._activities:
            activity.stop()

    def _go_first(self, staying: Sequence[object]) -> None:
        """Add our wait as the last finalizer, which runs first. A fixture may have added some since its setup."""
        for fixture in reversed(self._fixtures):
            if fixture.node not in staying:
                fixture.node.addfinalizer(functools.partial(self._settle, fixture))

    def _before_teardown(self, fixture: _LiveFixture) -> None:
        """Wait for what started under a fixture, and forget the fixture."""
        self._fixtures.remove(fixture)
        self._settle(fixture)

    def _close_targets(self, fixture: _LiveFixture, only: TargetSpec | None) -> None:
        """Close one target, or all, once nothing runs under the fixture."""
        self._settle(fixture)
        if self._run_context.is_running:
            with self._borrowed_loops_running():
                self._run_context.loop.run(self._run_context.dispatcher.close_targets(only))

    @contextlib.contextmanager
    def _borrowed_loops_running(self) -> Iterator[None]:
        """Keep the event loops of async fixtures running, so that work on them can end."""
        loops = self._borrowed | {activity.borrowed_loop for activity in self._activities if activity.borrowed_loop}
        with contextlib.ExitStack() as stack:
            for loop in loops:
                stack.enter_context(loop.running())
            yield

    def _settle(self, fixture: _LiveFixture) -> None:
        """Stop what started under a fixture, and wait for its end."""
        running = [activity for activity in self._under(fixture) if activity.is_running]
        if running:
            self._wait(running, fixture)

    def _under(self, fixture: _LiveFixture) -> list[Activity]:
        """Return the activities that started under a fixture."""
        if isinstance(fixture.node, pytest.Item):
            return [activity for activity, (_, item) in self._activities.items() if item is fixture.node]
        return [
            activity
            for activity, (number, item) in self._activities.items()
            if number > fixture.since or item is fixture.asked_by
        ]

    def _wait(self, running: Sequence[Activity], fixture: _LiveFixture) -> None:
        """Wait until these activities have ended.

        An exception, such as the first Ctrl-C, is raised only afterwards: it would let the teardown go on.
        """
        session = fixture.node.session
        is_ending = (session.shouldfail or session.shouldstop) and not isinstance(fixture.node, pytest.Item)
        quiet_until: float | None = time.monotonic() + _QUIET_WAIT
        postponed: BaseException | None = None
        while unfinished := [activity for activity in running if activity.is_running]:
            try:
                if quiet_until and (time.monotonic() > quiet_until or any(a.blocking_calls for a in unfinished)):
                    quiet_until = None
                    self._say(_waiting_for(unfinished, fixture, self._interrupts))
                self._wait_a_moment(unfinished, closes=bool(is_ending) and postponed is None)
            except KeyboardInterrupt as interrupt:
                postponed = interrupt
                self._count_interrupt()
            except pytest.fail.Exception as timeout:  # pytest-timeout's signal
                postponed = postponed or timeout
        if postponed:
            raise postponed

    def _wait_a_moment(self, unfinished: Sequence[Activity], *, closes: bool) -> None:
        """Cancel what can be cancelled, and sleep briefly."""
        with self._borrowed_loops_running():
            if closes:
                self._run_context.close()  # this lets replies that were paid for reach the cache
            for activity in unfinished:
                activity.stop()
            time.sleep(0.01)

    def _count_interrupt(self) -> None:
        """Go on waiting after the first Ctrl-C, and exit at the second."""
        self._run_context.dispatcher.halted.set()
        self._interrupts += 1
        if self._interrupts == 1:
            self._say("still waiting. Press Ctrl-C again to exit at once, without tearing down the fixtures.")
            return
        self._say("exiting without tearing down the fixtures.")
        os._exit(pytest.ExitCode.INTERRUPTED)  # any gentler exit would tear the fixtures down

    def _say(self, text: str) -> None:
        """Show a line in the terminal at once."""
        # To stderr, which is also the one stream of an xdist worker that reaches the terminal.
        with in_view(self._config):
            sys.stdout.flush()
            sys.stderr.write(printable(f"\nllmeval: {text}\n"))
            sys.stderr.flush()


def wider_fixtures_that_raised(error: BaseException, node: pytest.Function) -> list[str]:
    """Return the names of an item's fixtures that other items share, and whose teardown raised this exception."""
    if isinstance(error, BaseExceptionGroup):
        return sorted({name for one in error.exceptions for name in wider_fixtures_that_raised(one, node)})
    raisers = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
    names = []
    for name, chain in pytest_internals.fixtures_of(node).items():
        codes = (getattr(inspect.unwrap(f.func), "__code__", None) for f in chain if f.scope != "function")
        # A finalizer is a function inside its fixture.
        if any(code and (raiser is code or raiser in code.co_consts) for code in codes for raiser in raisers):
            names.append(name)
    return names


def _has_teardown(fixture: pytest.FixtureDef[Any]) -> bool:
    """Return whether a fixture can yield, add a finalizer through `request`, or lose its event loop."""
    if pytest_internals.is_direct_parameter(fixture):
        return False
    yields = inspect.isgeneratorfunction(inspect.unwrap(fixture.func))
    return yields or "request" in fixture.argnames or fixture_context.is_async(fixture)


def _waiting_for(running: Sequence[Activity], fixture: _LiveFixture, interrupts: int) -> str:
    """Return the message that says what a teardown is waiting for."""
    blocking = [activity for activity in running if activity.blocking_calls] or running
    others = f" and {len(blocking) - 1} more" if len(blocking) > 1 else ""
    presses = "again" if interrupts else "twice"
    return (
        f"waiting for {blocking[0].name}{others}, which cannot be stopped, before the fixture `{fixture.name}` "
        f"is torn down. Press Ctrl-C {presses} to exit at once."
    )
