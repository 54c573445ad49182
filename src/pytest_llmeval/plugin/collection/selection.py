"""Examine the collected and selected items before any call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from ...core.errors import SetupError
from ...core.model.records import Record
from ...core.model.targets import TargetSpec
from ...results.baseline.file import Key
from ...results.gates.run_gates import Gates
from ..options import names_a_model
from ..reporting.earlier_run import claim_folder
from ..state import PluginData
from . import models
from .items import CaseItem, LlmItem


@dataclass
class Totals:
    """The numbers of collected and selected cases. With these, the records alone show whether a run was complete."""

    planned: int = 0  # the items that were selected
    collected: int = 0  # the items of cases, selected or not
    cases: dict[Path, int] = field(default_factory=dict)  # in each file
    shard: list[int] | None = None
    _marked_ids: dict[Path, set[str]] = field(default_factory=dict)

    def add_suite(self, path: Path, cases: int, items: int) -> None:
        """Count a suite's cases, and their items on all models."""
        if path not in self.cases:
            self.collected += items
        self.cases[path] = cases

    def add_marked(self, node: pytest.Function) -> None:
        """Count a marked test as a case of its file."""
        chosen = models.parameter_of(node)
        ids = self._marked_ids.setdefault(node.path, set())
        ids.add(models.python_case_id(node, chosen.name if isinstance(chosen, TargetSpec) else ""))
        self.cases[node.path] = len(ids)
        self.collected += 1

    def finish(self, config: pytest.Config, planned: int) -> None:
        """Note how many items were selected."""
        self.planned = planned
        group, groups = config.getoption("group", None), config.getoption("splits", None)  # pytest-split's options
        self.shard = [group, groups] if isinstance(group, int) and isinstance(groups, int) else None
        # A node id among the arguments keeps pytest from collecting the file's other classes, which may hold cases.
        if any("::" in argument for argument in config.args):
            for path in self._marked_ids:
                self.cases[path] += 1

    def write_into(self, record: Record, path: Path) -> None:
        """Store the totals in a record of the file at `path`."""
        record.planned, record.collected, record.suite_cases = self.planned, self.collected, self.cases.get(path, 0)
        record.shard = self.shard


def refusal(items: Sequence[LlmItem], gates: Gates, data: PluginData) -> str | None:
    """Return the reason why the run should not start, if there is one."""
    running = [item for item in items if not item.node.get_closest_marker("skip")]
    if any(models.parameter_of(item.node) is None and models.uses_chosen_models(item.node) for item in running):
        return models.NO_MODEL
    if running and data.from_controller.get("dist") == "each":
        return "--dist each would ask every case once per worker. Use plain -n, or --llm-repeat for more samples."
    if running and (problem := claim_folder(running[0].node.config)):
        return problem
    if any(
        models.wraps_chosen_model(item.node) and item.file.control for item in running if isinstance(item, CaseItem)
    ):
        return (
            "--llm-control cannot be used here. Your `llm_target` fixture wraps the chosen model, but the control "
            "would be asked without that fixture. Define both versions under `targets:`, or use a baseline."
        )
    try:
        if gates.against:
            cases = (item for item in running if isinstance(item, CaseItem))
            gates.against.check_selection([key for case in cases if (key := _judged_key(case))])
    except SetupError as error:
        return str(error)
    return None


def unused_models(session: pytest.Session, items: Sequence[LlmItem]) -> str | None:
    """Return the refusal of a --llm-model on the command line that no selected test would call."""
    config = session.config
    # These select by an earlier run or by timings, so the same command must work whichever tests are left.
    is_selected_by_chance = any(config.getoption(name, None) for name in ("lf", "stepwise", "splits"))
    if not session.items or is_selected_by_chance or not names_a_model(config):
        return None
    if any(models.parameter_of(item.node) is model for item in items for model in item.file.models):
        return None
    if any(models.is_overridden(item.node) for item in items):
        why = (
            "An `llm_target` fixture chooses the tests' target. Make that fixture request `llm_target`, or remove "
            "the option."
        )
    elif any("llm_target" in item.node.fixturenames for item in items):
        why = "The tests name their own models. Remove the option."
    else:
        why = "None of the tests is a suite or uses the `llm` fixture. Remove the option."
    return f"No selected test uses --llm-model, so that model would not be tested. {why}"


def targets_used(items: Sequence[LlmItem]) -> list[TargetSpec]:
    """Return the models, judges and simulated users that these items are known to call."""
    helpers = (target for file in dict.fromkeys(item.file for item in items) for target in file.helpers)
    used = (*(models.parameter_of(item.node) for item in items), *helpers)
    return list(dict.fromkeys(target for target in used if isinstance(target, TargetSpec)))


def _judged_key(case: CaseItem) -> Key | None:
    """Return a case's key in the baseline, or None if its target is never judged."""
    chosen = models.parameter_of(case.node)
    if not isinstance(chosen, TargetSpec):
        return case.baseline_key("")
    return None if chosen.compare_only else case.baseline_key(case.model_name(None))
