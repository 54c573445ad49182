"""Which FAILs a run lets through, and its verdicts as a whole."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from ...core.model.records import Outcome, Record
from ...core.text import plural
from ...stats.intervals import wilson
from ..baseline.file import Baseline
from ..run import GateResult, RunResults, Tally
from .baseline_gate import FLAKY, KNOWN, MAYBE_NOISE, NOT_CLEARED, BaselineGate
from .label_gate import label_gates

_IN_RATE, _SAVED = "counted in the pass rate", "saved in the baseline"


def is_tolerated_by_gate(record: Record) -> bool:
    return record.tolerated in (KNOWN, MAYBE_NOISE, FLAKY, _IN_RATE, _SAVED)


@dataclass(frozen=True, slots=True)
class Gates:
    """The gates that the flags ask for."""

    min_pass_rate: float | None = None
    against: BaselineGate | None = None
    saves_to_confirm: bool = False  # --llm-confirm with --llm-save-baseline

    @classmethod
    def from_flags(cls, flags: Mapping[str, Any], baseline: Baseline | None, root: Path) -> Gates:
        confirm = bool(flags.get("confirm"))
        against = None
        if baseline is not None:
            against = BaselineGate(baseline, flags["baseline"], root, alpha=flags.get("alpha"), confirm=confirm)
        return cls(flags.get("min_pass_rate"), against, confirm and bool(flags.get("save_baseline")))

    def __bool__(self) -> bool:
        return self.min_pass_rate is not None or self.against is not None

    @property
    def only_measures(self) -> bool:
        """The run is there to make a baseline, so no FAIL counts against it."""
        return self.saves_to_confirm and not self

    def apply(self, record: Record) -> None:
        """Sets `tolerated`. A FAIL gets through only if every gate lets it."""
        if is_tolerated_by_gate(record):  # of an earlier run
            record.tolerated = None
        if record.kind == "python" or record.outcome is not Outcome.FAIL:
            return
        if self.only_measures:
            record.tolerated = _SAVED
        elif record.must_pass:
            record.tolerated = None
        elif self.against and (compared := self.against.compare(record)):
            record.tolerated = self.against.excuse_for(compared.change)
        elif self.min_pass_rate is not None:
            record.tolerated = record.tolerated or _IN_RATE

    def is_against(self, record: Record) -> bool:
        """Whether this result alone would fail the run, ERRORs aside. The record is left as it is."""
        if record.outcome is Outcome.FAIL:
            copy = dataclasses.replace(record)
            self.apply(copy)
            return copy.is_red
        compared = self.against.compare(record) if self.against else None
        return compared is not None and compared.change in NOT_CLEARED

    def conclude(self, run: RunResults) -> None:
        run.only_measures = self.only_measures
        results = []
        if self.min_pass_rate is not None:
            results += [_rate_gate(run, model, self.min_pass_rate) for model in run.cases_by_model]
        if self.against:
            results += self.against.results(run)
        if self and not results:
            results.append(GateResult("gate", False, []))
        if not self.only_measures:
            results += label_gates(run.cases)
        is_partial = run.is_partial or any(result.partial for result in results if result.name == "baseline")
        run.gates = [_qualified(result, run, is_partial) for result in results]


def _rate_gate(run: RunResults, model: str, wanted: float) -> GateResult:
    name, cases = f"pass_rate[{model}]", run.cases_by_model[model]
    tally = Tally.of(cases)
    if tally.pass_rate is None:
        return GateResult(name, False, [f"No case was judged on {model}, so it has no pass rate."], model=model)
    passed = tally.outcomes[Outcome.PASS]
    low, high = wilson(passed, tally.judged)
    reached = Fraction(passed, tally.judged) >= Fraction(str(wanted))
    lines = [
        f"{model} passed {passed:,} of {tally.judged:,} ({tally.pass_rate:.1%}, 95% interval {low:.0%} to "
        f"{high:.0%}), which {'meets' if reached else 'is below'} the minimum of {100 * wanted:g}%."
    ]
    if critical := sum(record.is_red and record.must_pass for record in cases):
        lines.append(f"{plural(critical, 'case')} that must pass failed: `critical`, or with a `min_pass` of its own.")
    missed_by = [] if reached else run.nodeids_of(model)
    return GateResult(name, reached and not critical, lines, missed_by=missed_by, model=model)


def _qualified(result: GateResult, run: RunResults, is_partial: bool) -> GateResult:
    """No gate passes on what was not measured."""
    cases = run.cases if result.model is None else run.cases_by_model[result.model]
    problems = []
    if errors := sum(record.outcome is Outcome.ERROR for record in cases):
        problems.append(f"{plural(errors, 'case')} ended in ERROR, which no gate tolerates.")
    elif not any(record.is_judged for record in run.cases):
        problems.append("No case was judged, so there is nothing to hold to the gate.")
    if run.interrupted:
        problems.append("The run stopped before its end.")
    # The first line says why the gate failed.
    place = 0 if result.passed else 1
    lines = [*result.lines[:place], *problems, *result.lines[place:]]
    return dataclasses.replace(
        result, passed=result.passed and not problems, lines=lines, partial=result.partial or is_partial
    )
