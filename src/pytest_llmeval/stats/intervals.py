"""How far a measured rate may be from the true one."""

from __future__ import annotations

import math

Z_95 = 1.959963984540054


def wilson(successes: float, total: int) -> tuple[float, float]:
    """The 95% interval of a rate. Unlike the textbook one, it holds near 0, near 1 and for few cases."""
    if total == 0:
        return 0.0, 1.0
    rate, spread = successes / total, Z_95**2 / total
    centre = (rate + spread / 2) / (1 + spread)
    half = Z_95 * math.sqrt(rate * (1 - rate) / total + spread / (4 * total)) / (1 + spread)
    return max(0.0, centre - half), min(1.0, centre + half)
