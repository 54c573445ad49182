"""The conditions of a pytest item: those of its row or its test function, with its fixtures and its sampling."""

from __future__ import annotations

import inspect
from collections.abc import Callable

import pytest

from ...core.model.targets import TargetSpec
from ...running.file_context import FileContext
from ...running.input_digest import InputDigest
from ...running.run_context import RunContext
from ...running.user_code import source_of, texts_named_by
from .. import pytest_internals
from ..collection import models
from ..collection.items import CaseItem
from ..marked.job import MARKED, MarkedTest
from ..prefetch.fixture_context import is_installed
from .item_gates import ItemGates


class ItemConditions:
    """Gives each case the digest that is stored with its result."""

    def __init__(
        self, run_context: RunContext, setup_of: Callable[[pytest.Item], FileContext], gating: ItemGates
    ) -> None:
        self._conditions = InputDigest(run_context)
        self._setup_of = setup_of
        self._gating = gating
        self._fixtures: dict[tuple[object, int], object] = {}

    def of(self, item: pytest.Function, target: TargetSpec | None, running: pytest.Function) -> str:
        """The running item lends its fixtures' values to one that starts ahead of its turn."""
        conditions = self._conditions
        if isinstance(item, CaseItem):
            assert target is not None
            own = conditions.of_job(item.job, self._setup_of(item), target)
        else:
            own = [self._of_test(item.stash[MARKED], running), target and conditions.of_target(target)]
        chosen = models.parameter_of(item)  # an override of `llm_target` may wrap it
        wrapped = conditions.of_target(chosen) if isinstance(chosen, TargetSpec) and chosen is not target else None
        return conditions.digest(own, wrapped, self._of_fixtures(item), self._gating.confirms_against(item, target))

    def _of_test(self, test: MarkedTest, running: pytest.Function) -> object:
        item, function = test.item, inspect.unwrap(test.function)
        fixtures = [name for name in pytest_internals.argument_names(item) if name not in models.parameters_of(item)]
        values = [running.funcargs.get(name) for name in fixtures]
        return [
            (test.fingerprint, test.repeat, test.options.min_pass, item.get_closest_marker("xfail") is not None),
            (source_of(function), texts_named_by(function), self._conditions.code.of_file_of(function)),
            [value for value in values if type(value) is str],
            self._conditions.of_judge(test.setup),
        ]

    def _of_fixtures(self, item: pytest.Function) -> object:
        """One of the project's own may mock or configure the bot."""
        chains = pytest_internals.fixtures_of(item)
        key = (item.parent, id(chains))  # the items of one function share their fixtures
        if key not in self._fixtures:
            own = [fixture.func for chain in chains.values() for fixture in chain if not is_installed(fixture.func)]
            self._fixtures[key] = sorted({self._conditions.code.of_file_of(function) or "" for function in own})
        return self._fixtures[key]
