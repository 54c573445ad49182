"""The data of a page's charts. Figures are worked out and worded here, not in the browser."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...core.model.records import Outcome, Usage
from ...core.text import plural
from ...results.analysis.check_scores import CheckScore
from ...results.run import Tally
from .. import figures, findings
from ..scores import in_words
from .results import Pictures

_PLAIN_FIGURES = ("description", "labels", "correct", "total", "macro_f1", "per_class", "confusion", "unread")


def rate_of(tally: Tally) -> dict[str, Any]:
    """Return a pass rate with its interval and counts."""
    rate = findings.pass_rate(tally)
    return {
        "bar": rate and _percent_bar(*rate),
        "passes": tally.outcomes[Outcome.PASS],
        "judged": tally.judged,
        "undecided": tally.outcomes[Outcome.NEEDS_REVIEW],
        "errors": tally.outcomes[Outcome.ERROR],
    }


def usage_of(usage: Usage) -> dict[str, Any]:
    """Return the calls, tokens, latency and cost."""
    mean_latency = None
    if usage.latency_ms is not None and usage.calls:
        mean_latency = usage.latency_ms / usage.calls
    return {
        "calls": usage.calls,
        "reused": usage.reused,
        "tokens": figures.tokens(usage),
        "latency": {"value": mean_latency, "text": figures.latency(usage)},
        "cost": {"value": usage.cost if usage.calls else None, "text": figures.cost(usage)},
    }


def classification_of(scores: findings.ClassificationScores, pictures: Pictures) -> dict[str, Any]:
    """Return a classification's figures and missed examples."""
    given = scores.figures
    missed = [{**miss, "thumbnail": pictures.thumbnail(miss.get("thumbnail"))} for miss in given.get("missed", ())]
    return {
        "name": scores.name,
        "model": scores.model,
        "bar": _percent_bar(given["accuracy"], *given["interval"]),
        "missed": missed,
        **{key: given.get(key) for key in _PLAIN_FIGURES},
    }


def check_rows(columns: Sequence[Mapping[str, CheckScore]]) -> list[dict[str, Any]]:
    """Return a row for each check that has a score in any column."""
    names = sorted({name for column in columns for name in column})
    return [{"name": name, "means": [_mean_score(column.get(name)) for column in columns]} for name in names]


def _mean_score(score: CheckScore | None) -> dict[str, Any] | None:
    """Return a check's mean score with its interval and change."""
    if score is None:
        return None
    mean = score.mean
    low, high = mean.interval or (mean.value, mean.value)
    text, span = in_words(mean)
    data = {"value": mean.value, "low": low, "high": high, "text": text, "cases": plural(mean.size, "case")}
    if mean.interval:
        data["span"] = span
    if score.change:
        change, span = in_words(score.change, "+")
        interval = f" ({span})" if score.change.interval else ""
        data["change"] = f"{change}{interval} on {plural(score.change.size, 'case')}"
    return data


def _percent_bar(value: float, low: float, high: float) -> dict[str, Any]:
    """Return a rate and its interval for a bar."""
    return {"value": value, "text": findings.percent(value), "low": low, "high": high, "span": findings.span(low, high)}
