"""Test a case's new samples against its old ones, one sample at a time.

docs/gate-proof.md proves the limit on false alarms.
"""

from __future__ import annotations

import functools
import itertools
import math

MAX_NEW_SAMPLES = 100  # the test uses at most this many new samples
# The share of the remaining false-alarm limit to spend on a result with no pass, and on each further number of passes.
_SPENT_FIRST, _SPENT_LATER = 1 / 2, 1 / 12
# With so few old samples, almost the only provable regression is a case that now always fails.
_FEW_SAMPLES, _SPENT_FIRST_OF_FEW = 5, 0.9


@functools.lru_cache(maxsize=4096)
def failures_needed(old_passes: int, old_samples: int, limit: float) -> tuple[int, ...]:
    """Return how many new failures prove a regression, for 0, 1, 2, ... new passes.

    If there are more passes than the tuple has entries, no regression can be proved. If nothing changed, the chance of
    ever reaching one of these numbers is at most `limit`, whatever the case's chance of passing and however the asking
    is stopped.
    """
    old_failures = old_samples - old_passes
    log_weight = _log_weight(old_passes, old_failures)

    def cost(passes: int, failures: int) -> float:
        log_chance = _log_greatest_chance(old_passes + passes, old_failures + failures)
        return sum(orders) * math.exp(min(0.0, log_chance - log_weight))

    spent_first = _SPENT_FIRST if old_samples > _FEW_SAMPLES else _SPENT_FIRST_OF_FEW
    needed: list[int] = []
    orders = [1]  # by number of failures: the orders of new results that lead to the latest pass and proved nothing
    failures = 1
    for passes in range(MAX_NEW_SAMPLES):
        allowed = limit * (_SPENT_LATER if passes else spent_first)
        while passes + failures < MAX_NEW_SAMPLES and cost(passes, failures) > allowed:
            failures += 1
        if passes + failures > MAX_NEW_SAMPLES or cost(passes, failures) > limit:
            break
        limit -= cost(passes, failures)
        needed.append(failures)
        orders = list(itertools.accumulate(orders + [0] * (failures - len(orders))))
    return tuple(needed)


def _log_greatest_chance(passes: int, failures: int) -> float:
    """Return the logarithm of the chance of one order of results, at the pass rate that makes it likeliest."""
    return sum(count * math.log(count / (passes + failures)) for count in (passes, failures) if count)


def _log_weight(passes: int, failures: int) -> float:
    """Return the logarithm of the part of the limit that one order of old results gets.

    It is that order's chance if half of all cases always pass, and the others' pass rates follow Beta(5, 1). So the
    parts add up to 1 wherever saving stops, and reliable cases get the most.
    """
    log_beta = math.log(5 / 2) + math.lgamma(passes + 5) + math.lgamma(failures + 1)
    log_beta -= math.lgamma(passes + failures + 6)
    return log_beta if failures else math.log(1 / 2 + math.exp(log_beta))
