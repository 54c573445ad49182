"""The gates in the process that runs items: what they need at collection, and how they have each item sampled."""

from __future__ import annotations

import dataclasses
import json
from pathlib import Path

import pytest

from ...core.errors import SetupError
from ...core.model.cases import Suite
from ...core.model.records import Record
from ...core.model.targets import TargetSpec
from ...core.places import Place, relative_path
from ...results.baseline.file import Baseline
from ...results.gates.run_gates import Gates
from ...running.confirming import Allowance, Confirming, HeldTo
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
        against = self.gates.against
        entry = against and against.baseline.entry_for(case.baseline_key(case.model_name(target)))
        return self.gates.saves_to_confirm, entry and entry.to_row()

    def sampling_for(self, case: CaseItem, target: TargetSpec | None) -> Sampling:
        """Return the policy that decides which samples the case gets."""
        if not self._confirms:
            return REPEAT
        saves, against = self.gates.saves_to_confirm, self.gates.against
        key = case.baseline_key(case.model_name(target))
        entry = against.baseline.entry_for(key) if against else None
        if not (against and against.confirmation and entry) or case.is_xfail:
            return Confirming(saves, None)

        def as_reviewed(record: Record) -> Record:
            copy = dataclasses.replace(record, model=key.model)
            # A review marks the samples too.
            copy.samples = [dataclasses.replace(sample) for sample in record.samples]
            copy.confirmations = [dataclasses.replace(sample) for sample in record.confirmations]
            case.apply_review(copy)
            return copy

        return Confirming(saves, HeldTo(entry, against.confirmation, self._allowance, as_reviewed))


def _gates_of(config: pytest.Config, data: PluginData) -> Gates:
    """Return the run's gates. An xdist worker builds them from what the controller sent."""
    if not data.has_gates:
        return Gates()
    if not data.is_worker:
        return controller_of(config).conclusion.gates
    rows = data.from_controller.get("baseline")
    baseline = Baseline.from_rows(json.loads(rows)) if rows else None
    return Gates.from_flags(data.flags, baseline, config.rootpath)
