"""A run's records as a pandas DataFrame."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ...core.model.records import CheckRecord, Record
from ...core.places import find_rootdir
from ...stats.intervals import Mean
from ..baseline.comparison import compare_with_baseline
from ..baseline.file import Baseline
from ..storage.results_file import latest, read_records
from .check_scores import CheckScore, case_scores, check_scores

if TYPE_CHECKING:
    import pandas

_FIELDS = ("nodeid", "kind", "suite", "sheet", "row", "case_id", "number", "model", "mode", "tags", "prompt", "reply")
_CHECK_FIELDS = ("name", "outcome", "reason", "score", "data")
_TYPES = {
    **dict.fromkeys(("row", "passes", "samples", "calls", "input_tokens", "output_tokens"), "Int64"),
    **dict.fromkeys(("latency_ms", "cost", "accuracy", "macro_f1"), "Float64"),
}
_CHECK_TYPES = {
    **dict.fromkeys(("check", "model"), "object"),
    "cases": "Int64",
    **dict.fromkeys(("mean", "low", "high"), "Float64"),
    "cases_compared": "Int64",
    **dict.fromkeys(("change", "change_low", "change_high"), "Float64"),
}


def load_results(
    path: str | os.PathLike[str],
    *,
    per: Literal["item", "check"] = "item",
    baseline: str | os.PathLike[str] | None = None,
) -> pandas.DataFrame:
    """Return one row for each item of a run. `path` is its results.jsonl, or the folder that holds it.

    A figure that is unknown is missing, never 0. Of an item that was rerun, this has the last attempt.
    With `per="check"`, a row holds one check's mean score on one model, and its change since a `baseline` file.
    """
    import pandas

    if per not in ("item", "check"):
        raise ValueError(f'`per` must be "item" or "check", not {per!r}.')
    if baseline is not None and per != "check":
        raise ValueError('`baseline` gives the change in scores, so it needs per="check".')
    records = latest(read_records(Path(path)))
    if per == "check":
        figures = [_check_row(score) for score in _check_scores(records, baseline)]
        return pandas.DataFrame(figures, columns=list(_CHECK_TYPES)).astype(_CHECK_TYPES)
    return pandas.DataFrame([_row(record) for record in records], columns=list(_row(Record()))).astype(_TYPES)


def _check_scores(records: list[Record], baseline_file: str | os.PathLike[str] | None) -> list[CheckScore]:
    """Return each check's mean score on each model, with its change since the baseline."""
    if baseline_file is None or not records:
        return check_scores(records, {})
    root = find_rootdir({record.suite for record in records}) or Path.cwd()
    baseline = Baseline.load(Path(baseline_file).absolute(), root)
    return check_scores(records, {r.nodeid: found for r in records if (found := compare_with_baseline(r, baseline))})


def _check_row(score: CheckScore) -> list[object]:
    """Return the row for one check on one model."""
    return [score.check, score.model, *_figures(score.mean), *_figures(score.change)]


def _figures(mean: Mean | None) -> list[float | None]:
    """Return a mean's size, value and interval, or four missing values."""
    if mean is None:
        return [None] * 4
    low, high = mean.interval or (None, None)
    return [mean.size, mean.value, low, high]


def _check(check: CheckRecord) -> dict[str, Any]:
    """Return what one check said, as plain values."""
    return {name: getattr(check, name) for name in _CHECK_FIELDS} | {"outcome": check.outcome.value}


def _row(record: Record) -> dict[str, Any]:
    """Return the row for one item."""
    checks = (check for turn in record.shown_sample.turns for check in turn.checks)
    usage = record.usage
    experiment = record.details.get("classification")
    return {
        **{name: getattr(record, name) for name in _FIELDS},
        "outcome": record.outcome.value,
        "verdict": record.verdict,
        "reason": record.reason,
        "review": record.review and record.review.in_words,
        "measured_at": record.measured_at or None,
        "kept": record.kept,
        "failed_tries": record.failed_tries,
        "checks": [_check(check) for check in checks],
        "passes": record.passes,
        "samples": len(record.samples),
        "calls": usage.calls,
        **{
            name: getattr(usage, name) if usage.calls else None
            for name in ("latency_ms", "input_tokens", "output_tokens", "cost")
        },
        "accuracy": experiment["accuracy"] if experiment else None,
        "macro_f1": experiment["macro_f1"] if experiment else None,
        "vars": dict(record.vars),
        "scores": case_scores(record),
    }
