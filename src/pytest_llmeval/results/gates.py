"""Which FAILs a run lets through, and its verdicts as a whole."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from ..core.errors import SetupError
from ..core.records import Outcome, Record
from ..core.text import plural
from ..stats.intervals import wilson
from . import noise
from .baseline import Baseline, Key
from .comparison import changes_in_words, compare, removed_keys
from .label_scores import label_gates
from .run import Change, GateResult, RunResults

_KNOWN, _MAYBE_NOISE, _IN_RATE = "known failure", "left to the paired test", "counted in the pass rate"


def is_tolerated_by_gate(record: Record) -> bool:
    return record.tolerated in (_KNOWN, _MAYBE_NOISE, _IN_RATE)


@dataclass(frozen=True, slots=True)
class Gates:
    min_pass_rate: float | None = None
    baseline: Baseline | None = None
    alpha: float | None = None

    def __bool__(self) -> bool:
        return self.min_pass_rate is not None or self.baseline is not None

    def check_selection(self, keys: Sequence[Key]) -> None:
        """Before any call. A model's name is empty where only a fixture knows it."""
        if self.baseline is None or not keys:
            return
        any_model = {key.case: entry for key, entry in self.baseline.entries.items()}
        droppable: Counter[str] = Counter()
        for key in keys:
            if entry := self.baseline.entry_for(key) if key.model else any_model.get(key.case):
                droppable[key.model] += noise.could_drop(entry)
        if not droppable:
            suites = sorted({key.suite for key in self.baseline.entries})
            raise SetupError(
                f"The baseline matches none of the selected cases. It holds {', '.join(suites[:5]) or 'no suite'} "
                f"on {', '.join(sorted(self.baseline.models)) or 'no model'}. Check the file, give a model its old "
                "name with --llm-model OLD=NEW, or make a new baseline with --llm-save-baseline."
            )
        for model, count in droppable.items():
            if self.alpha and (problem := noise.too_few(model or "The target", count, self.alpha / len(droppable))):
                raise SetupError(problem)

    def apply(self, record: Record) -> None:
        """Sets `tolerated`. A FAIL gets through only if every gate lets it."""
        if is_tolerated_by_gate(record):  # of an earlier run
            record.tolerated = None
        if record.kind == "python" or record.outcome is not Outcome.FAIL:
            return
        if record.must_pass:
            record.tolerated = None
        elif self.baseline is not None and (compared := compare(record, self.baseline)):
            reasons = {Change.STILL_FAILING: _KNOWN, Change.REGRESSED: _MAYBE_NOISE if self.alpha else None}
            record.tolerated = reasons.get(compared.change)
        elif self.min_pass_rate is not None:
            record.tolerated = record.tolerated or _IN_RATE

    def conclude(self, run: RunResults) -> None:
        results = []
        is_partial = run.is_partial
        if self.min_pass_rate is not None:
            results += [_rate_gate(model, cases, self.min_pass_rate) for model, cases in run.cases_by_model.items()]
        if self.baseline is not None:
            removed = removed_keys(self.baseline, run.cases, run.root)
            run.removed = list(dict.fromkeys("::".join(filter(None, key.case)) for key in removed))
            run.compared = {r.nodeid: found for r in run.cases if (found := compare(r, self.baseline))}
            asked = (record for record in run.cases if record.outcome is not Outcome.SKIPPED)
            ran = {Key.of(r)._replace(model=self.baseline.counterpart(r.model)) for r in asked}
            is_partial = is_partial or bool(self.baseline.entries.keys() - ran - set(removed))
            results += [_baseline_gate(run, self.baseline), *self._noise_gates(run, self.baseline)]
        if self and not results:
            results.append(GateResult("gate", False, []))
        run.gates = [_qualified(result, run, is_partial) for result in (*results, *label_gates(run.cases))]

    def _noise_gates(self, run: RunResults, baseline: Baseline) -> Iterator[GateResult]:
        if self.alpha:
            pairs = {model: list(noise.pairs_of(cases, baseline)) for model, cases in run.cases_by_model.items()}
            tested = {model: found for model, found in pairs.items() if found}
            for model, found in tested.items():
                gate = noise.noise_gate(model, found, self.alpha / len(tested))
                cases = [] if gate.passed else run.cases_by_model[model]
                yield dataclasses.replace(gate, missed_by=[record.nodeid for record in cases])


def _rate_gate(model: str, cases: Sequence[Record], wanted: float) -> GateResult:
    name = f"pass_rate[{model}]"
    judged = sum(record.is_judged for record in cases)
    passed = sum(record.outcome is Outcome.PASS for record in cases)
    if not judged:
        return GateResult(name, False, [f"No case was judged on {model}, so it has no pass rate."])
    low, high = wilson(passed, judged)
    reached = Fraction(passed, judged) >= Fraction(str(wanted))
    lines = [
        f"{model} passed {passed:,} of {judged:,} ({passed / judged:.1%}, 95% interval {low:.0%} to {high:.0%}), "
        f"which {'meets' if reached else 'is below'} the minimum of {100 * wanted:g}%."
    ]
    if critical := sum(record.is_red and record.must_pass for record in cases):
        lines.append(f"{plural(critical, 'case')} that must pass failed: `critical`, or with a `min_pass` of its own.")
    return GateResult(name, reached and not critical, lines, missed_by=[] if reached else [r.nodeid for r in cases])


def _baseline_gate(run: RunResults, baseline: Baseline) -> GateResult:
    lines = changes_in_words(run)
    if others := [model for model in run.cases_by_model if baseline.counterpart(model) != model]:
        lines.insert(1, f"{', '.join(others)} held against the baseline of {baseline.counterpart(others[0])}.")
    if any(record.tolerated == _MAYBE_NOISE for record in run.cases):
        lines.insert(1, "Under --llm-alpha, the `drop` gate decides whether the regressions fail the run.")
    skipped = (r for r in run.cases if r.outcome is Outcome.SKIPPED and baseline.entry_for(Key.of(r)))
    if count := sum(1 for _ in skipped):
        lines.insert(1, f"Skipped, and so not compared: {plural(count, 'case')} of the baseline.")
    lost_checks = (
        record.outcome is Outcome.RECORDED and run.compared[record.nodeid].change is Change.REGRESSED
        for record in run.cases
        if record.nodeid in run.compared
    )
    return GateResult("baseline", not any(lost_checks) and not any(record.is_red for record in run.cases), lines)


def _qualified(result: GateResult, run: RunResults, is_partial: bool) -> GateResult:
    """No gate passes on what was not measured."""
    problems = []
    if errors := sum(record.outcome is Outcome.ERROR for record in run.cases):
        problems.append(f"{plural(errors, 'case')} ended in ERROR, which no gate tolerates.")
    elif not any(record.is_judged for record in run.cases):
        problems.append("No case was judged, so there is nothing to hold to the gate.")
    if run.interrupted:
        problems.append("The run stopped before its end.")
    lines = [*problems, *result.lines] if result.passed else [*result.lines[:1], *problems, *result.lines[1:]]
    return dataclasses.replace(
        result, passed=result.passed and not problems, lines=lines, partial=result.partial or is_partial
    )
