"""Find the fixtures, hooks and marks around an item that can change what its calls do."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pytest

from ...calls.options import Options
from ...core.user_code import is_users_function
from .. import pytest_internals
from ..collection.models import is_overridden, parameters_of
from ..state import data_of

_HOOKS_AROUND_ITEMS = (
    *("pytest_runtest_protocol", "pytest_runtest_setup", "pytest_runtest_call"),
    *("pytest_pyfunc_call", "pytest_runtest_teardown"),
)
# What these plugins put around every test changes no call. tests/integrations/test_neighbours.py runs beside each.
_HARMLESS_PLUGINS = frozenset(
    {"_hypothesis_pytestplugin", "anyio", "pytest_asyncio", "pytest_base_url", "pytest_check", "pytest_cov"}
    | {"pytest_django", "pytest_playwright", "pytest_randomly", "pytest_rerunfailures", "xdist"}
    | {"langsmith"}  # it comes with LangChain, and acts only on tests with its mark
)
_HARMLESS_MARKS = frozenset(
    {"llm", "llm_case", "critical", "parametrize", "usefixtures", "skip", "skipif", "xfail"}
    | {"anyio", "asyncio", "flaky", "xdist_group"}
)
# These act on their test although they take no arguments, and their help shows none.
_ACTIVE_MARKS = frozenset(
    {"vcr", "block_network", "disable_socket", "enable_socket", "forked", "no_cover", "trio", "langsmith"}
)


@dataclass(frozen=True, slots=True)
class FixtureContext:
    """The fixtures and hooks around an item, apart from those that are known to be harmless."""

    fixtures: tuple[pytest.FixtureDef[Any], ...]  # those that last longer than the item
    per_item: str | None  # names a fixture or hook that runs for each item
    own_per_item: str | None  # the same, if it is the project's own or the test asks for it


_CONTEXTS = pytest.StashKey[dict[tuple[object, int], FixtureContext]]()
_MARKS_WITH_ARGUMENTS = pytest.StashKey[frozenset[str]]()


def fixture_context_of(item: pytest.Function) -> FixtureContext:
    """Return the fixtures and hooks around an item."""
    known = item.config.stash.setdefault(_CONTEXTS, {})
    key = (item.parent, id(pytest_internals.fixtures_of(item)))  # the items of one function share their fixtures
    if key not in known:
        known[key] = _context_of(item)
    return known[key]


def active_mark_of(item: pytest.Item) -> str | None:
    """Return the name of a mark that takes effect while its own item runs, such as `freeze_time`.

    A mark counts as a mere label if it has no arguments, and none are declared for it.
    """
    stash = item.config.stash
    if _MARKS_WITH_ARGUMENTS not in stash:
        heads = (line.partition(":")[0] for line in item.config.getini("markers"))
        stash[_MARKS_WITH_ARGUMENTS] = frozenset(head.partition("(")[0].strip() for head in heads if "(" in head)
    for mark in item.iter_markers():
        is_active = mark.args or mark.kwargs or mark.name in stash[_MARKS_WITH_ARGUMENTS] or mark.name in _ACTIVE_MARKS
        if is_active and mark.name not in _HARMLESS_MARKS:
            return mark.name
    return None


def share_their_fixtures(item: pytest.Function, running: pytest.Function) -> bool:
    """Return whether two items have the same wider fixtures, with values that pytest keeps between them."""
    shared = fixture_context_of(running)
    if set(fixture_context_of(item).fixtures) != set(shared.fixtures):
        return False
    names = {fixture.argname for fixture in shared.fixtures} - {"llm_target"}
    if is_overridden(item):
        names.update(pytest_internals.requested_by_target(item))
    ours, theirs = parameters_of(running), parameters_of(item)
    if any(ours.get(name) is not theirs.get(name) for name in names):
        return False
    scopes = {fixture.scope for fixture in shared.fixtures}
    if "class" in scopes and item.parent is not running.parent:
        return False
    return item.path == running.path or scopes <= {"session"}


def has_own_target(item: pytest.Function) -> bool:
    """Return whether an override of `llm_target` runs anew for each item."""
    return any(_is_per_item(fixture, item) for fixture in pytest_internals.fixtures_of(item).get("llm_target", ()))


def matters(fixture: pytest.FixtureDef[Any], item: pytest.Item) -> bool:
    """Return whether a fixture may change a call. Ours do not, nor the autouse fixtures of harmless plugins."""
    if _package_of(fixture.func) == "pytest_llmeval":
        return False
    causes = _plugin_fixtures_behind(fixture, item)
    return not (causes and all(_is_harmless(cause.func, item.config) for cause in causes))


def is_async(fixture: pytest.FixtureDef[Any]) -> bool:
    """Return whether a fixture is an `async def`."""
    function = inspect.unwrap(fixture.func)
    return inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)


def _context_of(item: pytest.Function) -> FixtureContext:
    """Sort the fixtures and hooks that matter by how long they last, and by whose they are."""
    shared: list[pytest.FixtureDef[Any]] = []
    own: list[str] = []
    installed: list[str] = []
    for chain in pytest_internals.fixtures_of(item).values():
        for fixture in filter(lambda fixture: matters(fixture, item), chain):
            if not _is_per_item(fixture, item):
                shared.append(fixture)
            elif not pytest_internals.is_direct_parameter(fixture):
                (installed if _plugin_fixtures_behind(fixture, item) else own).append(
                    f"the fixture `{fixture.argname}`"
                )
    for name in _HOOKS_AROUND_ITEMS:
        for function in (hook.function for hook in getattr(item.ihook, name).get_hookimpls()):
            package = _package_of(function)
            if package not in ("_pytest", "pytest_llmeval") and not _is_harmless(function, item.config):
                (own if is_users_function(function) else installed).append(f"the hook `{name}` of {package}")
    return FixtureContext(tuple(shared), next(iter(own + installed), None), next(iter(own), None))


def _is_per_item(fixture: pytest.FixtureDef[Any], item: pytest.Function) -> bool:
    """Return whether a fixture is set up for each item. Outside a class, class scope means that too."""
    return fixture.scope == "function" or (fixture.scope == "class" and item.cls is None)


def _is_harmless(function: Callable[..., Any], config: pytest.Config) -> bool:
    """Return whether a fixture or a hook belongs to a plugin that is known to change no call in this run."""
    package = _package_of(function)
    if package == "pytest_recording":
        return not config.getoption("block_network", False)
    if package == "pytest_timeout":  # a prefetched case would get more time than its limit
        limit = config.getoption("timeout", None) or os.environ.get("PYTEST_TIMEOUT") or config.getini("timeout")
        return not 0 < float(limit or 0) < data_of(config).flags.get("timeout", Options().timeout)
    return package in _HARMLESS_PLUGINS


def _plugin_fixtures_behind(fixture: pytest.FixtureDef[Any], item: pytest.Item) -> list[pytest.FixtureDef[Any]]:
    """Return the autouse fixtures of installed plugins that bring this one in, if nothing of the user's asks for it."""
    name = fixture.argname
    if not isinstance(item, pytest.Function) or is_users_function(fixture.func) or name == "llm_target":
        return []
    by_marks = (wanted for mark in item.iter_markers("usefixtures") for wanted in mark.args)
    if name in (*pytest_internals.argument_names(item), *item.config.getini("usefixtures"), *by_marks):
        return []
    if pytest_internals.is_autouse(fixture, item):
        # pytest makes autouse fixtures of the user's setup_method and the like.
        return [] if _package_of(fixture.func) == "_pytest" else [fixture]
    others = (other for chain in pytest_internals.fixtures_of(item).values() for other in chain)
    causes = [_plugin_fixtures_behind(one, item) for one in others if name in one.argnames and one.argname != name]
    return [cause for some in causes for cause in some] if all(causes) else []


def _package_of(function: Callable[..., Any]) -> str:
    """Return the top-level package or module that a function is defined in."""
    return (getattr(function, "__module__", None) or "").partition(".")[0]
