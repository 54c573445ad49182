"""pass^k: the chance that k tries of a case all pass."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence


def chance_that_all_pass(counts: Sequence[tuple[int, int]], tries: int) -> float:
    """The mean over cases, each given as (passes, samples), of the share of its `tries`-subsets with no failure."""
    return statistics.fmean(math.comb(passes, tries) / math.comb(samples, tries) for passes, samples in counts)
