"""What can be said of the selected items before any call."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import pytest

from ..core.errors import SetupError
from ..core.places import relative_path
from ..core.targets import TargetSpec
from ..results.baseline import Key
from ..results.gates import Gates
from ..running.file_setup import FileSetup
from . import models
from .items import CaseItem


def refusal(items: Sequence[pytest.Function], gates: Gates, dist: str | None) -> str | None:
    """Why the run should not start."""
    running = [item for item in items if not item.get_closest_marker("skip")]
    if any(models.parameter_of(item) is None and models.uses_chosen_models(item) for item in running):
        return models.NO_MODEL
    if running and dist == "each":
        return "--dist each would ask every case once per worker. Use plain -n, or --llm-repeat for more samples."
    try:
        if gates.baseline is not None:
            cases = (item for item in running if isinstance(item, CaseItem))
            gates.check_selection([key for item in cases if (key := _key(item))])
    except SetupError as error:
        return str(error)
    return None


def _key(item: CaseItem) -> Key | None:
    chosen, case = models.parameter_of(item), item.job.case
    if isinstance(chosen, TargetSpec) and chosen.compare_only:
        return None
    model = models.label_of(item, None) if isinstance(chosen, TargetSpec) else ""
    return Key(relative_path(item.path, item.config.rootpath), case.place.sheet or "", case.id, model)


def targets_used(items: Sequence[pytest.Function], setups: Iterable[FileSetup]) -> list[TargetSpec]:
    judges = (target for setup in setups if setup.judge for target in setup.judge.targets)
    used = (*map(models.parameter_of, items), *judges)
    return list(dict.fromkeys(target for target in used if isinstance(target, TargetSpec)))
