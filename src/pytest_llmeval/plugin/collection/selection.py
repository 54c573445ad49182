"""What can be said of the selected items before any call."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import pytest

from ...core.errors import SetupError
from ...core.files import why_unwritable
from ...core.model.targets import TargetSpec
from ...results.baseline.file import Key
from ...results.gates.run_gates import Gates
from ...running.file_context import FileContext
from ...running.run_context import RunContext
from ..execution.item_gates import key_of
from ..marked.job import MARKED
from ..state import PluginData
from . import models
from .items import CaseItem


def notices_on(target: TargetSpec, run_context: RunContext, *, is_resuming: bool) -> Iterator[str]:
    kind = run_context.registry.targets.get(target.type)
    if "version" in target.settings or (kind and (kind.stable or kind.free)):
        return
    if run_context.options.cache in ("replay", "reuse"):
        yield (
            f"{target.name} is asked live in spite of --llm-cache {run_context.options.cache}, because it has no "
            "`version`. Give it one under `targets:` to store its replies."
        )
    if is_resuming:
        yield (
            f"{target.name} has no `version`, so a change behind its settings, such as a new deployment, is not seen. "
            "Its kept results tell how it was when they were measured."
        )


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


def targets_used(items: Sequence[pytest.Function], setups: Iterable[FileContext]) -> list[TargetSpec]:
    helpers = (target for setup in setups for target in setup.helpers)
    used = (*map(models.parameter_of, items), *helpers)
    return list(dict.fromkeys(target for target in used if isinstance(target, TargetSpec)))
