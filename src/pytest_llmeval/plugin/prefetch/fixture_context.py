"""Which fixtures and hooks around an item can change what its calls do."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pytest

from ...core.user_code import is_users_function
from .. import pytest_internals
from ..collection.models import is_overridden, parameters_of

_HOOKS_AROUND_ITEMS = ("pytest_runtest_protocol", "pytest_runtest_setup", "pytest_runtest_call", "pytest_pyfunc_call")


@dataclass(frozen=True, slots=True)
class FixtureContext:
    """What the user has put around an item."""

    fixtures: tuple[pytest.FixtureDef[Any], ...]  # those that last longer than the item
    per_item: str | None  # names a fixture or hook that runs for each item, which rules out working ahead


_CONTEXTS = pytest.StashKey[dict[tuple[object, int], FixtureContext]]()


def fixture_context_of(item: pytest.Function) -> FixtureContext:
    """Return the fixtures and hooks around an item."""
    known = item.config.stash.setdefault(_CONTEXTS, {})
    key = (item.parent, id(pytest_internals.fixtures_of(item)))  # the items of one function share their fixtures
    if key not in known:
        known[key] = _context_of(item)
    return known[key]


def _context_of(item: pytest.Function) -> FixtureContext:
    shared, per_item = [], []
    for chain in pytest_internals.fixtures_of(item).values():
        for fixture in chain:
            if not matters(fixture, item) or is_own_parameter(fixture):
                continue
            # Outside a class, class scope means one item.
            if fixture.scope == "function" or (fixture.scope == "class" and item.cls is None):
                per_item.append(f"the fixture `{fixture.argname}`")
            else:
                shared.append(fixture)
    for name in _HOOKS_AROUND_ITEMS:
        if any(not _is_installed(hook.function) for hook in getattr(item.ihook, name).get_hookimpls()):
            per_item.append(f"the hook `{name}`")
    return FixtureContext(tuple(shared), per_item[0] if per_item else None)


def share_their_fixtures(item: pytest.Function, running: pytest.Function) -> bool:
    """Return whether two items have the same wider fixtures, with values that pytest keeps between them."""
    shared = fixture_context_of(running)
    if set(fixture_context_of(item).fixtures) != set(shared.fixtures):
        return False
    names = {fixture.argname for fixture in shared.fixtures}
    if not is_overridden(item):
        names.discard("llm_target")
    ours, theirs = parameters_of(running), parameters_of(item)
    if any(ours.get(name) is not theirs.get(name) for name in names):
        return False
    scopes = {fixture.scope for fixture in shared.fixtures}
    if "class" in scopes and item.parent is not running.parent:
        return False
    return item.path == running.path or scopes <= {"session"}


def is_own_parameter(fixture: pytest.FixtureDef[Any]) -> bool:
    """A value from `parametrize` that only the test itself can receive."""
    return fixture.scope == "function" and pytest_internals.is_direct_parameter(fixture)


def matters(fixture: pytest.FixtureDef[Any], item: pytest.Item) -> bool:
    """Every fixture does but our own, and those that an installed plugin puts around all tests."""
    package = (fixture.func.__module__ or "").partition(".")[0]
    if package == "pytest_llmeval":
        return False
    # pytest makes autouse fixtures of the user's setup_method and the like.
    if package == "_pytest" or fixture.argname == "llm_target" or not _is_installed(fixture.func):
        return True
    return not _is_brought_by_a_plugin(fixture.argname, item)


def _is_brought_by_a_plugin(name: str, item: pytest.Item) -> bool:
    """An installed autouse fixture, or one that only such fixtures ask for."""
    if not isinstance(item, pytest.Function) or name in pytest_internals.argument_names(item):
        return False
    chains = pytest_internals.fixtures_of(item)
    if name in chains and pytest_internals.is_autouse(chains[name][-1], item):
        return True
    if any(name in mark.args for mark in item.iter_markers("usefixtures")):
        return False
    if name in item.config.getini("usefixtures"):
        return False
    askers = [f for chain in chains.values() for f in chain if name in f.argnames and f.argname != name]
    return bool(askers) and not any(matters(asker, item) for asker in askers)


def is_async(fixture: pytest.FixtureDef[Any]) -> bool:
    function = inspect.unwrap(fixture.func)
    return inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)


def _is_installed(function: Callable[..., Any]) -> bool:
    """Return whether a function is part of a package, and not the user's own code."""
    package = (function.__module__ or "").partition(".")[0]
    return package in ("_pytest", "pytest_llmeval") or not is_users_function(function)
