"""The ranking of a run's columns, in the words that every report uses."""

from __future__ import annotations

from collections.abc import Iterator

from ..core.text import plural
from ..results.ranking import Ranking, rankings
from ..results.run import RunResults
from .findings import percent


def ranking_in_words(run: RunResults) -> Iterator[str]:
    is_retested = any(record.failed_tries for record in run.cases)
    for ranking in rankings(run.cases):
        rates = ", ".join(f"{column} {percent(rate)}" for column, rate in ranking.rates.items())
        left_out = f" ({ranking.left_out:,} more not judged in every column)" if ranking.left_out else ""
        yield f"Ranked on the same {plural(ranking.cases, 'case')}{left_out}: {rates}."
        yield "A retest is no fair sample, so the lead is not tested." if is_retested else _lead(ranking)


def _lead(ranking: Ranking) -> str:
    first, second, *_ = ranking.rates
    interval = f"{_points(ranking.low)} to {_points(ranking.high)}"
    if not ranking.lead:
        return f"{first} and {second} are level ({interval} points)."
    lead = _points(ranking.lead)
    unit = "point" if lead == "1" else "points"
    verdict = "is beyond chance" if ranking.is_beyond_chance else "could be chance"
    return f"{first} is {lead} {unit} ahead ({interval}) of {second}. That {verdict}."


def _points(share: float) -> str:
    """Only none is 0."""
    points = share * 100
    return f"{points:.1g}" if 0 < abs(points) < 1 else str(round(points))
