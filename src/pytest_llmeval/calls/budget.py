"""Enforce --llm-max-calls and --llm-max-cost."""

from __future__ import annotations

import threading
from typing import Protocol

from ..core.errors import BUDGET_USED_UP


class Budget(Protocol):
    """The calls and the money that a run may still spend."""

    def reserve(self) -> str | None:
        """Take one call from the budget, or return the reason why none is left."""

    def spend(self, cost: float) -> None:
        """Add the cost of a call, in US dollars."""


class LocalBudget:
    """A budget that is kept in this process.

    Every attempt counts as a call, retries too: the limit is on what a provider can bill.
    """

    def __init__(self, max_calls: int | None, max_cost: float | None) -> None:
        self._max_calls, self._max_cost = max_calls, max_cost
        self._calls, self._cost = 0, 0.0
        self._lock = threading.Lock()  # under xdist, each worker's requests come in on a thread of their own

    def reserve(self) -> str | None:
        """Take one call from the budget, or return the reason why none is left."""
        with self._lock:
            if self._max_calls is not None and self._calls >= self._max_calls:
                return f"{BUDGET_USED_UP} (--llm-max-calls {self._max_calls})."
            if self._max_cost is not None and self._cost >= self._max_cost:
                return f"{BUDGET_USED_UP} (--llm-max-cost {self._max_cost:g})."
            self._calls += 1
            return None

    def spend(self, cost: float) -> None:
        """Add the cost of a call, in US dollars."""
        with self._lock:
            self._cost += cost
