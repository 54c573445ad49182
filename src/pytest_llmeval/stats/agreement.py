"""How well verdicts agree with people's labels."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from .intervals import wilson

_DRAWS = 4000


class Estimate(NamedTuple):
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Agreement:
    """A figure is None where the labels cannot show it."""

    both_pass: int
    false_fails: int
    false_passes: int
    both_fail: int

    @classmethod
    def of(cls, pairs: Iterable[tuple[bool, bool]]) -> Agreement:
        """Each pair is a label and a verdict."""
        counts = Counter(pairs)
        return cls(counts[True, True], counts[True, False], counts[False, True], counts[False, False])

    @property
    def labelled_pass(self) -> int:
        return self.both_pass + self.false_fails

    @property
    def labelled_fail(self) -> int:
        return self.both_fail + self.false_passes

    @property
    def total(self) -> int:
        return self.labelled_pass + self.labelled_fail

    @property
    def rate(self) -> Estimate | None:
        return _rate(self.both_pass + self.both_fail, self.total)

    @property
    def false_pass_rate(self) -> Estimate | None:
        return _rate(self.false_passes, self.labelled_fail)

    @property
    def false_fail_rate(self) -> Estimate | None:
        return _rate(self.false_fails, self.labelled_pass)

    @property
    def kappa(self) -> Estimate | None:
        """Cohen's. The interval is from Jeffreys' posterior: the textbook one shrinks to a point at full agreement."""
        if not (self.labelled_pass and self.labelled_fail):
            return None
        cells = (self.both_pass, self.false_fails, self.false_passes, self.both_fail)
        value, seeded = _kappa(*cells), random.Random(0)
        draws = sorted(_kappa(*(seeded.gammavariate(cell + 0.5, 1) for cell in cells)) for _ in range(_DRAWS))
        return Estimate(value, min(value, draws[_DRAWS // 40]), max(value, draws[-_DRAWS // 40]))


def _rate(count: int, total: int) -> Estimate | None:
    return Estimate(count / total, *wilson(count, total)) if total else None


def _kappa(a: float, b: float, c: float, d: float) -> float:
    """Of the table [[a, b], [c, d]]."""
    return 2 * (a * d - b * c) / ((a + b) * (b + d) + (a + c) * (c + d))
