"""Several runs side by side: the same case in each, and what changed from one run to the next."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ...core.model.records import Outcome, Record, Sample, TurnRecord
from ..run import Change, RunResults, in_suite_order

_CHANGES = {
    (Outcome.PASS, Outcome.PASS): Change.UNCHANGED,
    (Outcome.PASS, Outcome.FAIL): Change.REGRESSED,
    (Outcome.PASS, Outcome.RECORDED): Change.REGRESSED,  # it lost its checks
    (Outcome.FAIL, Outcome.PASS): Change.FIXED,
    (Outcome.FAIL, Outcome.FAIL): Change.STILL_FAILING,
    (Outcome.RECORDED, Outcome.RECORDED): Change.UNCHANGED,
}
_UNMEASURED = (Outcome.ERROR, Outcome.SKIPPED)
_ANY_MODEL = "*"

REPLY_CHANGED, NOT_RUN = "reply changed", "not run"
# What a comparison counts and filters by, the most urgent first.
MARKS = (Change.REGRESSED, Change.FIXED, REPLY_CHANGED, Change.STILL_FAILING, Change.EDITED, Change.NEW, NOT_RUN)


@dataclass(frozen=True, slots=True)
class NamedRun:
    """One of the runs to compare."""

    name: str
    folder: Path
    results: RunResults


@dataclass(frozen=True, slots=True)
class Step:
    """A case in one run, compared with the latest earlier run that measured it."""

    record: Record
    said: str  # the replies and tool calls of the sample to show
    earlier: int | None = None  # that run's index
    change: Change | None = None
    is_edited: bool = False
    reply_changed: bool = False


@dataclass(frozen=True, slots=True)
class CaseHistory:
    """One case on one model, with a step for each run. A run that lacks the case has None."""

    steps: Sequence[Step | None]

    @property
    def latest(self) -> Record:
        """Return the case's record in the last run that has it."""
        return next(step.record for step in reversed(self.steps) if step)

    def before(self, step: Step) -> Step | None:
        """Return the step that this one is compared with."""
        return None if step.earlier is None else self.steps[step.earlier]

    def marks(self, index: int) -> list[str]:
        """Return the MARKS that apply to the run with this index."""
        step = self.steps[index]
        if step is None:
            return [NOT_RUN] if index > 0 and self.steps[index - 1] else []
        held = {step.change, step.is_edited and Change.EDITED, step.reply_changed and REPLY_CHANGED}
        return [mark for mark in MARKS if mark in held]


class _Key(NamedTuple):
    """What makes two records the same case."""

    suite: str
    model: str
    sheet: str | None
    case_id: str
    twin: int  # a parametrized fixture can run one case several times on a model


class History:
    """The runs, oldest first, and every case that any of them has."""

    def __init__(self, runs: Sequence[NamedRun]) -> None:
        self.runs = runs
        results = [run.results for run in runs]
        # Two versions of a suite may be two files.
        self._ignores_suite = all(len({record.suite for record in run.records}) == 1 for run in results)
        self._listed_models = sorted({model for run in results if len(_models(run)) > 1 for model in _models(run)})
        keyed = [dict(self._keyed(run)) for run in results]
        keys = dict.fromkeys(key for records in reversed(keyed) for key in records)
        self.cases = [_case_history([records.get(key) for records in keyed]) for key in keys]

    def counts(self, index: int) -> dict[str, int]:
        """Count the cases that have each of MARKS in the run with this index."""
        counts = Counter(mark for case in self.cases for mark in case.marks(index))
        return {mark: counts[mark] for mark in MARKS}

    def warnings(self) -> list[str]:
        """Return the reasons why the runs may not be comparable."""
        found = [f"`{run.name}` stopped before its end." for run in self.runs if run.results.interrupted]
        suites = dict.fromkeys(run.results.records[0].suite for run in self.runs)
        if self._ignores_suite and len(suites) > 1:
            found.append(f"The runs are of different files ({', '.join(suites)}). Cases are matched by their ids.")
        shared = sum(all(case.steps) for case in self.cases)
        if not shared:
            found.append("No case is in every run. Cases are matched by file, sheet, id and model.")
        elif shared < len(self.cases):
            found.append(
                f"Only {shared:,} of the {len(self.cases):,} cases are in every run, "
                "so the runs' pass rates and costs are not of the same cases."
            )
        return found

    def _keyed(self, run: RunResults) -> Iterator[tuple[_Key, Record]]:
        """Yield each record of a run with the key that matches it to the other runs."""
        # A run's only model stands for the models of the other runs, unless one of them lists it among several.
        stand_ins = _models(run) - set(self._listed_models)
        twins = _twin_numbers(run.records)
        for record in in_suite_order(run.records):
            suite = "" if self._ignores_suite else record.suite
            models = [record.model]
            if record.model in stand_ins:
                models = self._listed_models or [_ANY_MODEL]
            for model in models:
                yield _Key(suite, model, record.sheet, record.case_id, twins[id(record)]), record


def _models(run: RunResults) -> set[str]:
    """Return the names of the models under test."""
    return {record.model for record in run.records if record.model and not record.compare_only}


def _twin_numbers(records: Sequence[Record]) -> dict[int, int]:
    """Number the records that share a case and a model, by `id(record)`.

    The numbers follow the node ids, since the order of the records differs from run to run.
    """
    seen: Counter[object] = Counter()
    numbers = {}
    for record in sorted(records, key=lambda record: record.nodeid):
        case = (record.suite, record.model, record.sheet, record.case_id)
        numbers[id(record)] = seen[case]
        seen[case] += 1
    return numbers


def _case_history(records: Sequence[Record | None]) -> CaseHistory:
    """Compare each record of a case with the last one before it that was measured."""
    steps: list[Step | None] = []
    earlier: tuple[int, Record] | None = None
    for index, record in enumerate(records):
        if record is None:
            steps.append(None)
            continue
        if record.outcome in _UNMEASURED:
            steps.append(Step(record, _said(record)[0]))
            continue
        if earlier:
            steps.append(_step(record, *earlier))
        else:
            is_new = index > 0 and not any(steps)
            steps.append(Step(record, _said(record)[0], change=Change.NEW if is_new else None))
        earlier = index, record
    return CaseHistory(steps)


def _step(record: Record, earlier: int, before: Record) -> Step:
    """Compare a record with an earlier one.

    A reply has changed if a sample says what no sample said before. Spacing does not count.
    """
    said = _said(record)
    known = {tuple(text.split()) for text in _said(before)}
    novel = [text for text in said if tuple(text.split()) not in known]
    change = _CHANGES.get((before.outcome, record.outcome))
    is_edited = before.fingerprint != record.fingerprint
    return Step(record, (novel or said)[0], earlier, change, is_edited, reply_changed=bool(novel))


def _said(record: Record) -> list[str]:
    """Return a text for each sample, the shown sample first. For an experiment, return its labels."""
    if experiment := record.details.get("classification"):
        labels = (f"{example['id']}: {example['predicted'] or '(none)'}" for example in experiment.get("examples", ()))
        return ["\n".join(labels)]
    return [_transcript(sample) for sample in (record.shown_sample, *record.samples)]


def _transcript(sample: Sample) -> str:
    """Return what the bot said and did in all the turns of a sample."""
    if len(sample.turns) == 1:
        return _answer(sample.turns[0])
    return "\n".join(f"[{number}] {_answer(turn)}" for number, turn in enumerate(sample.turns, 1))


def _answer(turn: TurnRecord) -> str:
    """Return a turn's tool calls and reply as text."""
    calls = [
        f"{call['name']}({json.dumps(call['arguments'], ensure_ascii=False, sort_keys=True)})"
        for call in turn.tool_calls
    ]
    return "\n".join(filter(None, [*calls, turn.reply]))
