"""What can be said of the selected items before any call."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import pytest

from ..core.errors import SetupError
from ..core.files import why_unwritable
from ..core.targets import TargetSpec
from ..results.baseline import Key
from ..results.gates import Gates
from ..running.file_setup import FileSetup
from . import models
from .data import PluginData
from .item_gates import key_of
from .items import CaseItem
from .marked.job import MARKED


def refusal(items: Sequence[pytest.Function], gates: Gates, data: PluginData) -> str | None:
    """Why the run should not start."""
    running = [item for item in items if not item.get_closest_marker("skip")]
    if any(models.parameter_of(item) is None and models.uses_chosen_models(item) for item in running):
        return models.NO_MODEL
    if running and data.from_controller.get("dist") == "each":
        return "--dist each would ask every case once per worker. Use plain -n, or --llm-repeat for more samples."
    if running and (cause := _why_out_is_unwritable(data)):
        return f"cannot write results to {data.out}: {cause}. Make room there, or choose another --llm-out."
    try:
        if gates.against:
            cases = (item for item in running if isinstance(item, CaseItem) or MARKED in item.stash)
            gates.against.check_selection([key for item in cases if (key := _key(item))])
    except SetupError as error:
        return str(error)
    return None


def _why_out_is_unwritable(data: PluginData) -> str | None:
    """Only the controller writes there, and an xdist worker may be on another machine."""
    return data.from_controller.get("why_unwritable") if data.is_worker else why_unwritable(data.out)


def _key(item: pytest.Function) -> Key | None:
    chosen = models.parameter_of(item)
    if not isinstance(chosen, TargetSpec):
        return key_of(item, "")
    return None if chosen.compare_only else key_of(item, models.label_of(item, None))


def targets_used(items: Sequence[pytest.Function], setups: Iterable[FileSetup]) -> list[TargetSpec]:
    helpers = (target for setup in setups for target in setup.helpers)
    used = (*map(models.parameter_of, items), *helpers)
    return list(dict.fromkeys(target for target in used if isinstance(target, TargetSpec)))
