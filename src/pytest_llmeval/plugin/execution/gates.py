"""The gates in the process that runs items: what they need at collection, and how they have each item sampled."""

from __future__ import annotations

import dataclasses
import functools
import json
from collections.abc import Mapping
from pathlib import Path

import pytest

from ...core.errors import SetupError
from ...core.model.cases import Suite
from ...core.model.records import Record
from ...core.model.references import References
from ...core.model.targets import TargetSpec
from ...core.places import Place, relative_path
from ...results.baseline.entry import Entry
from ...results.baseline.file import Baseline
from ...results.gates.confirm_gate import ConfirmGate
from ...results.gates.run_gates import Gates
from ...running.confirming import Allowance, Confirming, Reference
from ...running.sampling import REPEAT, Sampling
from ..collection.items import CaseItem
from ..reporting.controller import controller_of
from ..state import PluginData


class ItemGates:
    """The run's gates, applied to pytest's files and items."""

    def __init__(self, config: pytest.Config, data: PluginData) -> None:
        self.gates = _gates_of(config, data)
        self._config = config
        self._confirms = "confirm" in data.flags
        self._saves = bool(data.flags.get("save_baseline"))
        self._allowance = Allowance()

    def lost_suite(self, path: Path, sheet: str | None = None) -> str | None:
        """Return why this file or sheet cannot be ignored, if the baseline has cases of it."""
        against = self.gates.against
        return against.lost_suite(relative_path(path, self._config.rootpath), sheet) if against else None

    def require_its_sheets(self, suite: Suite) -> None:
        """Refuse a workbook that no longer runs a sheet of the baseline."""
        for sheet, why in suite.ignored.items():
            if problem := self.lost_suite(suite.path, sheet):
                raise SetupError(f"{Place(suite.path, sheet)}: this sheet is not run ({why}). {problem}")

    def plan_for(self, items: int) -> None:
        """Allow a failed run one more sample for each item, so that a few broken cases are all confirmed."""
        self._allowance.samples = items

    def confirms_against(self, case: CaseItem, target: TargetSpec | None) -> object:
        """Return what decides, under --llm-confirm, which samples the case gets."""
        if not self._confirms:
            return None
        entry = self._entry_of(case, target)
        return self.gates.saves_to_confirm, entry and entry.to_row()

    def sampling_for(self, case: CaseItem, target: TargetSpec | None) -> Sampling:
        """Return the policy that decides which samples the case gets."""
        if not self._confirms:
            return REPEAT
        saves, against, entry = self.gates.saves_to_confirm, self.gates.against, self._entry_of(case, target)
        if not (isinstance(against, ConfirmGate) and entry) or case.is_xfail:
            return Confirming(saves, None)
        model = case.model_name(target)

        def as_reviewed(record: Record) -> Record:
            return case.reviewed(dataclasses.replace(record, model=model))

        return Confirming(saves, Reference(against.confirmation, self._allowance, entry, as_reviewed=as_reviewed))

    def references_for(self, case: CaseItem, target: TargetSpec | None) -> References:
        """Return the replies that the case's checks compare with. They are looked up only if a check asks."""

        @functools.cache
        def find_saved() -> Mapping[str, str]:
            entry = self._entry_of(case, target)
            return entry.references if entry else {}

        return References(find_saved, is_saving=self._saves)

    def _entry_of(self, case: CaseItem, target: TargetSpec | None) -> Entry | None:
        """Return the baseline's entry that the case will be compared with."""
        if self.gates.against is None:
            return None
        record = case.new_record(target)
        case.identify(record, target)
        return self.gates.against.baseline.entry_of(record)


def _gates_of(config: pytest.Config, data: PluginData) -> Gates:
    """Return the run's gates. An xdist worker builds them from what the controller sent."""
    if not data.has_gates:
        return Gates()
    if not data.is_worker:
        return controller_of(config).conclusion.gates
    rows = data.from_controller.get("baseline")
    baseline = Baseline.from_rows(json.loads(rows)) if rows else None
    return Gates.from_flags(data.flags, baseline, config.rootpath)
