"""--llm-control with no baseline: a case that fails is compared with a trusted version of the bot."""

from __future__ import annotations

import dataclasses

from ...core.model.records import NOT_PASSED, Record
from ...core.text import plural
from ..baseline import changes
from ..baseline.comparison import compare
from ..run import Change, Compared, GateResult, RunResults
from .baseline_gate import FLAKY
from .confirm_gate import remarks_on_samples, with_verdict_first
from .confirmation import Confirmation, control_entry, is_confirmable


class ControlGate:
    """Tolerates a failure unless the case is shown to be worse than on the control."""

    def __init__(self, alpha: float | None) -> None:
        self._alpha = alpha

    def confirmation_for(self, cases: int) -> Confirmation:
        """Return the rule for a run that collected so many cases, selected or not."""
        return Confirmation.for_control(cases, self._alpha)

    def compare(self, record: Record) -> Compared | None:
        """Compare a case with the control, if that was asked."""
        control = control_entry(record)
        if control is None or not record.is_judged or not is_confirmable(record, None):
            return None
        compared = compare(record, control, self.confirmation_for(record.collected).change_since_control)
        return dataclasses.replace(compared, is_control=True)

    def excuse_for(self, record: Record) -> str | None:
        """Say why a result that did not pass is tolerated, if it is."""
        compared = self.compare(record)
        if compared and compared.is_known_failure:
            return "the control fails too"
        return FLAKY if compared and compared.change is Change.FLAKY else None

    def has_regressed(self, record: Record) -> bool:
        """Tell whether a case fails the gate although its item passed, as `min_pass` allows."""
        compared = None if record.outcome in NOT_PASSED else self.compare(record)
        return compared is not None and compared.change in (Change.REGRESSED, Change.NOT_CONFIRMED)

    def results(self, run: RunResults) -> list[GateResult]:
        """Return the gate's verdict, and note in the run how each failed case compares with the control."""
        run.compared = {record.nodeid: found for record in run.cases if (found := self.compare(record))}
        asked = [(record, entry) for record in run.cases if (entry := control_entry(record))]
        regressed = [record.nodeid for record, _ in asked if self.has_regressed(record)]
        passed = not (regressed or any(record.is_red for record in run.cases))
        unguarded = _unguarded(run)
        lines = [" ".join(["No case is worse than on the control.", *unguarded])] if passed else _why_failed(run)
        gate = GateResult(
            "control",
            passed=passed,
            lines=[*lines, *remarks_on_samples(run, asked)],
            notes=[] if passed else unguarded,
            missed_by=regressed,
            lists=changes.lists_of_changes(run),
        )
        return [with_verdict_first(gate, run)]


def _why_failed(run: RunResults) -> list[str]:
    """Return a sentence for each way in which cases fail the gate, apart from a regression."""
    failing = [run.compared.get(record.nodeid) for record in run.cases if record.is_red]
    counts = {
        "{} did not pass, and the control was not asked. It is never asked about a case that must pass, or about a "
        "test that does not use `llm`.": failing.count(None),
        "{} passed on the control, but cannot pass here without a review.": (
            sum(compared.change is Change.NEEDS_REVIEW for compared in failing if compared)
        ),
    }
    return [text.format(plural(count, "case")) for text, count in counts.items() if count]


def _unguarded(run: RunResults) -> list[str]:
    """Return a sentence that counts the cases which the control fails too, if there are any."""
    count = sum(compared.is_known_failure for compared in run.compared.values())
    return [f"The control cannot guard {plural(count, 'case')} that it fails too."] if count else []
