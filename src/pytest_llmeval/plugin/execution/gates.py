"""Apply the gates in the process that runs items: prepare them at collection, and choose how each item is sampled."""

from __future__ import annotations

import dataclasses
import functools
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import pytest

from ...core.errors import SetupError
from ...core.flags import BASELINE_SAMPLES, DEEP_SAMPLES
from ...core.model.cases import Suite
from ...core.model.records import Record
from ...core.model.references import References
from ...core.model.targets import TargetSpec
from ...core.places import Place, relative_path
from ...results.baseline.comparison import is_comparable
from ...results.baseline.entry import Entry
from ...results.baseline.file import Baseline
from ...results.baseline.saving import can_improve
from ...results.gates.confirm_gate import ConfirmGate
from ...results.gates.run_gates import Gates
from ...running.confirming import Allowance, Confirming, ExtraSamples, Reference
from ...running.run_context import RunContext
from ...running.sampling import REPEAT, RunCase, Sampling
from ..collection.items import CaseItem
from ..options import read_flag
from ..reporting.controller import controller_of
from ..state import PluginData

_RAN_OUT = (
    f"Some passing cases got fewer than {DEEP_SAMPLES} samples, because the budget or the stored replies ran out. "
    "The baseline works, but it may miss a case that later fails only some of the time."
)


class ItemGates:
    """The run's gates, applied to pytest's files and items."""

    def __init__(self, config: pytest.Config, data: PluginData) -> None:
        self.gates = _gates_of(config, data)
        self._config = config
        self._confirms = "confirm" in data.flags
        self._saves = bool(data.flags.get("save_baseline"))
        self._allowance = Allowance()
        self._flags = data.flags
        self._saves_deep = self.gates.saves_to_confirm and read_flag(config, config.option, "repeat") is None
        self._collected = self._first_calls = 0
        self.notices: list[str] = []  # to show before the first call

    def lost_suite(self, path: Path, sheet: str | None = None) -> str | None:
        """Return why this file or sheet cannot be ignored, if the baseline has cases of it."""
        against = self.gates.against
        return against.lost_suite(relative_path(path, self._config.rootpath), sheet) if against else None

    def require_its_sheets(self, suite: Suite) -> None:
        """Refuse a workbook that no longer runs a sheet of the baseline."""
        for sheet, why in suite.ignored.items():
            if problem := self.lost_suite(suite.path, sheet):
                raise SetupError(f"{Place(suite.path, sheet)}: this sheet is not run ({why}). {problem}")

    def plan_for(self, cases: Sequence[CaseItem], collected: int, run_context: RunContext) -> None:
        """Share out the allowance and the budget among the selected cases, and say what a deep baseline may cost."""
        self._allowance = Allowance(len(cases) // run_context.options.workers)
        self._collected, self._first_calls = collected, sum(case.calls for case in cases)
        if deep := sum(case.calls for case in cases if self._saves_deep and not case.sets_repeat):
            most = self._first_calls + deep * (DEEP_SAMPLES - BASELINE_SAMPLES) // BASELINE_SAMPLES
            self.notices.append(
                f"Saving the baseline takes {BASELINE_SAMPLES} samples of each case, and up to {DEEP_SAMPLES} while a "
                f"case keeps passing. That is about {self._first_calls:,} to {most:,} calls. To see the cost first, "
                f"add --llm-dry-run. To take only {BASELINE_SAMPLES}, add --llm-repeat {BASELINE_SAMPLES}."
            )

    def confirms_against(self, case: CaseItem, target: TargetSpec | None) -> object:
        """Return what decides, under --llm-confirm, which samples the case gets."""
        if not self._confirms:
            return None
        entry, control = self._entry_of(case, target), case.file.control
        of_control = case.control and [
            case.control,
            control and repr(control.settings),
            self.gates.control and self._collected,
        ]
        return self.gates.saves_to_confirm, self._saves_deep, entry and entry.to_row(), of_control

    def sampling_for(self, case: CaseItem, target: TargetSpec | None, run_control: RunCase | None = None) -> Sampling:
        """Return the policy that decides which samples the case gets. `run_control` runs the case on its control."""
        if not self._confirms:
            return REPEAT
        gates, entry, model = self.gates, self._entry_of(case, target), case.model_name(target)

        def as_reviewed(record: Record) -> Record:
            return case.reviewed(dataclasses.replace(record, model=model))

        confirmation = None
        if isinstance(gates.against, ConfirmGate) and entry:
            confirmation = gates.against.confirmation
        elif gates.control and run_control:
            confirmation = gates.control.confirmation_for(self._collected)
        reference = None
        if confirmation and not case.is_xfail:
            control = case.control if run_control else ""
            reference = Reference(confirmation, self._allowance, entry, control, run_control, as_reviewed)
        extra = None
        if self._saves_deep and not case.sets_repeat and not self._keeps_its_entry(case, target):
            share = case.calls / max(self._first_calls, 1)
            limits = {name: self._flags[name] * share for name in ("max_calls", "max_cost") if name in self._flags}
            warn = functools.partial(case.file.dispatcher.notify, _RAN_OUT)
            extra = ExtraSamples(**limits, on_running_out=warn, as_reviewed=as_reviewed)
        return Confirming(gates.saves_to_confirm, reference, extra)

    def _keeps_its_entry(self, case: CaseItem, target: TargetSpec | None) -> bool:
        """Tell whether the run saves into the baseline that it compares with, and would keep this case's entry."""
        against = self.gates.against
        if against is None or against.file.resolve() != self._flags["save_baseline"].resolve():
            return False
        record = _empty_record(case, target)
        key = against.baseline.key_of(record, record.model)
        old = against.baseline.entries[key] if key else None
        return old is not None and is_comparable(record, old) and not can_improve(old)

    def references_for(self, case: CaseItem, target: TargetSpec | None) -> References:
        """Return the replies that the case's checks compare with. They are looked up only if a check asks."""

        @functools.cache
        def find_saved() -> Mapping[str, str]:
            entry = self._entry_of(case, target)
            return entry.references if entry else {}

        return References(find_saved, is_saving=self._saves)

    def _entry_of(self, case: CaseItem, target: TargetSpec | None) -> Entry | None:
        """Return the baseline's entry that the case will be compared with."""
        return self.gates.against.baseline.entry_of(_empty_record(case, target)) if self.gates.against else None


def _empty_record(case: CaseItem, target: TargetSpec | None) -> Record:
    """Return a case's record as it is before any sample, which is enough to find its entry."""
    record = case.new_record(target)
    case.identify(record, target)
    return record


def _gates_of(config: pytest.Config, data: PluginData) -> Gates:
    """Return the run's gates. An xdist worker builds them from what the controller sent."""
    if not data.has_gates:
        return Gates()
    if not data.is_worker:
        return controller_of(config).conclusion.gates
    rows = data.from_controller.get("baseline")
    baseline = Baseline.from_rows(json.loads(rows)) if rows else None
    return Gates.from_flags(data.flags, baseline, config.rootpath)
