"""Keep track of the tasks, threads and event loop of each item, so that its work can be stopped and waited for."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import contextvars
import copy
import threading
import weakref
from collections.abc import Callable, Coroutine, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from ..model.references import References


class BorrowedLoop:
    """The event loop of a user's async fixture.

    Its owner runs it only during that fixture and async tests, so we run it while we wait for a target on it.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop, fixture: str) -> None:
        self.loop = loop
        self.fixture = fixture
        self._lock = threading.Lock()
        self._waiters = 0
        self._thread: threading.Thread | None = None

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Keep the loop running on a thread of ours, unless its owner is running it."""
        with self._lock:
            if not self._waiters and not self.loop.is_running() and not self.loop.is_closed():
                self._thread = threading.Thread(target=self._serve, name="llmeval-borrowed-loop", daemon=True)
                self._thread.start()
            self._waiters += 1
        try:
            yield
        finally:
            with self._lock:
                self._waiters -= 1
                if not self._waiters and self._thread:
                    self.loop.call_soon_threadsafe(self.loop.stop)
                    self._thread.join()
                    self._thread = None

    def _serve(self) -> None:
        """Run the loop until it is stopped."""
        run_until_stopped(self.loop)


def run_until_stopped(loop: asyncio.AbstractEventLoop) -> None:
    """Run an event loop until `stop` is called on it."""
    while True:
        # sys.exit() in a user's coroutine ends its own task, and must not end all the others.
        with contextlib.suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()
            return


_T = TypeVar("_T")
_Future = concurrent.futures.Future


class Activity:
    """The coroutines and blocking calls of one item, on whichever threads they run."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.is_stopped = False
        self.borrowed_loop: BorrowedLoop | None = None  # where its target runs, if not on our own loop
        self.target_is_async = False
        # While this is a list, prints, logs and warnings are stored in it until the item's turn.
        self.held_output: list[Callable[[], object]] | None = None
        self.user_errors: list[BaseException] = []  # the exceptions that the user's targets, checks and mocks raised
        # a case's reference replies, for the checks that compare with the baseline
        self.references: References | None = None
        self.calls: list[Any] = []  # under --llm-capture, a LoggedCall for each of its model calls
        self.blocking_calls: set[_Future[Any]] = set()
        self.coroutines: dict[_Future[Any], asyncio.AbstractEventLoop] = {}
        self.tasks: list[weakref.ref[asyncio.Task[Any]]] = []  # the tasks that its coroutines created

    @property
    def is_running(self) -> bool:
        """Return whether any of its work is unfinished."""
        if self.blocking_calls or any(not loop.is_closed() for loop in list(self.coroutines.values())):
            return True
        # gather() ends with its first cancelled child, while the others may still be cleaning up.
        return self.is_stopped and any(task.cancelling() for task in self.unfinished_tasks())

    @property
    def is_prefetched_test(self) -> bool:
        """Return whether it is a marked test that runs beside others, away from pytest's thread."""
        return self.held_output is not None

    def unfinished_tasks(self) -> list[asyncio.Task[Any]]:
        """Return the tasks that its coroutines made and that have not ended."""
        tasks = (reference() for reference in list(self.tasks))
        return [task for task in tasks if task and not task.done() and not task.get_loop().is_closed()]

    def new_part(self) -> Activity:
        """Return a part that counts towards this activity, but has its own list of tasks."""
        part = copy.copy(self)
        part.tasks = []
        return part

    def stop(self) -> None:
        """Cancel its coroutines. A blocking call can only be waited for."""
        self.is_stopped = True
        for future in list(self.coroutines):
            future.cancel()

    @contextlib.contextmanager
    def as_current(self) -> Iterator[None]:
        """Make all work that starts inside this context belong to this activity."""
        token = CURRENT.set(self)
        try:
            yield
        finally:
            CURRENT.reset(token)

    def waiting(self) -> contextlib.AbstractContextManager[None]:
        """Return the context in which to wait for its calls, so that a target on a fixture's idle loop can answer."""
        return self.borrowed_loop.running() if self.borrowed_loop else contextlib.nullcontext()


CURRENT: contextvars.ContextVar[Activity | None] = contextvars.ContextVar("llmeval_activity", default=None)


def count_blocking_call(future: _Future[Any]) -> None:
    """Count a call on another thread towards the current activity, until it ends."""
    if activity := CURRENT.get():
        activity.blocking_calls.add(future)
        future.add_done_callback(activity.blocking_calls.discard)


def count_calls_on_threads(loop: asyncio.AbstractEventLoop) -> None:
    """Track the calls that coroutines on `loop` hand to threads, because those continue after a cancellation."""
    if "run_in_executor" in vars(loop):
        return
    run = loop.run_in_executor

    def run_counted(executor: Any, function: Callable[..., Any], *args: Any) -> asyncio.Future[Any]:
        if CURRENT.get() is None or not isinstance(executor, concurrent.futures.ThreadPoolExecutor | None):
            return run(executor, function, *args)
        ended: _Future[None] = _Future()

        def call() -> Any:
            if not ended.set_running_or_notify_cancel():
                return None
            try:
                return function(*args)
            finally:
                ended.set_result(None)

        result = run(executor, call)
        count_blocking_call(ended)
        result.add_done_callback(lambda _: ended.cancel())  # cancelling succeeds only if the call never began
        return result

    vars(loop)["run_in_executor"] = run_counted


def new_task(loop: asyncio.AbstractEventLoop, work: Any, **options: Any) -> asyncio.Task[Any]:
    """Create a task, and register it with the current activity. This is an asyncio task factory."""
    task = asyncio.Task(work, loop=loop, **options)
    if activity := CURRENT.get():
        activity.tasks.append(weakref.ref(task))
    return task


def start_on(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, _T]) -> _Future[_T]:
    """Start a coroutine on `loop` from any thread.

    Unlike with run_coroutine_threadsafe, cancelled work never begins, and work counts as running until it has ended.
    """
    future: _Future[_T] = _Future()
    activity = CURRENT.get()
    unfinished = activity.coroutines if activity else {}

    def begin() -> None:
        if future.cancelled():
            work.close()
            del unfinished[future]
            return
        task = loop.create_task(work)
        task.add_done_callback(end)
        future.add_done_callback(lambda _: task.done() or loop.is_closed() or loop.call_soon_threadsafe(task.cancel))

    def end(task: asyncio.Task[_T]) -> None:
        del unfinished[future]
        if task.cancelled():
            future.cancel()
            return
        error = task.exception()
        with contextlib.suppress(concurrent.futures.InvalidStateError):  # it was cancelled meanwhile
            if error:
                future.set_exception(error)
            else:
                future.set_result(task.result())

    unfinished[future] = loop
    loop.call_soon_threadsafe(begin)
    return future
