"""Read and apply score thresholds, such as `expect: {accuracy: 0.75, recall: {spam: 0.9}}`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..core.errors import SetupError
from ..core.model.checks import Verdict
from ..core.text import normalise, suggest

OVERALL, PER_CLASS = ("accuracy", "macro_f1"), ("precision", "recall")
METRICS = (*OVERALL, *PER_CLASS)
_ROUNDING = 1e-12  # a mean F1 that equals its threshold may be computed as slightly less


@dataclass(frozen=True, slots=True)
class Threshold:
    """The minimum that one metric must reach, over all labels or for one label."""

    metric: str
    minimum: float
    label: str | None = None

    @property
    def name(self) -> str:
        """Return the name under which reports show the threshold."""
        return self.metric if self.label is None else f"{self.metric} of {self.label}"

    def judge(self, scores: Mapping[str, Any]) -> Verdict:
        """Compare the scores with the threshold."""
        figures = scores if self.label is None else scores["per_class"].get(self.label)
        if figures is None:
            return Verdict(False, f"no example of this class was scored; {self.minimum:g} needed")
        value: float = figures[self.metric]
        passed = value >= self.minimum - _ROUNDING
        # Show enough digits that a failing score is not rounded up to its threshold.
        digits = next((n for n in range(3, 12) if passed or round(value, n) < self.minimum), 12)
        count = f" ({scores['correct']:,} out of {scores['total']:,})" if self.metric == "accuracy" else ""
        return Verdict(passed, f"{value:.{digits}f}{count}; {self.minimum:g} needed", value)


def thresholds_of(expect: Mapping[str, Any], labels: Sequence[str]) -> list[Threshold]:
    """Read the thresholds under `expect`. A plain number for `precision` or `recall` applies to every label."""
    thresholds = []
    for metric, value in expect.items():
        if metric not in METRICS:
            raise SetupError(f"`{metric}` is not a score. {suggest(metric, METRICS)}")
        if metric != "accuracy" and not labels:
            raise SetupError(f"`{metric}` needs classes, and this task has none. Use `accuracy`.")
        if metric in OVERALL:
            thresholds.append(Threshold(metric, _fraction(metric, value)))
            continue
        by_label = value if value and isinstance(value, Mapping) else dict.fromkeys(labels, value)
        thresholds += [
            Threshold(metric, _fraction(metric, minimum), _known(metric, str(label), labels))
            for label, minimum in by_label.items()
        ]
    return thresholds


def _fraction(metric: str, value: object) -> float:
    """Return the value if it is a number from 0 to 1, or raise SetupError."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise SetupError(f"`{metric}` must be a number from 0 to 1, not {value!r}.")
    return value


def _known(metric: str, label: str, labels: Sequence[str]) -> str:
    """Return the label as the data spells it, or raise SetupError."""
    found = label if label in labels else next((k for k in labels if normalise(k) == normalise(label)), None)
    if found is None:
        raise SetupError(f"`{metric}` names the class `{label}`, which no test example has. {suggest(label, labels)}")
    return found
