"""Runs blocking work for coroutines: on threads of our own, or on the thread that is waiting for them."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import queue
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from .activity import CURRENT, Activity, count_blocking_call

_T = TypeVar("_T")
_Future = concurrent.futures.Future
_Work = tuple[Callable[[], Any], "_Future[Any]", Activity | None]

SHORT_WAIT = 0.25  # seconds; Windows cannot interrupt a long wait with Ctrl-C


class Threads:
    """Daemon threads, made on demand. ThreadPoolExecutor would hold up the exit after Ctrl-C.

    Calls that come one at a time all run on the same thread.
    """

    def __init__(self) -> None:
        self._idle: list[queue.SimpleQueue[_Work | None]] = []

    async def run(self, function: Callable[[], _T]) -> _T:
        """Call `function` on a free thread, and return its result."""
        future: _Future[_T] = _Future()
        try:
            inbox = self._idle.pop()
        except IndexError:
            inbox = queue.SimpleQueue()
            threading.Thread(target=self._serve, args=(inbox,), name="llmeval-worker", daemon=True).start()
        future.set_running_or_notify_cancel()
        count_blocking_call(future)
        inbox.put((function, future, CURRENT.get()))
        return await asyncio.wrap_future(future)

    def close(self) -> None:
        """End the threads that are idle."""
        while self._idle:
            self._idle.pop().put(None)

    def _serve(self, inbox: queue.SimpleQueue[_Work | None]) -> None:
        """Run the work that arrives in `inbox`, until it gets None."""
        while work := inbox.get():
            function, future, activity = work
            CURRENT.set(activity)
            try:
                result = function()
            except BaseException as error:  # noqa: BLE001  (it is raised again in the coroutine)
                self._idle.append(inbox)
                future.set_exception(_safe_for_asyncio(error))
            else:
                self._idle.append(inbox)
                future.set_result(result)


class WaitingThread:
    """Hands work from coroutines to the thread that is waiting for their result."""

    def __init__(self) -> None:
        self._inbox: queue.SimpleQueue[tuple[Callable[[], Any], _Future[Any]] | None] = queue.SimpleQueue()

    def submit(self, function: Callable[[], _T]) -> _Future[_T]:
        """Queue `function` for the waiting thread."""
        future: _Future[_T] = _Future()
        self._inbox.put((function, future))
        return future

    async def run(self, function: Callable[[], _T]) -> _T:
        """Have the waiting thread call `function`, and return its result."""
        return await asyncio.wrap_future(self.submit(function))

    def serve(self, seconds: float = 0) -> None:
        """Run the work that is queued on this thread. Wait up to `seconds` for the first piece."""
        __tracebackhide__ = True
        while work := self._next(seconds):
            function, future = work
            seconds = 0
            if not future.set_running_or_notify_cancel():
                continue
            try:
                future.set_result(function())
            except KeyboardInterrupt:
                raise
            except BaseException as error:  # noqa: BLE001  (it is raised again in the coroutine)
                future.set_exception(_safe_for_asyncio(error))

    def wake(self, _: object = None) -> None:
        """Make `serve` stop waiting. It can be a future's done callback."""
        self._inbox.put(None)

    def _next(self, seconds: float) -> tuple[Callable[[], Any], _Future[Any]] | None:
        """Take the next piece of work, or None if none comes in time."""
        with contextlib.suppress(queue.Empty):
            return self._inbox.get(timeout=seconds)
        return None


def _safe_for_asyncio(error: BaseException) -> BaseException:
    """Turn an exception that a coroutine cannot receive into a RuntimeError.

    SystemExit would end the event loop, and StopIteration would leave the caller waiting for ever.
    """
    if isinstance(error, Exception) and not isinstance(error, StopIteration):
        return error
    return RuntimeError(f"{type(error).__name__}: {error}").with_traceback(error.__traceback__)
