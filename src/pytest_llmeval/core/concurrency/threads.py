"""Blocking work, off the event loop. ThreadPoolExecutor would hold up the exit after Ctrl-C."""

from __future__ import annotations

import asyncio
import concurrent.futures
import queue
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from .activity import CURRENT, Activity, count_blocking_call

_T = TypeVar("_T")
_Work = tuple[Callable[[], Any], "concurrent.futures.Future[Any]", Activity | None]


class Threads:
    """Daemon threads, made on demand. Calls that come one at a time all run on the same thread."""

    def __init__(self) -> None:
        self._idle: list[queue.SimpleQueue[_Work | None]] = []

    async def run(self, function: Callable[[], _T]) -> _T:
        future: concurrent.futures.Future[_T] = concurrent.futures.Future()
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
        while self._idle:
            self._idle.pop().put(None)

    def _serve(self, inbox: queue.SimpleQueue[_Work | None]) -> None:
        while work := inbox.get():
            function, future, activity = work
            CURRENT.set(activity)
            try:
                result = function()
            except BaseException as error:  # noqa: BLE001
                self._idle.append(inbox)
                future.set_exception(_safe_for_asyncio(error))
            else:
                self._idle.append(inbox)
                future.set_result(result)


def _safe_for_asyncio(error: BaseException) -> BaseException:
    """SystemExit would end the event loop, and StopIteration would leave the caller waiting for ever."""
    if isinstance(error, Exception) and not isinstance(error, StopIteration):
        return error
    return RuntimeError(f"{type(error).__name__}: {error}").with_traceback(error.__traceback__)
