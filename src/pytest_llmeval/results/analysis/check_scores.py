"""The scores that checks give, added up for each check and model."""

from __future__ import annotations

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeGuard

from ...core.model.details import experiments_in
from ...core.model.records import Record
from ...stats.intervals import Mean, mean_of
from ..run import Change, Compared


@dataclass(frozen=True, slots=True)
class CheckScore:
    """One check's scores on one model. Each case counts once."""

    check: str
    model: str
    mean: Mean
    change: Mean | None  # since the baseline, over the unedited cases that have a score in both


def case_scores(record: Record) -> dict[str, float]:
    """Return each check's mean score over a case's samples and turns. Experiments are reported apart."""
    if not record.is_judged or any(experiments_in(record.details)):
        return {}
    given: dict[str, list[float]] = defaultdict(list)
    for turn in record.turns():
        for check in turn.checks:
            if is_score(check.score):
                given[check.name].append(check.score)
    return {name: round(statistics.fmean(scores), 6) for name, scores in given.items()}


def check_scores(records: Iterable[Record], compared: Mapping[str, Compared]) -> list[CheckScore]:
    """Return the mean score of each check on each model, sorted by check."""
    scores: dict[tuple[str, str], list[float]] = defaultdict(list)
    changes: dict[tuple[str, str], list[float]] = defaultdict(list)
    for record in records:
        before = _old_scores(compared.get(record.nodeid))
        for check, score in case_scores(record).items():
            scores[check, record.model].append(score)
            if check in before:
                changes[check, record.model].append(score - before[check])
    found = []
    for key in sorted(scores, key=lambda key: key[0]):
        change = mean_of(changes[key]) if key in changes else None
        found.append(CheckScore(*key, _mean_score(scores[key]), change))
    return found


def is_score(value: object) -> TypeGuard[float]:
    """Tell whether a value is a finite number. A user's own check may give anything as its score."""
    return isinstance(value, int | float) and math.isfinite(value)


def _old_scores(compared: Compared | None) -> Mapping[str, float]:
    """Return a case's scores in the baseline, unless the case was edited since."""
    if compared is None or compared.change is Change.EDITED:
        return {}
    return compared.old_scores


def _mean_score(scores: list[float]) -> Mean:
    """Return the mean of the scores. If all are from 0 to 1, so is the interval."""
    mean = mean_of(scores)
    if mean.interval is None or min(scores) < 0 or max(scores) > 1:
        return mean
    low, high = mean.interval
    return mean._replace(interval=(max(low, 0.0), min(high, 1.0)))
