"""The data of compare.html: a row for each case and model, and a column for each run."""

from __future__ import annotations

from typing import Any

from ...results.analysis.check_scores import CheckScore
from ...results.analysis.history import MARKS, CaseHistory, History, Step, sample_that_said
from .. import findings
from ..scores import scores_of_run
from . import charts
from .results import Pictures, ResultWriter, Texts


def compare_data(history: History) -> dict[str, Any]:
    """Return the data of compare.html."""
    return _Comparison(history).data()


class _Comparison:
    """Gather the data of compare.html."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._texts, self._pictures = Texts(), Pictures()
        # The order of a call's arguments means nothing, so it must not be marked as a change.
        self._writers = [
            ResultWriter(run.results, run.folder, self._texts, self._pictures, sort_arguments=True)
            for run in history.runs
        ]
        self._classifications: list[dict[str, Any]] = []
        self._classifications_of: dict[tuple[int, str | None], list[int]] = {}
        for column, run in enumerate(history.runs):
            for scores in findings.scores(run.results):
                if scores.nodeid:
                    self._classifications_of.setdefault((column, scores.nodeid), []).append(len(self._classifications))
                    self._classifications.append(charts.classification_of(scores, self._pictures))

    def data(self) -> dict[str, Any]:
        """Return the page's data."""
        history = self._history
        columns = range(len(history.runs))
        return {
            "columns": [run.name for run in history.runs],
            "warnings": history.warnings(),
            "marks": MARKS,
            "counts": [history.counts(column) for column in columns],
            "series": self._series(),
            "checks": charts.check_rows([self._check_scores(column) for column in columns]),
            "scores": self._classifications,
            "rows": [self._row(case) for case in history.cases],
            # Last, because the entries above add to them.
            "texts": self._texts.as_list(),
            "pictures": list(self._pictures.urls),
        }

    def _series(self) -> list[dict[str, Any]]:
        """Return each model's figures in each run. Runs of one model each make one series, whatever its names."""
        runs = self._history.runs
        series: dict[str, list[dict[str, Any] | None]] = {}
        for column, run in enumerate(runs):
            for model, tally in run.results.by_model.items():
                model = model or findings.NO_MODEL
                points = series.setdefault(model if self._has_several_models else "", [None] * len(runs))
                points[column] = {"model": model, "rate": charts.rate_of(tally), "usage": charts.usage_of(tally.usage)}
        return [{"name": name, "points": points} for name, points in series.items()]

    @property
    def _has_several_models(self) -> bool:
        """Tell whether any run has more than one model."""
        return any(len(run.results.by_model) > 1 for run in self._history.runs)

    def _check_scores(self, column: int) -> dict[str, CheckScore]:
        """Return one run's check scores by the name of their row."""
        scores = scores_of_run(self._history, column)
        if self._has_several_models:
            return {f"{score.check} on {score.model or findings.NO_MODEL}": score for score in scores}
        return {score.check: score for score in scores}

    def _row(self, case: CaseHistory) -> dict[str, Any]:
        """Return one case with its result in each run."""
        return {
            **self._writers[-1].row(case.latest),
            "meaning": case.change_of_meaning,
            "marks": [case.marks(column) for column in range(len(case.steps))],
            "results": [step and self._result(step, column) for column, step in enumerate(case.steps)],
        }

    def _result(self, step: Step, column: int) -> dict[str, Any]:
        """Return one result with its change since the run before."""
        return {
            **self._writers[column].result(step.record),
            "said": self._texts.add(step.said),
            "compared_sample": sample_that_said(step),
            "earlier": step.earlier,
            "change": step.change,
            "edited": step.is_edited,
            "reply_changed": step.reply_changed,
            "signs": step.changed and step.changed.meaning.signs,
            "scores": self._classifications_of.get((column, step.record.nodeid)),
        }
