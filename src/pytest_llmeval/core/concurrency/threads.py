"""Run blocking work for coroutines: on threads of our own, or on the thread that is waiting for them."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import contextvars
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

from .activity import CURRENT, Activity, count_blocking_call

_T = TypeVar("_T")
_Future = concurrent.futures.Future
_Work = tuple[Callable[[], Any], "_Future[Any]", Activity | None]

SHORT_WAIT = 0.25  # seconds; Windows cannot interrupt a long wait with Ctrl-C
_LEAST_GRACE = 5.0  # the minimum seconds that an abandoned call gets to finish


class Threads:
    """A pool of daemon threads, created on demand. ThreadPoolExecutor would delay the exit after Ctrl-C.

    Calls that come one at a time all run on the same thread.
    """

    def __init__(self) -> None:
        self._idle: list[queue.SimpleQueue[_Work | None]] = []
        self._abandoned: dict[_Future[Any], float] = {}  # abandoned calls, each with the time until which it may finish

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
        started = time.monotonic()
        try:
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            now = time.monotonic()
            self._abandoned[future] = now + max(now - started, _LEAST_GRACE)
            future.add_done_callback(self._abandoned.pop)
            raise

    async def wait_for_abandoned(self) -> bool:
        """Wait for abandoned calls, such as those that timed out, and return whether they have ended.

        A thread cannot be stopped, so each call gets as much extra time as it has already had.
        """
        while time.monotonic() < max(self._abandoned.copy().values(), default=0):
            await asyncio.sleep(0.01)
        return not self._abandoned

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
        self.on_work: Callable[[], object] | None = None  # for a thread that waits in an event loop
        self.is_waiting = True

    @contextlib.contextmanager
    def as_current(self) -> Iterator[None]:
        """Have the work that starts inside this context run the user's plain functions on this thread."""
        token = WAITING.set(self)
        try:
            yield
        finally:
            WAITING.reset(token)
            self.is_waiting = False

    def submit(self, function: Callable[[], _T]) -> _Future[_T]:
        """Queue `function` for the waiting thread."""
        future: _Future[_T] = _Future()
        self._inbox.put((function, future))
        if self.on_work:
            self.on_work()
        return future

    async def run(self, function: Callable[[], _T]) -> _T:
        """Have the waiting thread call `function`, and return its result."""
        return await asyncio.wrap_future(self.submit(function))

    async def run_interruptibly(self, function: Callable[[], _T]) -> _T:
        """Run the function like `run`, and interrupt it if the caller is cancelled, for example by a timeout."""
        call = _InterruptibleCall(function)
        try:
            return await self.run(call.run)
        except asyncio.CancelledError:
            call.interrupt()
            raise

    def serve(self, seconds: float = 0) -> None:
        """Run the work that is queued on this thread. Wait up to `seconds` for the first piece."""
        __tracebackhide__ = True
        while work := self._next(seconds):
            function, future = work
            seconds = 0
            if not future.set_running_or_notify_cancel():
                continue
            try:
                with outside_event_loop() if _is_in_a_task() else contextlib.nullcontext():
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


class _Interrupted(BaseException):
    """Raised inside a function whose result is no longer wanted. `except Exception` does not catch it."""


class _InterruptibleCall(Generic[_T]):
    """A call that another thread can interrupt with a signal. That works on the main thread, and not on Windows."""

    def __init__(self, function: Callable[[], _T]) -> None:
        self._function = function
        self._can_be_interrupted = False

    def run(self) -> _T:
        """Call the function."""
        if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
            return self._function()
        # Not SIGALRM, which is pytest-timeout's. By default SIGURG is ignored, so one that comes late does no harm.
        previous = signal.signal(signal.SIGURG, self._raise)
        try:
            self._can_be_interrupted = True
            return self._function()
        finally:
            self._can_be_interrupted = False
            signal.signal(signal.SIGURG, previous or signal.SIG_DFL)

    def interrupt(self) -> None:
        """Raise an exception inside the function, if it is running."""
        if sys.platform != "win32" and self._can_be_interrupted:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGURG)

    def _raise(self, *_: object) -> None:
        """Handle the signal."""
        if self._can_be_interrupted:
            raise _Interrupted


WAITING: contextvars.ContextVar[WaitingThread | None] = contextvars.ContextVar("llmeval_waiting", default=None)


@contextlib.contextmanager
def outside_event_loop() -> Iterator[None]:
    """Hide this thread's running event loop, so that plain code may use `asyncio.run` or Django's database."""
    loop = asyncio._get_running_loop()
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(loop)


def _is_in_a_task() -> bool:
    """Return whether this thread is in an async test. Playwright's sync API keeps a loop running, but no task."""
    return asyncio._get_running_loop() is not None and asyncio.current_task() is not None


def _safe_for_asyncio(error: BaseException) -> BaseException:
    """Turn an exception that a coroutine cannot receive into a RuntimeError.

    SystemExit would end the event loop, and StopIteration would leave the caller waiting for ever.
    """
    if isinstance(error, Exception) and not isinstance(error, StopIteration):
        return error
    return RuntimeError(f"{type(error).__name__}: {error}").with_traceback(error.__traceback__)
