"""The checks' mean scores in words, the same in every report."""

from __future__ import annotations

from ..core.text import aligned
from ..results.check_scores import check_scores
from ..results.run import RunResults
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
    """Header first. Empty if no check gave a score."""
    scores = check_scores(run.records, run.compared)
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
