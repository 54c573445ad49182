"""The gates in the process that runs items: what they need at collection, and how they have each item sampled."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Callable
from pathlib import Path

import pytest

from ...core.errors import SetupError
from ...core.model.cases import Suite
from ...core.model.records import Record
from ...core.model.targets import TargetSpec
from ...core.places import Place, relative_path
from ...results.baseline.file import Baseline, Key
from ...results.gates.run_gates import Gates
from ...running.confirming import Allowance, Confirming, HeldTo
from ...running.sampling import REPEAT, Sampling
from ..collection import models
from ..collection.items import CaseItem
from ..reporting.controller import controller_of
from ..state import PluginData


class ItemGates:
    """The run's gates, applied to pytest's files and items."""

    def __init__(self, config: pytest.Config, data: PluginData, review: Callable[[pytest.Item, Record], None]) -> None:
        self._review = review
        self.gates = _gates_of(config, data)
        self._config = config
        self._confirms = "confirm" in data.flags
        self._allowance = Allowance()

    def lost_suite(self, path: Path, sheet: str | None = None) -> str | None:
        """Why this file or sheet cannot be passed over, if the baseline has cases of it."""
        against = self.gates.against
        return against.lost_suite(relative_path(path, self._config.rootpath), sheet) if against else None

    def require_its_sheets(self, suite: Suite) -> None:
        for sheet, why in suite.ignored.items():
            if problem := self.lost_suite(suite.path, sheet):
                raise SetupError(f"{Place(suite.path, sheet)}: this sheet is not run ({why}). {problem}")

    def plan_for(self, items: int) -> None:
        """A run that is red may spend one more sample for each item, so a few broken cases are all confirmed."""
        self._allowance.samples = items

    def confirms_against(self, item: pytest.Function, target: TargetSpec | None) -> object:
        """What decides, under --llm-confirm, which samples the item gets."""
        if not self._confirms:
            return None
        against = self.gates.against
        entry = against and against.baseline.entry_for(key_of(item, models.label_of(item, target)))
        return self.gates.saves_to_confirm, entry and entry.to_row()

    def sampling_for(self, item: pytest.Function, target: TargetSpec | None) -> Sampling:
        if not self._confirms:
            return REPEAT
        saves, against = self.gates.saves_to_confirm, self.gates.against
        key = key_of(item, models.label_of(item, target))
        entry = against.baseline.entry_for(key) if against else None
        if not (against and against.confirmation and entry) or is_xfail(item):
            return Confirming(saves, None)

        def as_reviewed(record: Record) -> Record:
            copy = dataclasses.replace(record, model=key.model)
            # A review marks the samples too.
            copy.samples = [dataclasses.replace(sample) for sample in record.samples]
            copy.confirmations = [dataclasses.replace(sample) for sample in record.confirmations]
            self._review(item, copy)
            return copy

        return Confirming(saves, HeldTo(entry, against.confirmation, self._allowance, as_reviewed))


def key_of(item: pytest.Function, model: str) -> Key:
    """For a row or a marked test."""
    suite = relative_path(item.path, item.config.rootpath)
    if not isinstance(item, CaseItem):
        return Key(suite, "", models.python_case_id(item, model), model)
    case = item.job.case
    return Key(suite, case.place.sheet or "", case.id, model)


def is_xfail(item: pytest.Item) -> bool:
    """Only where that is certain before the item runs."""
    if item.config.getoption("runxfail", False):
        return False
    for mark in item.iter_markers("xfail"):
        conditions = mark.args or (mark.kwargs.get("condition", True),)
        if any(condition is True for condition in conditions) and "raises" not in mark.kwargs:
            return True
    return False


def _gates_of(config: pytest.Config, data: PluginData) -> Gates:
    if not data.has_gates:
        return Gates()
    if not data.is_worker:
        return controller_of(config).conclusion.gates
    rows = data.from_controller.get("baseline")
    baseline = Baseline.from_rows(json.loads(rows)) if rows else None
    return Gates.from_flags(data.flags, baseline, config.rootpath)
