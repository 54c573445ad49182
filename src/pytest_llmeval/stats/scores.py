"""Compute and format the accuracy, F1 and confusion matrix of predicted labels."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..core.errors import SetupError
from ..core.model.records import CheckRecord
from ..core.text import aligned, printable, shorten
from .intervals import wilson
from .thresholds import thresholds_of

NO_LABEL = "(none)"


@dataclass(frozen=True, slots=True, kw_only=True)
class Scores:
    """The scores that show how well predicted labels match the true ones."""

    labels: list[str]  # empty if the answers are not classes, as with ARC grids
    correct: int
    total: int
    accuracy: float
    interval: tuple[float, float]  # the 95% interval of the accuracy
    macro_f1: float | None
    per_class: dict[str, dict[str, float]]  # by label: precision, recall, f1 and support
    confusion: dict[str, dict[str, int]]  # by expected label, then by predicted label or NO_LABEL

    def expect(self, **thresholds: float | Mapping[str, float]) -> None:
        """Fail the test unless every score reaches its threshold."""
        __tracebackhide__ = True
        if not thresholds:
            raise SetupError("no threshold was given. Name one, such as accuracy=0.8.")
        figures = self.to_dict()
        verdicts = {t.name: t.judge(figures) for t in thresholds_of(thresholds, self.labels)}
        if missed := [f"{name}: {verdict.reason}" for name, verdict in verdicts.items() if not verdict]:
            raise AssertionError(printable("; ".join(missed)) + f"\n{self}")

    def to_dict(self) -> dict[str, Any]:
        """Return the scores as plain data."""
        figures = {field.name: getattr(self, field.name) for field in dataclasses.fields(Scores)}
        return figures | {"interval": list(self.interval)}

    def __str__(self) -> str:
        return printable("\n".join(score_lines(self.to_dict())))


def score_labels(expected: Iterable[object], predicted: Iterable[object]) -> Scores:
    """Score labels that you already have. They are compared as text, and a prediction of None is a miss."""
    __tracebackhide__ = True
    truths, guesses = [str(label) for label in expected], [None if p is None else str(p) for p in predicted]
    if len(truths) != len(guesses) or not truths:
        raise SetupError(
            f"there are {len(truths):,} expected labels and {len(guesses):,} predicted ones. Give at least one "
            "expected label, and one prediction for each."
        )
    return score_pairs(zip(truths, guesses, strict=True))


def score_pairs(pairs: Iterable[tuple[str, str | None]], examples: int | None = None) -> Scores:
    """Score pairs of an expected and a predicted label.

    `examples` is the number of distinct examples: asking about one again does not narrow the interval.
    """
    counts = Counter(pairs)
    support: Counter[str] = Counter()
    named: Counter[str] = Counter()
    confusion: dict[str, dict[str, int]] = {}
    for (expected, predicted), count in sorted(counts.items(), key=lambda item: (item[0][0], str(item[0][1]))):
        support[expected] += count
        if predicted is not None:
            named[predicted] += count
        confusion.setdefault(expected, {})[NO_LABEL if predicted is None else predicted] = count
    labels = sorted(support.keys() | named.keys())
    per_class = {label: _class_scores(counts[label, label], named[label], support[label]) for label in labels}
    return dataclasses.replace(
        score_count(sum(counts[label, label] for label in labels), counts.total(), examples),
        labels=labels,
        macro_f1=sum(figures["f1"] for figures in per_class.values()) / len(labels),
        per_class=per_class,
        confusion=confusion,
    )


def score_count(correct: int, total: int, examples: int | None = None) -> Scores:
    """Score answers that have no classes and are only right or wrong."""
    accuracy, examples = correct / total, examples or total
    return Scores(
        labels=[],
        correct=correct,
        total=total,
        accuracy=accuracy,
        interval=wilson(accuracy * examples, examples),
        macro_f1=None,
        per_class={},
        confusion={},
    )


def is_prediction(check: CheckRecord) -> bool:
    """Return whether this is the result of a `label` check, under whatever name a sheet shows it."""
    return (check.data or {}).keys() == {"expected", "predicted"}


def _class_scores(hits: int, named: int, support: int) -> dict[str, float]:
    """Return the precision, recall and F1 of one class. A score of 0/0 counts as 0, so that it meets no threshold."""
    return {
        "precision": hits / named if named else 0.0,
        "recall": hits / support if support else 0.0,
        "f1": 2 * hits / (named + support),
        "support": support,
    }


_WIDEST_MATRIX, _LISTED, _LABEL_WIDTH = 10, 10, 40


def headline(scores: Mapping[str, Any]) -> str:
    """Return the accuracy, its interval and the macro F1 as one line."""
    low, high = scores["interval"]
    count = f"{scores['correct']:,} out of {scores['total']:,}"
    text = f"{count} ({scores['accuracy']:.1%}; 95% interval {low:.0%} to {high:.0%})"
    return text if scores["macro_f1"] is None else f"{text}, macro F1 {scores['macro_f1']:.2f}"


def score_lines(scores: Mapping[str, Any]) -> list[str]:
    """Return the headline and the details of the scores."""
    return [headline(scores), *detail_lines(scores)]


def detail_lines(scores: Mapping[str, Any]) -> list[str]:
    """Return the figures of each class, the confusion matrix and the missed examples."""
    lines = [*_classes(scores["per_class"]), *_confusion(scores["labels"], scores["confusion"]), *_missed(scores)]
    if unread := scores.get("unread"):
        lines.insert(0, "counted as wrong: " + ", ".join(f"{why} ({count:,})" for why, count in unread.items()))
    return [f"  {line}" for line in lines]


def _name(label: str) -> str:
    """Shorten a label to fit a table."""
    return shorten(label, _LABEL_WIDTH)


def _classes(per_class: Mapping[str, Mapping[str, float]]) -> list[str]:
    """Return a table of each class's scores."""
    rows = [
        [_name(label), *(f"{figures[key]:.2f}" for key in ("precision", "recall", "f1")), f"{figures['support']:,}"]
        for label, figures in per_class.items()
    ]
    return aligned([["class", "precision", "recall", "F1", "examples"], *rows]) if rows else []


def _confusion(labels: Sequence[str], confusion: Mapping[str, Mapping[str, int]]) -> list[str]:
    """Return the confusion matrix, or the commonest mistakes if it would be too wide."""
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
    """List the first missed examples, and count the rest."""
    shown = scores.get("missed", ())[:_LISTED]
    lines = [_miss(miss) for miss in shown]
    more = sum(example["passes"] < example["samples"] for example in scores.get("examples", ())) - len(shown)
    return [*lines, f"and {more:,} more missed"] if more > 0 else lines


def _miss(miss: Mapping[str, Any]) -> str:
    """Describe one missed example in a line."""
    text = f' "{shorten(miss["text"], 60)}"' if miss["text"] else ""
    said = f"got {_name(miss['predicted'])}" if miss["predicted"] else miss.get("trouble") or "no single label"
    return f"missed {shorten(miss['id'], 60)}{text}: expected {_name(miss['expected'])}, {said}"
