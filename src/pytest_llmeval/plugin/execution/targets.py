"""Turn the value of the `llm_target` fixture into the target that an item is asked on."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping

import pytest

from ...core.model.targets import Target, TargetSpec
from ...core.text import printable
from ...running.run_context import RunContext
from .. import pytest_internals
from ..collection import models
from ..collection.items import LlmItem
from ..reporting.live_line import in_view
from ..state import data_of
from .async_fixtures import AsyncFixtures, is_async_target, moved_to
from .teardown import TeardownGuard


class Targets:
    """The targets that the items of one process have been given."""

    def __init__(self, config: pytest.Config, run_context: RunContext, guard: TeardownGuard) -> None:
        self._config = config
        self._run_context = run_context
        self._guard = guard
        self._async_fixtures = AsyncFixtures()
        self._made: dict[tuple[object, ...], tuple[object, TargetSpec]] = {}
        self._seen: set[TargetSpec] = set()
        config.pluginmanager.register(self._async_fixtures)

    def of_running(self, item: LlmItem) -> TargetSpec | None:
        """Return the target of an item whose fixtures are set up. A marked test may have none."""
        values = item.node.funcargs
        return self.assign(item, values["llm_target"]) if "llm_target" in values else None

    def assign(self, item: LlmItem, value: object) -> TargetSpec:
        """Make what `llm_target` gave the item's target, and return it."""
        node, chosen = item.node, models.parameter_of(item.node)
        code = value.get("function") if isinstance(value, Mapping) else value
        is_code = callable(code) or isinstance(code, Target)
        borrowed = self._async_fixtures.loop_of_target(node) if is_code else None
        key = (id(value), chosen if isinstance(chosen, TargetSpec) else None, borrowed)
        if key not in self._made:  # the value is kept, so that its id is not used again
            moved = moved_to(borrowed.loop, code) if borrowed else code
            given = value if not is_code else {**value, "function": moved} if isinstance(value, Mapping) else moved
            self._made[key] = (value, models.as_target(given, item.file, node, named_after=code))
            if isinstance(value, Target):
                needs = pytest_internals.requested_by_target(node)
                self._guard.close_before_teardown(self._made[key][1], needs, borrowed)
        item.activity.borrowed_loop = borrowed
        item.activity.target_is_async = is_async_target(code)
        target = item.target = self._made[key][1]
        for warning in self.warn_about(target):  # collection could not know a fixture's target
            with in_view(self._config):
                print(printable(self._run_context.secrets.mask(f"\nllmeval: warning: {warning}")), file=sys.stderr)
        return target

    def warn_about(self, target: TargetSpec) -> list[str]:
        """Give the warnings that are due before a target's first call, and return those that are new."""
        if target in self._seen:
            return []
        self._seen.add(target)
        dispatcher = self._run_context.dispatcher
        new = [warning for warning in self._missing_version(target) if warning not in dispatcher.warnings]
        for warning in new:
            dispatcher.notify(warning)
        return new

    def _missing_version(self, target: TargetSpec) -> Iterator[str]:
        """Yield the warnings for a target whose settings do not tell when it has changed."""
        kind, cache = self._run_context.registry.targets.get(target.type), self._run_context.options.cache
        if "version" in target.settings or (kind and (kind.stable or kind.free)):
            return
        is_function = kind is None or kind.runs_user_code
        if cache in ("replay", "reuse") and not (is_function and self._run_context.options.capture):
            or_capture = " Or add --llm-capture, to store the model calls that it makes." if is_function else ""
            yield (
                f"{target.name} is called although --llm-cache is {cache}, because it has no "
                f"`version`. To store its replies, give it one under `targets:` or in `llm_target`.{or_capture}"
            )
        if data_of(self._config).resumed:
            yield (
                f"{target.name} has no `version`, so a change such as a new deployment cannot be detected. Any "
                "results that are kept show how it behaved in the earlier run."
            )
