"""Compare two ways of doing the same tasks."""

import math
from collections.abc import Sequence


def mcnemar(name: str, passed: Sequence[bool], other_name: str, other_passed: Sequence[bool]) -> str:
    pairs = list(zip(passed, other_passed, strict=True))
    wins, losses = pairs.count((True, False)), pairs.count((False, True))
    tail = sum(math.comb(wins + losses, k) for k in range(min(wins, losses) + 1)) / 2 ** (wins + losses)
    return f"only {name} passed {wins}, only {other_name} {losses}; exact McNemar p = {min(1, 2 * tail):.3f}"
