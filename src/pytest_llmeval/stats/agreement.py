"""Measure how well verdicts agree with people's labels."""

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
    """The confusion matrix of people's labels and a check's verdicts.

    A figure is None if the labels are not enough to compute it.
    """

    both_pass: int
    false_fails: int
    false_passes: int
    both_fail: int

    @classmethod
    def of(cls, pairs: Iterable[tuple[bool, bool]]) -> Agreement:
        """Count pairs of a person's label and a check's verdict."""
        counts = Counter(pairs)
        return cls(counts[True, True], counts[True, False], counts[False, True], counts[False, False])

    @property
    def labelled_pass(self) -> int:
        """Return how many replies people labelled as a pass."""
        return self.both_pass + self.false_fails

    @property
    def labelled_fail(self) -> int:
        """Return how many replies people labelled as a failure."""
        return self.both_fail + self.false_passes

    @property
    def total(self) -> int:
        """Return the number of labelled replies."""
        return self.labelled_pass + self.labelled_fail

    @property
    def rate(self) -> Estimate | None:
        """Return the share of verdicts that match their label."""
        return _rate(self.both_pass + self.both_fail, self.total)

    @property
    def false_pass_rate(self) -> Estimate | None:
        """Return the share of wrong replies that the check passed."""
        return _rate(self.false_passes, self.labelled_fail)

    @property
    def false_fail_rate(self) -> Estimate | None:
        """Return the share of right replies that the check failed."""
        return _rate(self.false_fails, self.labelled_pass)

    @property
    def kappa(self) -> Estimate | None:
        """Return Cohen's kappa.

        Its interval is drawn from Jeffreys' posterior, because the textbook one shrinks to a point at full agreement.
        """
        if not (self.labelled_pass and self.labelled_fail):
            return None
        cells = (self.both_pass, self.false_fails, self.false_passes, self.both_fail)
        value, seeded = _kappa(*cells), random.Random(0)
        draws = sorted(_kappa(*(seeded.gammavariate(cell + 0.5, 1) for cell in cells)) for _ in range(_DRAWS))
        return Estimate(value, min(value, draws[_DRAWS // 40]), max(value, draws[-_DRAWS // 40]))


def _rate(count: int, total: int) -> Estimate | None:
    """Return a rate with its interval, or None if there is nothing to count."""
    return Estimate(count / total, *wilson(count, total)) if total else None


def _kappa(a: float, b: float, c: float, d: float) -> float:
    """Return Cohen's kappa of the table [[a, b], [c, d]]."""
    return 2 * (a * d - b * c) / ((a + b) * (b + d) + (a + c) * (c + d))
