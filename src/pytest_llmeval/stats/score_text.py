"""Scores as lines of plain text. They take `Scores.to_dict()`, which is also what a record holds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..core.text import aligned, shorten

_WIDEST_MATRIX, _LISTED, _LABEL_WIDTH = 10, 10, 40


def headline(scores: Mapping[str, Any]) -> str:
    low, high = scores["interval"]
    count = f"{scores['correct']:,} out of {scores['total']:,}"
    text = f"{count} ({scores['accuracy']:.1%}; 95% interval {low:.0%} to {high:.0%})"
    return text if scores["macro_f1"] is None else f"{text}, macro F1 {scores['macro_f1']:.2f}"


def score_lines(scores: Mapping[str, Any]) -> list[str]:
    return [headline(scores), *detail_lines(scores)]


def detail_lines(scores: Mapping[str, Any]) -> list[str]:
    """The figures of each class, the confusion matrix and the missed examples."""
    lines = [*_classes(scores["per_class"]), *_confusion(scores["labels"], scores["confusion"]), *_missed(scores)]
    if unread := scores.get("unread"):
        lines.insert(0, "counted as wrong: " + ", ".join(f"{why} ({count:,})" for why, count in unread.items()))
    return [f"  {line}" for line in lines]


def _name(label: str) -> str:
    return shorten(label, _LABEL_WIDTH)


def _classes(per_class: Mapping[str, Mapping[str, float]]) -> list[str]:
    rows = [
        [_name(label), *(f"{figures[key]:.2f}" for key in ("precision", "recall", "f1")), f"{figures['support']:,}"]
        for label, figures in per_class.items()
    ]
    return aligned([["class", "precision", "recall", "F1", "examples"], *rows]) if rows else []


def _confusion(labels: Sequence[str], confusion: Mapping[str, Mapping[str, int]]) -> list[str]:
    if not confusion:
        return []
    columns = list(dict.fromkeys([*labels, *(predicted for row in confusion.values() for predicted in row)]))
    if len(columns) <= _WIDEST_MATRIX:
        rows = [[_name(label), *(f"{row.get(c, 0):,}" for c in columns)] for label, row in confusion.items()]
        return aligned([["expected \\ predicted", *map(_name, columns)], *rows])
    errors = [(count, e, p) for e, row in confusion.items() for p, count in row.items() if e != p]
    errors.sort(key=lambda error: -error[0])
    rows = [[f"{_name(e)} as {_name(p)}", f"{count:,}"] for count, e, p in errors[:_LISTED]]
    return aligned([["most often confused", "times"], *rows]) if rows else []


def _missed(scores: Mapping[str, Any]) -> list[str]:
    shown = scores.get("missed", ())[:_LISTED]
    lines = [_miss(miss) for miss in shown]
    more = sum(example["passes"] < example["samples"] for example in scores.get("examples", ())) - len(shown)
    return [*lines, f"and {more:,} more missed"] if more > 0 else lines


def _miss(miss: Mapping[str, Any]) -> str:
    text = f' "{shorten(miss["text"], 60)}"' if miss["text"] else ""
    said = f"got {_name(miss['predicted'])}" if miss["predicted"] else miss.get("trouble") or "no single label"
    return f"missed {shorten(miss['id'], 60)}{text}: expected {_name(miss['expected'])}, {said}"
