"""Limit how many calls one target has in flight, and how fast they start."""

from __future__ import annotations

import asyncio
import contextlib
import heapq
import time
from collections.abc import AsyncIterator

# This many refusals in a row show a limit. A provider that refuses at random seldom gives so many.
_REFUSALS_OF_A_LIMIT = 4
_SLOWEST_GROWTH = 32  # at most this many answers are needed to gain one more slot


class Slots:
    """A semaphore that serves the oldest request first, and shrinks while the provider throttles."""

    def __init__(self, ceiling: int, per_minute: float | None) -> None:
        self._ceiling = ceiling
        self._limit = ceiling
        self._in_flight = 0
        self._waiting: list[tuple[int, asyncio.Future[None]]] = []
        self._interval = 60 / per_minute if per_minute else 0.0
        self._last_start = -self._interval
        self._pacing = asyncio.Lock()
        self._refused: set[int] = set()  # the numbers of the attempts that were throttled
        self._answers = 0  # since the limit changed
        self._answers_to_grow = 1

    @contextlib.asynccontextmanager
    async def hold(self, ticket: int) -> AsyncIterator[None]:
        """Wait for a free slot and hold it. The lowest ticket is served first."""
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
        """Wait until `requests_per_minute` allows another call."""
        if self._interval:
            async with self._pacing:
                await asyncio.sleep(self._last_start + self._interval - time.monotonic())
                self._last_start = time.monotonic()

    def throttled(self, attempt: int, others_in_flight: int) -> None:
        """Record a 429, and lower the limit if several came in a row.

        If the provider is full, the calls that are still in flight are the most that it is known to take.
        """
        self._refused.add(attempt)
        if not self._refused.issuperset(range(attempt - _REFUSALS_OF_A_LIMIT + 1, attempt)):
            return
        self._limit = max(1, min(self._limit, others_in_flight))
        self._answers = 0
        if others_in_flight:
            self._answers_to_grow = min(self._answers_to_grow * 4, _SLOWEST_GROWTH)
        else:  # so its limit is not on calls in flight
            self._answers_to_grow = 1

    def answered(self) -> None:
        """Record an answer, and raise a limit that was lowered.

        Each new slot comes twice as soon as the one before, until the provider refuses again.
        """
        self._answers += 1
        if self._limit < self._ceiling and self._answers >= self._answers_to_grow:
            self._limit += 1
            self._answers = 0
            self._answers_to_grow = max(1, self._answers_to_grow // 2)

    def _admit(self) -> None:
        """Give the free slots to the oldest waiting requests."""
        while self._waiting and self._in_flight < self._limit:
            _, turn = heapq.heappop(self._waiting)
            if not turn.done():
                self._in_flight += 1
                turn.set_result(None)
