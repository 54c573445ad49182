"""How many calls one target has in flight, and how fast they start."""

from __future__ import annotations

import asyncio
import contextlib
import heapq
import time
from collections.abc import AsyncIterator


class Slots:
    """A semaphore that serves the oldest request first, and shrinks while the provider throttles."""

    def __init__(self, ceiling: int, per_minute: float | None) -> None:
        self._ceiling = ceiling
        self._limit = float(ceiling)
        self._in_flight = 0
        self._waiting: list[tuple[int, asyncio.Future[None]]] = []
        self._interval = 60 / per_minute if per_minute else 0.0
        self._last_start = -self._interval
        self._pacing = asyncio.Lock()
        self.struggling = 0  # requests that were throttled twice; no growth until they are through

    @contextlib.asynccontextmanager
    async def hold(self, ticket: int) -> AsyncIterator[None]:
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (ticket, turn))
        self._admit()
        try:
            await turn
            yield
        finally:
            if not turn.cancel() and not turn.cancelled():
                self._in_flight -= 1
                self._admit()

    async def pace(self) -> None:
        if self._interval:
            async with self._pacing:
                await asyncio.sleep(self._last_start + self._interval - time.monotonic())
                self._last_start = time.monotonic()

    def throttled(self) -> None:
        """The calls that are still in flight are the most that the provider is known to take."""
        self._limit = max(1.0, min(self._limit, self._in_flight) - 1)

    def answered(self) -> None:
        if not self.struggling:
            self._limit = min(self._limit + 0.25, self._ceiling)

    def _admit(self) -> None:
        while self._waiting and self._in_flight + 1 <= self._limit:
            _, turn = heapq.heappop(self._waiting)
            if not turn.done():
                self._in_flight += 1
                turn.set_result(None)
