"""The data of report.html: one run, with a row for each case and a column for each model."""

from __future__ import annotations

import dataclasses
import functools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ...core.model.records import Record
from ...results.analysis.check_scores import check_scores
from ...results.baseline.differences import NOTHING_DIFFERS, Difference, differences, failing_sample, reason_for_change
from ...results.run import Compared, GateResult, RunResults, in_suite_order
from ...results.storage.results_file import FILE_NAME
from .. import breakdown, findings, first_screen
from ..first_screen import Standing
from ..scores import ranking_in_words, statistics_in_words
from . import charts
from .document import Later
from .results import Pictures, ResultWriter, Texts, index_of


def report_data(run: RunResults, folder: Path) -> dict[str, Any]:
    """Return the data of report.html."""
    return _Report(run, folder).data()


class _Report:
    """Gather the data of report.html. Each result gets an `index`, by which a group lists its members."""

    def __init__(self, run: RunResults, folder: Path) -> None:
        self._run, self._folder = run, folder
        self._texts, self._pictures = Texts(), Pictures()
        self._writer = ResultWriter(run, folder, self._texts, self._pictures)
        self._indexes = {id(record): index for index, record in enumerate(run.records)}
        self._changed = {one.record.nodeid: one for one in run.changed_replies}
        self._classifications = list(findings.scores(run))
        self._classifications_of: dict[str | None, list[int]] = defaultdict(list)
        for index, scores in enumerate(self._classifications):
            self._classifications_of[scores.nodeid].append(index)

    def data(self) -> dict[str, Any]:
        """Return the page's data."""
        run = self._run
        return {
            **_first_screen(run, self._folder),
            "other_failures": [dataclasses.asdict(failure) for failure in run.other_failures],
            "before": "Control" if any(gate.name == "control" for gate in run.gates) else "Baseline",
            "removed": run.removed,
            "columns": [model or findings.NO_MODEL for model in run.by_model],
            "models": _models(run),
            "helpers": _helpers(run),
            "ranking": list(ranking_in_words(run)),
            "checks": _checks(run),
            "errors": self._grouping("cause", "Cause of the error", "All causes", breakdown.by_cause(run.records)),
            "tags": self._grouping("tag", "Tag", "All tags", breakdown.by_tag(run.records)),
            "breakdowns": [
                self._grouping(f"column:{found.column}", found.column, f"Any {found.column}", found.groups)
                for found in breakdown.by_column(run.records)
            ],
            "rows": self._rows(),
            "scores": Later(lambda: [charts.classification_of(s, self._pictures) for s in self._classifications]),
            # Last, because the entries above add to them.
            "texts": Later(self._texts.as_list),
            "pictures": Later(lambda: list(self._pictures.urls)),
        }

    def _grouping(self, key: str, label: str, everything: str, groups: Iterable[breakdown.Group]) -> dict[str, Any]:
        """Return groups that serve as a chart and as a filter, which has `key` in the address."""
        return {"key": key, "label": label, "everything": everything, "groups": [self._group(g) for g in groups]}

    def _group(self, group: breakdown.Group) -> dict[str, Any]:
        """Return a group's members and its pass rate on each model."""
        return {
            "name": group.name,
            "results": [self._indexes[id(record)] for record in group.records],
            "rates": [charts.rate_of(group.tally(model)) for model in self._run.by_model],
        }

    def _rows(self) -> list[Later]:
        """Return a row for each case, in the order of the suites."""
        columns = {model: index for index, model in enumerate(self._run.by_model)}
        rows: dict[object, dict[int, Record]] = {}
        for record in in_suite_order(self._run.records):
            key: object = (record.suite, record.sheet, record.case_id)
            column = columns[record.model]
            # A parametrized fixture can run one case twice on a model. Neither result may hide the other.
            if column in rows.get(key, ()):
                key = record.nodeid
            rows.setdefault(key, {})[column] = record
        return [Later(functools.partial(self._row, by_column)) for by_column in rows.values()]

    def _row(self, by_column: dict[int, Record]) -> dict[str, Any]:
        """Return one case with its result on each model."""
        results: list[dict[str, Any] | None] = [None] * len(self._run.by_model)
        for column, record in by_column.items():
            results[column] = self._result(record)
        first, *_ = by_column.values()
        return {**self._writer.row(first), "results": results}

    def _result(self, record: Record) -> dict[str, Any]:
        """Return one result with its change since the baseline."""
        result = self._writer.result(record)
        result["index"] = self._indexes[id(record)]
        standing = first_screen.standing_of(record, self._run)
        result["standing"] = standing.name
        if record.nodeid in self._classifications_of:
            result["scores"] = self._classifications_of[record.nodeid]
        if compared := self._run.compared.get(record.nodeid):
            result["change"] = compared.change
            if compared.was is not None:  # the baseline has the case
                result |= self._since_baseline(record, compared, standing)
            is_unexplained = "why" in result and "differences" not in result and compared.old_reply
            if notes := list(filter(None, [compared.note, is_unexplained and NOTHING_DIFFERS])):
                result["notes"] = [*notes, *result.get("notes", ())]
        return result

    def _since_baseline(self, record: Record, compared: Compared, standing: Standing) -> dict[str, Any]:
        """Return what differs in a case that got worse. For any other, return the reply that changed the most."""
        data: dict[str, Any] = {"was": compared.was}
        found: list[Difference] = []
        if changed := self._changed.get(record.nodeid):
            data |= {"reply_changed": True, "meaning": changed.meaning.score}
        if standing in (Standing.NEWLY_FAILING, Standing.FLAKY):
            found = differences(record, compared)
            data["shown"] = index_of(failing_sample(record), record)
            data["why"] = self._texts.add(reason_for_change(record, compared))
        elif changed:
            found = [Difference("reply", changed.old, changed.new, changed.turn)]
            data["signs"] = changed.meaning.signs
        if found:
            add = self._texts.add
            data["turn"] = found[0].turn
            data["differences"] = [
                {"kind": one.kind, "old": add(one.old), "now": add(one.new), "turn": one.turn} for one in found
            ]
        return data


def _first_screen(run: RunResults, folder: Path) -> dict[str, Any]:
    """Return the verdict, the counts, the gates and the next steps, with the statistics that are folded under them."""
    counted = first_screen.counts(run)
    files = [folder / FILE_NAME, *(path for path in folder.glob("*.results.*") if path.stem.endswith(".results"))]
    return {
        "verdict": first_screen.verdict(run)._asdict(),
        "total": first_screen.total_in_words(run),
        "counts": [
            {"standing": standing.name, "number": number, "words": standing.words_for(number)}
            for standing in Standing
            if (number := counted[standing])
        ],
        "gates": [_gate(gate) for gate in sorted(run.gates, key=lambda gate: gate.passed)],
        "warnings": run.warnings,
        "next_steps": list(first_screen.next_steps(run, files, in_report=True)),
        "statistics": list(_statistics(run)),
    }


def _gate(gate: GateResult) -> dict[str, Any]:
    """Return a gate's verdict and lines."""
    return {"name": gate.name, "passed": gate.passed, "partial": gate.partial, "lines": first_screen.gate_lines(gate)}


def _statistics(run: RunResults) -> Iterator[str]:
    """Yield the notes and figures that the first screen leaves out."""
    yield from first_screen.gate_notes(run)
    yield from (f"Gate {gate.name}: {gate.figures}" for gate in run.gates if gate.figures)
    for model, tally in run.by_model.items():
        if rate := findings.pass_rate(tally):
            share, interval = findings.percent(rate[0]), findings.span(*rate[1:])
            yield f"The pass rate of {model or findings.NO_MODEL} is {share}. Its 95% interval is {interval}."
    yield from statistics_in_words(run)


def _models(run: RunResults) -> list[dict[str, Any]]:
    """Return each model's pass rate and usage."""
    reprompted = Counter(record.model for record in findings.reprompted(run))
    return [
        {
            "name": model or findings.NO_MODEL,
            "rate": {**charts.rate_of(tally), "reprompted": reprompted[model]},
            "usage": charts.usage_of(tally.usage),
        }
        for model, tally in run.by_model.items()
    ]


def _helpers(run: RunResults) -> list[dict[str, Any]]:
    """Return the usage of the calls that are counted apart from the models under test."""
    return [{"name": name, "usage": charts.usage_of(usage)} for name, usage in run.helper_usage.items()]


def _checks(run: RunResults) -> list[dict[str, Any]]:
    """Return each check's mean score on each model."""
    scores = check_scores(run.records, run.compared)
    return charts.check_rows([{s.check: s for s in scores if s.model == model} for model in run.by_model])
