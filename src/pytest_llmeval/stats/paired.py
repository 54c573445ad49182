"""Test whether the difference between two runs of the same cases is more than chance."""

from __future__ import annotations

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from fractions import Fraction

from .intervals import Z_95

_NEGLIGIBLE = 1e-18


def sign_flip_p(differences: Sequence[Fraction]) -> float:
    """Return the exact chance of a sum this low or lower, if each difference is equally likely to have either sign."""
    scale = math.lcm(*(difference.denominator for difference in differences))
    steps = [int(difference * scale) for difference in differences if difference]
    gains = sum(step for step in steps if step > 0)
    chances = {0: 1.0}  # by the sum of the steps that come out positive
    for size, count in Counter(map(abs, steps)).items():
        spread: dict[int, float] = defaultdict(float)
        for positives, chance in _fair_coins(count):
            for total, earlier in chances.items():
                if (reached := total + positives * size) <= gains:
                    spread[reached] += earlier * chance
        chances = spread
    return min(1.0, math.fsum(chances.values()))


def _fair_coins(count: int) -> list[tuple[int, float]]:
    """Return each number of heads in `count` tosses with its chance, leaving out the negligible ones."""
    ways, outcomes, chances = 1, 2**count, []
    for heads in range(count + 1):
        if (chance := ways / outcomes) > _NEGLIGIBLE:
            chances.append((heads, chance))
        ways = ways * (count - heads) // (heads + 1)
    return chances


def pairs_needed(alpha: float) -> int:
    """Return the fewest cases with which the sign-flip test can reach `alpha`."""
    return math.ceil(-math.log2(alpha))


def mean_with_interval(differences: Sequence[Fraction]) -> tuple[float, float, float]:
    """Return the mean and its 95% interval, by the normal approximation."""
    values = [float(difference) for difference in differences]
    mean = statistics.fmean(values)
    if len(values) < 2:
        return mean, -1.0, 1.0
    variance = math.fsum((value - mean) ** 2 for value in values) / (len(values) - 1)
    half = Z_95 * math.sqrt(variance / len(values))
    return mean, max(-1.0, mean - half), min(1.0, mean + half)
