"""Work that the event loop hands back to the thread that is waiting for it.

Warning filters are global, and pytest swaps them between items. A slow import in the background would span a swap,
and then flood the summary or, under -W error, fail.
"""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import queue
import warnings
from collections.abc import Callable


class Errands:
    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[tuple[Callable[[], object], concurrent.futures.Future[None]]] = (
            queue.SimpleQueue()
        )
        self._done: set[Callable[[], object]] = set()

    async def request(self, errand: Callable[[], object]) -> None:
        if errand not in self._done:
            future: concurrent.futures.Future[None] = concurrent.futures.Future()
            self._queue.put((errand, future))
            await asyncio.wrap_future(future)

    def serve(self) -> None:
        with contextlib.suppress(queue.Empty):
            while True:
                errand, future = self._queue.get_nowait()
                if future.set_running_or_notify_cancel():
                    self.run(errand)
                    future.set_result(None)

    def run(self, errand: Callable[[], object]) -> None:
        """If it fails, so will opening the target, and that is reported."""
        if errand not in self._done:
            with warnings.catch_warnings(action="ignore"), contextlib.suppress(Exception):
                errand()
            self._done.add(errand)
