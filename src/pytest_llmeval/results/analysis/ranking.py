"""Ranks a run's models or variants on the same cases, and tests whether the lead could be chance."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from ...core.model.records import Outcome, Record
from ...stats.paired import mean_with_interval, sign_flip_p
from .matchups import is_the_reference

_ALPHA = 0.05

_Case = tuple[str, str | None, str]  # its suite, sheet and id
_Passes = Mapping[_Case, bool]


@dataclass(frozen=True, slots=True)
class Ranking:
    """The models in order of their pass rate on the cases that were judged for all of them."""

    rates: Mapping[str, float]  # by column, the best first
    cases: int
    left_out: int  # cases that only some of the columns have a verdict for
    lead: float  # of the first over the second
    low: float  # the lead's 95% interval
    high: float
    is_beyond_chance: bool


def rankings(records: Sequence[Record]) -> Iterator[Ranking]:
    """Yield a ranking for each set of models and variants that share a suite."""
    by_suite: dict[str, dict[str, dict[_Case, bool]]] = defaultdict(lambda: defaultdict(dict))
    for record in records:
        if record.kind == "case" and record.model and record.is_judged and not is_the_reference(record):
            case = (record.suite, record.sheet, record.case_id)
            by_suite[record.suite][record.model][case] = record.outcome is Outcome.PASS
    groups: dict[tuple[str, ...], dict[str, dict[_Case, bool]]] = defaultdict(lambda: defaultdict(dict))
    for columns in by_suite.values():
        for column, passes in columns.items():
            groups[tuple(sorted(columns))][column] |= passes
    for _, columns in sorted(groups.items()):
        if len(columns) > 1 and (ranking := _ranking(columns)):
            yield ranking


def _ranking(columns: Mapping[str, _Passes]) -> Ranking | None:
    """Rank the columns on the cases that they share, or return None if they share none."""
    judged = [set(passes) for passes in columns.values()]
    shared = set.intersection(*judged)
    if not shared:
        return None
    rates = {column: sum(passes[case] for case in shared) / len(shared) for column, passes in columns.items()}
    order = sorted(rates, key=lambda column: (-rates[column], column))
    first, second = columns[order[0]], columns[order[1]]
    differences = [Fraction(second[case] - first[case]) for case in shared]
    # One made-up win and one loss keep the interval honest when few cases differ.
    _, most_behind, least_behind = mean_with_interval([*differences, Fraction(1), Fraction(-1)])
    # Two-sided, because the results themselves chose the leader.
    is_beyond_chance = least_behind < 0 and 2 * sign_flip_p(differences) <= _ALPHA
    lead = rates[order[0]] - rates[order[1]]
    return Ranking(
        rates={column: rates[column] for column in order},
        cases=len(shared),
        left_out=len(set.union(*judged) - shared),
        lead=lead,
        low=-least_behind if is_beyond_chance else min(0.0, -least_behind),
        high=max(lead, -most_behind),
        is_beyond_chance=is_beyond_chance,
    )
