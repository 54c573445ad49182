"""Run an event loop on a daemon thread, so that synchronous code can use the async core."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import functools
import sys
import threading
import warnings
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any, TypeVar

from ..core.concurrency.activity import CURRENT, count_calls_on_threads, new_task, run_until_stopped, start_on
from ..core.concurrency.threads import SHORT_WAIT, WaitingThread
from ..core.errors import CallError, SetupError, describe_exception
from ..core.model.targets import TargetSpec, TargetType
from .target_settings import expanded


class Preloader:
    """Hands slow imports and downloads, and lines to show, from the event loop to pytest's thread.

    Only that thread can get past pytest's capturing.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._done: set[tuple[TargetSpec, str]] = set()
        self.waiting = WaitingThread()
        self.in_view: Callable[[], contextlib.AbstractContextManager[object]] = contextlib.nullcontext

    async def request(self, spec: TargetSpec, kind: TargetType) -> None:
        """Have the waiting thread prepare a target, unless that is done."""
        if kind.preload and (spec, kind.name) not in self._done:
            await self.waiting.run(functools.partial(self.run, spec, kind))

    def say(self, line: str) -> None:
        """Have the waiting thread show a line in the terminal."""

        def show() -> None:
            with self.in_view():
                print(f"\nllmeval: {line}", file=sys.stderr, flush=True)

        self.waiting.submit(show)

    def run(self, spec: TargetSpec, kind: TargetType) -> None:
        """Import or download what a target needs.

        A failure is ignored here: opening the target fails too, and that is reported.
        """
        if kind.client_for:
            with contextlib.suppress(SetupError):
                kind = kind.client_for(expanded(spec.settings), False)
        if kind.preload and (spec, kind.name) not in self._done:
            with self.in_view(), warnings.catch_warnings(action="ignore"), contextlib.suppress(Exception):
                kind.preload(expanded({"model": spec.settings.get("model")})["model"], spec.folder or self._root)
            self._done.add((spec, kind.name))


_T = TypeVar("_T")


class Loop:
    """Runs coroutines for other threads, which wait for the results."""

    def __init__(self, preloader: Preloader) -> None:
        self._preloader = preloader
        self.is_closed = False
        # A conftest.py on Windows may set a policy of selector loops, which cannot start Playwright's process.
        if sys.platform == "win32":
            self._loop = asyncio.ProactorEventLoop()
        else:
            self._loop = asyncio.new_event_loop()
        self._loop.set_task_factory(new_task)
        count_calls_on_threads(self._loop)
        self._thread = threading.Thread(target=self._serve, name="llmeval-loop", daemon=True)
        self._thread.start()

    def start(self, work: Coroutine[Any, Any, _T]) -> concurrent.futures.Future[_T]:
        """Start `work` on the loop, as part of the current activity."""
        if self.is_closed:
            work.close()
            raise CallError("the run has ended.")
        return start_on(self._loop, work)

    def run(self, work: Coroutine[Any, Any, _T]) -> _T:
        """Run `work` on the loop, and wait for its result."""
        return self.wait(self.start(work))

    @property
    def is_own_thread(self) -> bool:
        """Return whether the caller is a coroutine on this loop."""
        return threading.current_thread() is self._thread

    def require_other_thread(self) -> None:
        """Refuse a blocking wait on the loop's own thread, which would never end."""
        if self.is_own_thread:
            raise CallError(
                "an async target or check cannot wait for the `llm` or `judge` fixture. Use `await llm.ask(...)` or "
                "`await judge.ask(...)`."
            )

    def wait(
        self,
        future: concurrent.futures.Future[_T],
        halted: threading.Event | None = None,
        serving: WaitingThread | None = None,
    ) -> _T:
        """Wait for started work, and meanwhile run what it hands to `serving`.

        Ctrl-C sets `halted` before it cancels the work, or the next call in line would take its place.
        """
        __tracebackhide__ = True
        try:
            if serving:
                future.add_done_callback(serving.wake)
            while not _ends_soon(future, 0 if serving else SHORT_WAIT):
                self._preload()
                if serving:
                    serving.serve(SHORT_WAIT)
        except BaseException as error:
            if halted and isinstance(error, KeyboardInterrupt):
                halted.set()
            future.cancel()
            raise
        return _result(future)

    async def wait_async(self, future: concurrent.futures.Future[_T], serving: WaitingThread) -> _T:
        """Await started work from any asyncio loop, or from trio's under anyio, and run what it hands to `serving`."""
        __tracebackhide__ = True
        try:
            while not await _ends_soon_async(future, serving):
                self._preload()
        except BaseException:
            future.cancel()
            raise
        return _result(future)

    def close(self, last: Coroutine[Any, Any, object], patience: float) -> None:
        """Run `last` for at most `patience` seconds, then cancel all other work and end the thread."""
        try:
            _ends_soon(self.start(last), patience)
        finally:
            cancelling = self.start(cancel_other_tasks())
            self.is_closed = True
            cancelling.add_done_callback(lambda _: self._loop.call_soon_threadsafe(self._loop.stop))
        self._thread.join(0.5)

    def _preload(self) -> None:
        """Run what the preloader has queued, if this is pytest's thread."""
        # A prefetched test leaves this to pytest's own thread, which alone may switch the capturing off.
        activity = CURRENT.get()
        if not (activity and activity.is_prefetched_test) and not self.is_own_thread:
            self._preloader.waiting.serve()

    def _serve(self) -> None:
        """Run the event loop until it is stopped."""
        run_until_stopped(self._loop)
        self._loop.close()


def _ends_soon(future: concurrent.futures.Future[Any], seconds: float = SHORT_WAIT) -> bool:
    """Wait briefly for a future, and return whether it is done."""
    with contextlib.suppress(TimeoutError, concurrent.futures.CancelledError):
        future.exception(seconds)
    return future.done()


async def _ends_soon_async(future: concurrent.futures.Future[Any], serving: WaitingThread) -> bool:
    """Run the work that is queued for this thread, await a future briefly, and return whether it is done."""
    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:
        import anyio

        serving.serve()
        await anyio.sleep(0.005)
        return future.done()
    ended = asyncio.Event()

    def wake(_: object = None) -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(ended.set)

    serving.on_work = wake
    serving.serve()
    future.add_done_callback(wake)
    timer = loop.call_later(SHORT_WAIT, ended.set)
    await ended.wait()
    timer.cancel()
    return future.done()


def _result(future: concurrent.futures.Future[_T]) -> _T:
    """Return a finished future's result. `sys.exit` in the user's code becomes a CallError."""
    try:
        return future.result()
    except SystemExit as error:
        raise CallError(f"the target or a check raised {describe_exception(error)}") from None


async def cancel_other_tasks() -> None:
    """Cancel every other task on the running loop, and wait for them."""
    tasks = asyncio.all_tasks() - {asyncio.current_task()}
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
