"""--llm-min-pass-rate: each model must pass a share of its cases."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

from ...core.model.records import Outcome, Record
from ...core.text import plural
from ...stats.intervals import wilson
from ..run import GateResult, RunResults, Tally


@dataclass(frozen=True, slots=True)
class RateGate:
    """Tolerates single failures, and fails if a model's pass rate is below the minimum."""

    minimum: float

    def excuse_for(self, record: Record) -> str | None:
        """Tolerate every failure, since it counts in the rate."""
        return "counted in the pass rate"

    def results(self, run: RunResults) -> list[GateResult]:
        """Compare each model's pass rate with the minimum."""
        return [self._result(run, model) for model in run.cases_by_model]

    def _result(self, run: RunResults, model: str) -> GateResult:
        """Compare one model's pass rate with the minimum."""
        name, cases = f"pass_rate[{model}]", run.cases_by_model[model]
        tally = Tally.of(cases)
        if tally.pass_rate is None:
            return GateResult(name, False, [f"No case was judged on {model}, so it has no pass rate."], model=model)
        passed = tally.outcomes[Outcome.PASS]
        low, high = wilson(passed, tally.judged)
        reached = Fraction(passed, tally.judged) >= Fraction(str(self.minimum))
        lines = [
            f"{model} passed {passed:,} of {tally.judged:,} ({tally.pass_rate:.1%}), which "
            f"{'meets' if reached else 'is below'} the minimum of {100 * self.minimum:g}%."
        ]
        figures = f"The 95% interval of this pass rate is {low:.0%} to {high:.0%}."
        if critical := sum(record.is_red and record.must_pass for record in cases):
            why = "A case must pass if it is `critical`, or has a `min_pass` of its own."
            lines.insert(0 if reached else 1, f"{plural(critical, 'case')} that must pass failed. {why}")
        missed_by = [] if reached else run.nodeids_of(model)
        return GateResult(name, reached and not critical, lines, missed_by=missed_by, model=model, figures=figures)
