"""All the gates of a run together: which failures they tolerate, and their verdicts on the whole run."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from ...core.model.records import NOT_PASSED, Outcome, Record
from ...core.text import plural
from ..baseline.file import Baseline
from ..decision import finish
from ..run import GateResult, RunResults
from .baseline_gate import BaselineGate
from .confirm_gate import ConfirmGate
from .control_gate import ControlGate
from .drop_gate import DropGate
from .label_gate import LabelGate
from .rate_gate import RateGate


class Gate(Protocol):
    """A verdict on many records."""

    def excuse_for(self, record: Record) -> str | None:
        """Say why a result that did not pass is tolerated, if it is."""

    def results(self, run: RunResults) -> list[GateResult]:
        """Return the gate's verdicts on the finished run."""


@dataclass(frozen=True, slots=True)
class Gates:
    """The gates that the flags ask for. The object is falsy if they ask for none."""

    rate: RateGate | None = None
    against: BaselineGate | None = None
    control: ControlGate | None = None  # only with no baseline: with one, `against` uses the control's samples
    saves_to_confirm: bool = False  # --llm-confirm with --llm-save-baseline

    @classmethod
    def from_flags(cls, flags: Mapping[str, Any], baseline: Baseline | None, root: Path) -> Gates:
        """Build the gates. `baseline` is what --llm-baseline names."""
        against: BaselineGate | None = None
        has_control = bool(flags.get("control"))
        confirms = has_control or bool(flags.get("confirm"))
        if baseline is not None and confirms:
            against = ConfirmGate(baseline, flags["baseline"], root, flags.get("alpha"), has_control=has_control)
        elif baseline is not None and flags.get("alpha"):
            against = DropGate(baseline, flags["baseline"], root, flags["alpha"])
        elif baseline is not None:
            against = BaselineGate(baseline, flags["baseline"], root)
        rate = None if flags.get("min_pass_rate") is None else RateGate(flags["min_pass_rate"])
        control = ControlGate(flags.get("alpha")) if has_control and against is None else None
        return cls(rate, against, control, confirms and bool(flags.get("save_baseline")))

    def __bool__(self) -> bool:
        return self.rate is not None or self.comparing is not None

    @property
    def comparing(self) -> BaselineGate | ControlGate | None:
        """Return the gate that compares each case with a baseline or a control."""
        return self.against or self.control

    @property
    def only_measures(self) -> bool:
        """Tell whether the run is only there to make a baseline, so that no failure counts against it."""
        return self.saves_to_confirm and not self

    def excuse_for(self, record: Record) -> str | None:
        """Say why a result that did not pass is tolerated, if it is. With a baseline or a control, only that can."""
        if record.kind == "python" or record.outcome not in NOT_PASSED:
            return None
        if self.only_measures:
            return "saved in the baseline"
        if record.must_pass:
            return None
        asked: list[Gate | None] = [self.comparing] if self.comparing else [LabelGate(), self.rate]
        return next((excuse for gate in asked if gate and (excuse := gate.excuse_for(record))), None)

    def would_fail(self, record: Record) -> bool:
        """Tell whether this result alone would fail the run, apart from an ERROR."""
        has_regressed = self.comparing is not None and self.comparing.has_regressed(record)
        return has_regressed or finish(record, None, self.excuse_for).is_red

    def evaluate(self, run: RunResults) -> None:
        """Give the finished run the verdict of each gate."""
        run.only_measures = self.only_measures
        asked_for: list[Gate | None] = [self.rate, self.comparing]
        results = [result for gate in asked_for if gate for result in gate.results(run)]
        if self and not results:
            results.append(GateResult("gate", False, []))
        if not self.only_measures:
            results += LabelGate().results(run)
        is_partial = run.is_partial or any(result.partial for result in results if result.name == "baseline")
        run.gates = [_qualified(result, run, is_partial) for result in results]


def _qualified(result: GateResult, run: RunResults, is_partial: bool) -> GateResult:
    """Fail a gate whose cases were not all measured."""
    cases = run.cases if result.model is None else run.cases_by_model[result.model]
    problems = []
    if errors := sum(record.outcome is Outcome.ERROR for record in cases):
        problems.append(f"{plural(errors, 'case')} ended in an error. No gate allows errors.")
    elif not any(record.is_judged for record in run.cases):
        problems.append("No case was judged, so there is nothing for the gate to check.")
    if run.interrupted:
        problems.append("The run stopped before the end.")
    result = dataclasses.replace(result, partial=result.partial or is_partial)
    if problems and result.passed:  # its lines say why it would have passed
        return dataclasses.replace(result, passed=False, lines=problems, notes=[*result.lines, *result.notes])
    return dataclasses.replace(result, lines=[*result.lines[:1], *problems, *result.lines[1:]])
