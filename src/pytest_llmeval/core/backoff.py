"""How long to wait before a retry."""

from __future__ import annotations

import random

_FIRST, _LONGEST = 0.5, 8.0


def backoff(retried: int) -> float:
    """Seconds. Jittered, so that calls which failed together do not come back together."""
    return min(_FIRST * 2.0 ** min(retried, 10), _LONGEST) * random.uniform(0.5, 1)
