"""Warn about thresholds that guessing would meet."""

from __future__ import annotations

import math
import random
from collections import Counter
from collections.abc import Iterable, Sequence

from .scores import score_pairs
from .thresholds import Threshold

_OFTEN = 0.05
_GUESSES_SIMULATED = 30_000
_HINT = "Test more examples, or raise the threshold."


def guessing_warning(
    thresholds: Sequence[Threshold], expected: Sequence[str], labels: Sequence[str], repeat: int = 1, needed: int = 1
) -> str | None:
    """Return a warning if guessing would often meet the thresholds in `needed` of `repeat` samples."""
    if not thresholds or not labels:
        return None
    commonest = Counter(expected).most_common(1)[0][0]
    if _meets(thresholds, expected, [commonest] * len(expected)):
        return (
            f"a model that always answers `{commonest}` would reach the thresholds under `expect`. Raise the "
            "threshold, or add `macro_f1`."
        )
    chance = _at_least(needed, repeat, _chance_of_meeting(thresholds, expected, labels))
    if chance < _OFTEN:
        return None
    often = f"one time in {1 / chance:.0f}" if chance <= 0.5 else "most of the time"
    return (
        f"a model that guesses among the {len(labels)} classes would reach the thresholds under `expect` {often} "
        f"({chance:.0%}). {_HINT}"
    )


def _chance_of_meeting(thresholds: Sequence[Threshold], expected: Sequence[str], labels: Sequence[str]) -> float:
    """Return the chance that one sample of random labels meets every threshold."""
    total = len(expected)
    if all(threshold.metric == "accuracy" for threshold in thresholds):
        needed = next(hits for hits in range(total + 1) if all(hits / total >= t.minimum for t in thresholds))
        return _at_least(needed, total, 1 / len(labels))
    dice, trials = random.Random(0), min(1000, max(20, _GUESSES_SIMULATED // total))
    return sum(_meets(thresholds, expected, dice.choices(labels, k=total)) for _ in range(trials)) / trials


def _meets(thresholds: Sequence[Threshold], expected: Sequence[str], predicted: Iterable[str]) -> bool:
    """Return whether these predictions meet every threshold."""
    scores = score_pairs(zip(expected, predicted, strict=True)).to_dict()
    return all(threshold.judge(scores) for threshold in thresholds)


def _at_least(hits: int, tries: int, chance: float) -> float:
    """Return the chance of at least `hits` successes in `tries`.

    It works in logarithms, because the factors overflow from about a thousand tries.
    """
    if chance <= 0 or chance >= 1:
        return float(chance >= 1 or hits == 0)

    def exactly(k: int) -> float:
        ways = math.lgamma(tries + 1) - math.lgamma(k + 1) - math.lgamma(tries - k + 1)
        return math.exp(ways + k * math.log(chance) + (tries - k) * math.log1p(-chance))

    return sum(map(exactly, range(hits, tries + 1)))
