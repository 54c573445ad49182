"""The scores of experiments and of labelled sheets, for the closing summary."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..core.details import experiments_in
from ..core.records import Record
from ..core.text import aligned
from ..results.label_scores import label_scores
from ..results.run import RunResults
from ..stats.score_text import detail_lines, headline
from .figures import cost, tokens


def summary_lines(run: RunResults) -> list[str]:
    lines: list[str] = []
    for record in run.records:
        for scores in experiments_in(record.details):
            title = f"{scores['strategy']} with {record.model} on {record.suite}"
            # pytest has just printed the rest as the item's failure.
            lines += [f"{title}: {headline(scores)}", *(() if record.is_red else detail_lines(scores))]
    for labels in label_scores(run.records):
        lines += [f"{labels['model']} on {labels['suite']}: {headline(labels)}", *detail_lines(labels)]
    experiments = [record for record in run.records if record.kind == "classification" and record.samples]
    for suite in dict.fromkeys(record.suite for record in experiments):
        lines += ["", suite, *aligned(strategy_table([record for record in experiments if record.suite == suite]))]
    return [*lines, ""] if lines else []


def strategy_table(records: Sequence[Record]) -> list[list[str]]:
    """Header first."""
    rows = [["strategy", "model", "outcome", "correct", "accuracy", "95% interval", "macro F1", "tokens", "cost"]]
    for record in sorted(records, key=lambda record: (record.case_id, record.model)):
        figures = _figures(record.details.get("classification"))
        rows.append([record.case_id, record.model, record.verdict, *figures, tokens(record.usage), cost(record.usage)])
    return rows


def _figures(scores: Mapping[str, Any] | None) -> list[str]:
    if scores is None:
        return ["-"] * 4
    low, high = scores["interval"]
    f1 = "-" if scores["macro_f1"] is None else f"{scores['macro_f1']:.2f}"
    return [
        f"{scores['correct']:,} of {scores['total']:,}",
        f"{scores['accuracy']:.1%}",
        f"{low:.0%} to {high:.0%}",
        f1,
    ]
