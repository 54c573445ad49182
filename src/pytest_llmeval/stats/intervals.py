"""Compute confidence intervals for rates and means, and the chance that k tries all pass."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

Z_95 = 1.959963984540054
_T_95 = {1: 12.7062, 2: 4.3027, 3: 3.1824, 4: 2.7764, 5: 2.5706}  # by degrees of freedom


class Mean(NamedTuple):
    """The mean of some values, with its 95% interval. One value has no interval."""

    value: float
    interval: tuple[float, float] | None
    size: int


def wilson(successes: float, total: int) -> tuple[float, float]:
    """Return Wilson's 95% interval of a rate, which is sound also near 0, near 1 and for few cases."""
    if total == 0:
        return 0.0, 1.0
    rate, spread = successes / total, Z_95**2 / total
    centre = (rate + spread / 2) / (1 + spread)
    half = Z_95 * math.sqrt(rate * (1 - rate) / total + spread / (4 * total)) / (1 + spread)
    return max(0.0, centre - half), min(1.0, centre + half)


def mean_of(values: Sequence[float]) -> Mean:
    """Return the mean of the values with Student's 95% interval."""
    mean, size = statistics.fmean(values), len(values)
    if size < 2:
        return Mean(mean, None, size)
    variance = math.fsum((value - mean) * (value - mean) for value in values) / (size - 1)
    half = _t_95(size - 1) * math.sqrt(variance / size)
    return Mean(mean, (mean - half, mean + half), size)


def _t_95(freedom: int) -> float:
    """Return the 97.5th percentile of Student's t.

    Beyond the table it uses Fisher's expansion, which is correct to three decimal places.
    """
    if freedom in _T_95:
        return _T_95[freedom]
    return Z_95 + 2.37227 / freedom + 2.82250 / freedom**2 + 2.55585 / freedom**3 + 1.58953 / freedom**4


def chance_that_all_pass(counts: Sequence[tuple[int, int]], tries: int) -> float:
    """Estimate pass^k, the chance that all of `tries` samples pass, from each case's (passes, samples)."""
    return statistics.fmean(math.comb(passes, tries) / math.comb(samples, tries) for passes, samples in counts)
