"""The wins, ties and losses of `no_worse`, added up for each model and variant."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from ...core.model.records import Record
from ...stats.paired import sign_flip_p

_POINTS = {"win": 1, "tie": 0, "loss": -1}
_ALPHA = 0.05


@dataclass(frozen=True, slots=True)
class Matchup:
    """How one model's replies fared against a reference. Each case counts once."""

    model: str
    wins: int
    ties: int
    losses: int

    @property
    def margin(self) -> float:
        """Return wins minus losses, as a share of the cases."""
        return (self.wins - self.losses) / (self.wins + self.ties + self.losses)

    @property
    def is_beyond_chance(self) -> bool:
        """Tell whether wins and losses differ by more than chance, by a two-sided sign test."""
        fewer, more = sorted((self.wins, self.losses))
        return more > fewer and 2 * sign_flip_p([Fraction(1)] * fewer + [Fraction(-1)] * more) <= _ALPHA


def matchups(records: Iterable[Record]) -> dict[str, list[Matchup]]:
    """Return the matchups against each reference, the best first.

    With repeats or several turns, a case is a win if it won more often than it lost.
    """
    counts: dict[str, dict[str, Counter[int]]] = defaultdict(lambda: defaultdict(Counter))
    for record in records:
        points: Counter[str] = Counter()
        for data in _comparisons(record):
            if not data.get("is_reference"):
                points[str(data.get("against"))] += _POINTS[data["comparison"]]
        for against, total in points.items():
            counts[against][record.model][(total > 0) - (total < 0)] += 1
    return {
        against: sorted((Matchup(model, n[1], n[0], n[-1]) for model, n in own.items()), key=lambda one: -one.margin)
        for against, own in counts.items()
    }


def is_the_reference(record: Record) -> bool:
    """Tell whether the other columns were compared with this record's reply, so that it could not lose."""
    return any(data.get("is_reference") and data.get("against") != "baseline" for data in _comparisons(record))


def _comparisons(record: Record) -> Iterator[Mapping[str, Any]]:
    """Yield what each `no_worse` of a judged record has stored."""
    for turn in record.turns() if record.is_judged else ():
        yield from (check.data for check in turn.checks if check.data and str(check.data.get("comparison")) in _POINTS)
