"""One event loop on a daemon thread: the sync facade of the async core."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

from ..core.errors import CallError, describe_exception
from .preloading import Preloader

_T = TypeVar("_T")


class Loop:
    def __init__(self, preloader: Preloader) -> None:
        self._preloader = preloader
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._serve, name="llmeval-loop", daemon=True)
        self._thread.start()

    def start(self, work: Coroutine[Any, Any, _T]) -> concurrent.futures.Future[_T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def run(self, work: Coroutine[Any, Any, _T]) -> _T:
        if threading.current_thread() is self._thread:
            work.close()
            raise CallError("an async target or check cannot call the `llm` or `judge` fixture. Make it a plain def.")
        return self.wait(self.start(work))

    def wait(self, future: concurrent.futures.Future[_T]) -> _T:
        try:
            # In short waits, because Windows cannot interrupt a long one with Ctrl-C.
            while not concurrent.futures.wait([future], 0.25).done:
                self._preloader.serve()
        except BaseException:
            future.cancel()
            raise
        try:
            return future.result()
        except SystemExit as error:
            raise CallError(f"the target or a check raised {describe_exception(error)}") from None

    def close(self, last: Coroutine[Any, Any, object], patience: float) -> None:
        """Runs `last` for at most `patience` seconds, then drops whatever is left."""
        concurrent.futures.wait([self.start(last)], patience)
        concurrent.futures.wait([self.start(cancel_other_tasks())], 0.3)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join(0.2)

    def _serve(self) -> None:
        while True:
            # sys.exit() in a user's coroutine ends its own task, and must not end all the others.
            with contextlib.suppress(SystemExit, KeyboardInterrupt):
                self._loop.run_forever()
                break
        self._loop.close()


async def cancel_other_tasks() -> None:
    tasks = asyncio.all_tasks() - {asyncio.current_task()}
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
