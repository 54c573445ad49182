"""The event loop of a user's async fixture. What the fixture made works only there."""

from __future__ import annotations

import asyncio
import contextlib
import threading
from collections.abc import Iterator


class BorrowedLoop:
    """Its owner runs it only during that fixture and async tests, so we run it while we wait for a target on it."""

    def __init__(self, loop: asyncio.AbstractEventLoop, fixture: str) -> None:
        self.loop = loop
        self.fixture = fixture
        self._lock = threading.Lock()
        self._waiters = 0
        self._thread: threading.Thread | None = None

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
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
        run_until_stopped(self.loop)


def run_until_stopped(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        # sys.exit() in a user's coroutine ends its own task, and must not end all the others.
        with contextlib.suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()
            return
