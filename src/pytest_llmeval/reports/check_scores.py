"""The checks' mean scores in words, the same in every report."""

from __future__ import annotations

from collections.abc import Sequence

from ..core.text import aligned
from ..results.check_scores import CheckScore, case_scores, check_scores
from ..results.history import History
from ..results.run import Change, Compared, RunResults
from ..stats.intervals import Mean
from .findings import NO_MODEL


def in_words(mean: Mean, sign: str = "") -> tuple[str, str]:
    """The mean and its interval. With the sign `+`, a change."""
    value = f"{mean.value:{sign}z.2f}"
    if mean.interval is None:
        return value, "-"
    low, high = mean.interval
    return value, f"{low:{sign}z.2f} to {high:{sign}z.2f}"


def score_table(run: RunResults) -> list[list[str]]:
    return table_of(check_scores(run.records, run.compared))


def scores_of_run(history: History, index: int) -> list[CheckScore]:
    """Each with its change since the run before."""
    compared = {}
    for case in history.cases:
        step = case.steps[index]
        if step and not step.is_edited and (before := case.before(step)):
            compared[step.record.nodeid] = Compared(Change.UNCHANGED, old_scores=case_scores(before.record))
    return check_scores(history.runs[index].results.records, compared)


def table_of(scores: Sequence[CheckScore]) -> list[list[str]]:
    """Header first. Empty if no check gave a score."""
    has_changes = any(score.change for score in scores)
    header = ["check", "model", "cases", "mean score", "95% interval"]
    if has_changes:
        header += ["change", "its interval", "cases compared"]
    rows = []
    for score in scores:
        row = [score.check, score.model or NO_MODEL, f"{score.mean.size:,}", *in_words(score.mean)]
        if score.change:
            row += [*in_words(score.change, "+"), f"{score.change.size:,}"]
        rows.append(row + ["-"] * (len(header) - len(row)))
    return [header, *rows] if rows else []


def summary_lines(run: RunResults) -> list[str]:
    table = score_table(run)
    return [*aligned(table), ""] if table else []
