"""Several runs side by side: the same case in each, and what changed from one run to the next."""

from __future__ import annotations

import dataclasses
import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ...core.model.records import Outcome, Record, Sample, TurnRecord
from ..baseline.comparison import compare
from ..baseline.entry import Entry
from ..baseline.file import Key
from ..run import Change, RunResults, in_suite_order
from .changed_replies import ChangedReply, likeliest_first

_UNMEASURED = (Outcome.ERROR, Outcome.SKIPPED)
_ANY_MODEL = "*"

REPLY_CHANGED, NOT_RUN = "reply changed", "not run"
# What a comparison counts and filters by, the most urgent first.
MARKS = (
    *(Change.REGRESSED, Change.NEEDS_REVIEW, Change.FIXED, REPLY_CHANGED, Change.STILL_FAILING),
    *(Change.EDITED, Change.OTHER_JUDGE, Change.NEW, NOT_RUN),
)
_RARE_MARKS = (Change.NEEDS_REVIEW, Change.OTHER_JUDGE)  # counted only where a case has them
_SHOWN_AS = {Change.WORSE: Change.STILL_FAILING, Change.STILL_NEEDS_REVIEW: Change.NEEDS_REVIEW}


@dataclass(frozen=True, slots=True)
class NamedRun:
    """One of the runs to compare."""

    name: str
    folder: Path
    results: RunResults


@dataclass(frozen=True, slots=True)
class Step:
    """A case in one run, compared with the latest earlier run that has its reply."""

    record: Record
    said: str  # the replies and tool calls of the sample to show
    earlier: int | None = None  # that run's index
    change: Change | None = None
    is_edited: bool = False
    changed: ChangedReply | None = None

    @property
    def reply_changed(self) -> bool:
        """Tell whether the bot said something that it did not say in the earlier run."""
        return self.changed is not None


@dataclass(frozen=True, slots=True)
class CaseHistory:
    """One case on one model, with a step for each run. A run that lacks the case has None."""

    steps: Sequence[Step | None]

    @property
    def latest(self) -> Record:
        """Return the case's record in the last run that has it."""
        return next(step.record for step in reversed(self.steps) if step)

    @property
    def change_of_meaning(self) -> float:
        """Return how likely it is that the reply's meaning changed in any run, or -1 if the reply never changed."""
        return max((step.changed.meaning.score for step in self.steps if step and step.changed), default=-1)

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
    number: int  # a parametrized fixture can run one case several times on a model


class History:
    """The runs, oldest first, and every case that any of them has."""

    def __init__(self, runs: Sequence[NamedRun]) -> None:
        self.runs = runs
        results = [run.results for run in runs]
        # Two versions of a suite may be two files.
        self._ignores_suite = all(len({record.suite for record in run.records}) == 1 for run in results)
        self._listed_models = sorted({model for run in results if len(_models(run)) > 1 for model in _models(run)})
        self._twins = {Key.of(r).first_twin.id for run in results for r in run.records if r.has_twins}
        if any(not r.cells and r.case_id in self._twins for run in results for r in run.records):
            self._twins = set()  # a run of version 1.1 can be matched only by its ids
        keyed = [dict(self._keyed(run)) for run in results]
        keys = dict.fromkeys(key for records in reversed(keyed) for key in records)
        self.cases = [_case_history([records.get(key) for records in keyed]) for key in keys]

    def counts(self, index: int) -> dict[str, int]:
        """Count the cases that have each of MARKS in the run with this index."""
        counts = Counter(mark for case in self.cases for mark in case.marks(index))
        return {mark: counts[mark] for mark in MARKS if counts[mark] or mark not in _RARE_MARKS}

    def changed_replies(self, index: int) -> list[ChangedReply]:
        """Return the replies that changed in the run with this index, the likeliest change of meaning first."""
        return likeliest_first(step.changed for case in self.cases if (step := case.steps[index]))

    def warnings(self) -> list[str]:
        """Return the reasons why the runs may not be comparable."""
        found = [f"`{run.name}` stopped before the end." for run in self.runs if run.results.interrupted]
        suites = dict.fromkeys(run.results.records[0].suite for run in self.runs)
        if self._ignores_suite and len(suites) > 1:
            found.append(f"The runs used different files ({', '.join(suites)}). Cases are matched by their ids.")
        repeats = ({len(step.record.samples) for step in case.steps if step} - {0} for case in self.cases)
        if any(len(counts) > 1 for counts in repeats):
            found.append("The runs asked some cases a different number of times. With more samples, more cases fail.")
        shared = sum(all(case.steps) for case in self.cases)
        if not shared:
            found.append("No case is in every run. Cases are matched by file, sheet, id and model.")
        elif shared < len(self.cases):
            found.append(
                f"Only {shared:,} of the {len(self.cases):,} cases are in every run, "
                "so you cannot compare the runs' pass rates and costs directly."
            )
        return found

    def _keyed(self, run: RunResults) -> Iterator[tuple[_Key, Record]]:
        """Yield each record of a run with the key that matches it to the other runs."""
        # A run's only model stands for the models of the other runs, unless one of them lists it among several.
        stand_ins = _models(run) - set(self._listed_models)
        numbers = _repeat_numbers(run.records, self._case_id)
        for record in in_suite_order(run.records):
            suite = "" if self._ignores_suite else record.suite
            models = [record.model]
            if record.model in stand_ins:
                models = self._listed_models or [_ANY_MODEL]
            for model in models:
                yield _Key(suite, model, record.sheet, self._case_id(record), numbers[id(record)]), record

    def _case_id(self, record: Record) -> str:
        """Return the case's id. Twins are numbered by their order, so their cells take the place of the number."""
        first = Key.of(record).first_twin.id
        return f"{first} {record.cells}" if first in self._twins else record.case_id


def _models(run: RunResults) -> set[str]:
    """Return the names of the models under test."""
    return {record.model for record in run.records if record.model and not record.compare_only}


def _repeat_numbers(records: Sequence[Record], case_id: Callable[[Record], str]) -> dict[int, int]:
    """Number the records that share a case and a model, by `id(record)`.

    The numbers follow the node ids, since the order of the records differs from run to run.
    """
    seen: Counter[object] = Counter()
    numbers = {}
    for record in sorted(records, key=lambda record: record.nodeid):
        case = (record.suite, record.model, record.sheet, case_id(record))
        numbers[id(record)] = seen[case]
        seen[case] += 1
    return numbers


def _case_history(records: Sequence[Record | None]) -> CaseHistory:
    """Compare each record of a case with those before it.

    An ERROR has no verdict to compare. But it has a reply if only a check went wrong, and that can still change.
    """
    steps: list[Step | None] = []
    judged: Record | None = None
    replied: tuple[int, Record] | None = None
    for index, record in enumerate(records):
        if record is None:
            steps.append(None)
            continue
        step = Step(record, _said(record)[0])
        if replied and _has_replies(record):
            step = _with_reply_change(step, *replied)
        if record.outcome not in _UNMEASURED:
            is_new = index > 0 and not any(steps)
            change = _change(record, judged) if judged else Change.NEW if is_new else None
            step, judged = dataclasses.replace(step, change=change), record
        if _has_replies(record):
            replied = index, record
        steps.append(step)
    return CaseHistory(steps)


def _has_replies(record: Record) -> bool:
    """Tell whether the bot answered in a whole sample."""
    if record.outcome not in _UNMEASURED:
        return True
    return record.kind != "classification" and any(map(_is_whole, record.samples))


def _is_whole(sample: Sample) -> bool:
    """Tell whether each turn of a sample got its reply."""
    return bool(sample.turns) and all(turn.reply is not None and not turn.error for turn in sample.turns)


def _with_reply_change(step: Step, earlier: int, before: Record) -> Step:
    """Note whether a sample says what no sample said before. Spacing does not count."""
    record, old = step.record, _said(before)
    known = {tuple(text.split()) for text in old}
    novel = [text for text in dict.fromkeys(_said(record)) if tuple(text.split()) not in known]
    changed = next(iter(likeliest_first(ChangedReply.of(record, record.prompt, old[0], text) for text in novel)), None)
    is_edited = before.fingerprint != record.fingerprint
    return Step(record, changed.new if changed else step.said, earlier, None, is_edited, changed)


def _change(record: Record, before: Record) -> Change | None:
    """Compare two verdicts as the baseline gate does. An edit is a mark of its own here, so it hides no change."""
    if Outcome.RECORDED in (before.outcome, record.outcome) and before.outcome not in (Outcome.PASS, record.outcome):
        return None
    old = Entry.of(before)
    if old.fingerprint != record.fingerprint:
        old = dataclasses.replace(old, fingerprint=record.fingerprint, checks={}, examples={})
    change = compare(record, old).change
    return _SHOWN_AS.get(change, change)


def _said(record: Record) -> list[str]:
    """Return a text for each sample, the shown sample first. For an experiment, return its labels."""
    if experiment := record.details.get("classification"):
        labels = (f"{example['id']}: {example['predicted'] or '(none)'}" for example in experiment.get("examples", ()))
        return ["\n".join(labels)]
    samples = [record.shown_sample, *record.samples]
    return [_transcript(sample) for sample in list(filter(_is_whole, samples)) or samples]


def sample_that_said(step: Step) -> int | None:
    """Return the index of the sample whose reply changed in a step, or None if no reply did."""
    samples = enumerate(step.record.all_samples()) if step.changed else ()
    return next((index for index, sample in samples if _transcript(sample) == step.said), None)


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
    return "\n".join(filter(None, [*calls, turn.reply_or_buttons]))
