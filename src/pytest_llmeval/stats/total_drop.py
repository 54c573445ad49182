"""Test whether a run has more failures in total than chance explains, for --llm-confirm.

docs/gate-proof.md proves the limit on false alarms.
"""

from __future__ import annotations

import bisect
import functools
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

_STEPS = 12  # a share is counted in twelfths, so that sums of shares are whole numbers
_NEGLIGIBLE = 1e-14

Chances = dict[int, float]


class Failures(NamedTuple):
    """The number of failures in each old and each new sample of one case, or of one batch of examples."""

    before: tuple[int, ...]
    now: tuple[int, ...]


def chance_of_drop(cases: Iterable[Failures]) -> float:
    """Return the exact chance that this many of the failures are in the new run, if any sample could be from either.

    Each case adds the share of its failures that came now. So the first failure of a reliable case counts in full, and
    one more failure of a flaky case counts for little.
    """
    observed = 0
    kinds: Counter[tuple[tuple[int, ...], int]] = Counter()
    for case, count in Counter(cases).items():
        fewest = min(*case.before, *case.now)  # failures that every sample has are no evidence
        pooled = tuple(sorted(failed - fewest for failed in (*case.before, *case.now)))
        if any(pooled):
            observed += count * _share(sum(case.now) - fewest * len(case.now), sum(pooled))
            kinds[pooled, len(case.now)] += count
    halves = [{0: 1.0}, {0: 1.0}]  # summed apart, since only the tail of their sum is needed
    for number, ((pooled, taken), count) in enumerate(kinds.items()):
        halves[number % 2] = _sum_of(halves[number % 2], _chances_of_shares(pooled, taken, count))
    return min(1.0, _chance_of_at_least(observed, *halves))


def _chance_of_at_least(total: int, first: Chances, second: Chances) -> float:
    """Return the chance that two independent values add up to at least `total`."""
    values = sorted(second)
    tails = [*itertools.accumulate((second[value] for value in reversed(values)), initial=0.0)][::-1]
    return math.fsum(chance * tails[bisect.bisect_left(values, total - value)] for value, chance in first.items())


def _share(part: int, whole: int) -> int:
    """Return `part` as a share of `whole`, in twelfths."""
    return round(_STEPS * part / whole)


@functools.lru_cache(maxsize=1024)
def _chances_of_shares(pooled: tuple[int, ...], taken: int, cases: int) -> Chances:
    """Return the distribution of the summed shares of `cases` cases, each drawing `taken` of these samples."""
    if cases > 1:
        half = cases // 2
        return _sum_of(_chances_of_shares(pooled, taken, half), _chances_of_shares(pooled, taken, cases - half))
    ways = Counter({(0, 0): 1})  # by the number of samples drawn, and of failures in them
    for failed, available in Counter(pooled).items():
        earlier, ways = ways, Counter()
        for (drawn, failures), count in earlier.items():
            for more in range(min(available, taken - drawn) + 1):
                ways[drawn + more, failures + more * failed] += count * math.comb(available, more)
    chances: Chances = defaultdict(float)
    for (drawn, failures), count in ways.items():
        if drawn == taken:
            chances[_share(failures, sum(pooled))] += count / math.comb(len(pooled), taken)
    return dict(chances)


def _sum_of(first: Chances, second: Chances) -> Chances:
    """Return the distribution of the sum of two independent values."""
    chances: Chances = defaultdict(float)
    for value, chance in first.items():
        for other_value, other_chance in second.items():
            chances[value + other_value] += chance * other_chance
    return {value: chance for value, chance in chances.items() if chance > _NEGLIGIBLE}
