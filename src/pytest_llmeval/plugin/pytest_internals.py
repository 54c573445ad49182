"""Wrap every private part of pytest that we use. tests/plugin/test_pytest_internals.py fails when one of them moves."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ParamSpec, TypeVar

import _pytest.python
import pytest

from ..core.errors import SetupError

_T = TypeVar("_T")
_P = ParamSpec("_P")


def _indispensable(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """Wrap a use of pytest that has no safe fallback, so that a change in pytest gives a clear error."""

    @functools.wraps(function)
    def checked(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        try:
            return function(*args, **kwargs)
        except (AttributeError, TypeError) as error:
            raise SetupError(
                f"pytest-llmeval cannot work with pytest {pytest.__version__} ({error}). "
                "Upgrade pytest-llmeval, or install an earlier pytest."
            ) from error

    return checked


@_indispensable
def fixtures_of(item: pytest.Function | pytest.Metafunc) -> Mapping[str, Sequence[pytest.FixtureDef[Any]]]:
    """Return an item's fixtures by name, each after those that it overrides."""
    node = item.definition if isinstance(item, pytest.Metafunc) else item
    return node._fixtureinfo.name2fixturedefs


@_indispensable
def argument_names(item: pytest.Function) -> Sequence[str]:
    """Return the fixtures and parameters that the test function is called with."""
    return item._fixtureinfo.argnames


@_indispensable
def id_parts(item: pytest.Item) -> list[str]:
    """Return the parts in the brackets of a node id."""
    callspec = getattr(item, "callspec", None)
    return list(callspec._idlist) if callspec else []


@_indispensable
def like(template: pytest.Function, readable: Mapping[str, str]) -> dict[str, Any]:
    """Return the arguments for a Function with the same fixtures and parameters. `readable` undoes escaping."""
    callspec = getattr(template, "callspec", None)
    if callspec is not None:
        callspec = dataclasses.replace(callspec, _idlist=[readable.get(part, part) for part in id_parts(template)])
    return {"callspec": callspec, "callobj": template.obj, "fixtureinfo": template._fixtureinfo}


@_indispensable
def with_id_part(callspec: Any, part: str) -> Any:
    """Return the same parameters, or none, with one more part in the brackets of the node id."""
    if callspec is None:
        name = "CallSpec" if hasattr(_pytest.python, "CallSpec") else "CallSpec2"  # its name in older versions
        callspec = getattr(_pytest.python, name)()
    return dataclasses.replace(callspec, _idlist=[*callspec._idlist, part])


@_indispensable
def change_id_parts(metafunc: pytest.Metafunc, change: Callable[[str], str]) -> None:
    """Apply `change` to each part in the brackets of a test's node ids. An id that then repeats gets a number."""
    seen = set()
    for number, callspec in enumerate(metafunc._calls):
        parts = list(map(change, callspec._idlist))
        if parts != list(callspec._idlist):
            if tuple(parts) in seen:
                parts.append(str(number))
            seen.add(tuple(parts))
            metafunc._calls[number] = dataclasses.replace(callspec, _idlist=parts)


def requested_by_target(item: pytest.Function) -> list[str]:
    """Return `llm_target` and the fixtures that it requests at any depth, the nearest first."""
    chains = fixtures_of(item)
    names = ["llm_target"]
    for name in names:
        for fixture in chains.get(name, ()):
            names += [wanted for wanted in fixture.argnames if wanted not in names]
    return names


def is_autouse(fixture: pytest.FixtureDef[Any], item: pytest.Item) -> bool:
    """Return whether a fixture is autouse. If pytest no longer says, it counts as requested, which only costs speed."""
    try:
        return fixture.argname in item.session._fixturemanager._getautousenames(item)
    except (AttributeError, TypeError):
        return False


def is_direct_parameter(fixture: pytest.FixtureDef[Any]) -> bool:
    """Return whether pytest made this fixture from a name in `parametrize`."""
    return getattr(fixture.func, "__name__", "") == "get_direct_param_fixture_func"


def renew_fixtures(item: pytest.Function) -> None:
    """Tear down the running test's own fixtures and class instance, and set them up afresh."""
    tear_down, set_up, new_request = _fixture_steps(item)
    try:
        tear_down(item.parent)
    finally:
        new_request()
        if item.cls:
            vars(item).pop("_instance", None)
            item.obj = getattr(item.instance, item.originalname)
        # A fixture such as tmp_path needs a report of its setup for its teardown.
        setup = pytest.CallInfo.from_call(lambda: None, "setup")
        item.ihook.pytest_runtest_makereport(item=item, call=setup)
        set_up(item)


@_indispensable
def _fixture_steps(item: pytest.Function) -> tuple[Callable[..., None], ...]:
    """Return pytest's functions that tear down, set up and request an item's fixtures."""
    state = item.session._setupstate
    return state.teardown_exact, state.setup, item._initrequest


def log_handlers() -> list[logging.Handler]:
    """Return the handlers with which pytest captures logs just now."""
    return [handler for handler in logging.getLogger().handlers if type(handler).__module__ == "_pytest.logging"]


def log_level(config: pytest.Config) -> int | None:
    """Return the level that --log-level or the ini file asks for."""
    return getattr(config.pluginmanager.get_plugin("logging-plugin"), "log_level", None)


def without_capture(config: pytest.Config) -> Any:
    """Return a context in which output reaches the terminal."""
    capture = config.pluginmanager.get_plugin("capturemanager")
    return getattr(capture, "global_and_fixture_disabled", contextlib.nullcontext)()


def replace_failure_text(report: pytest.TestReport, text: str, headline: str, file: str, line: int) -> None:
    """Replace a failure's text. Its structure stays, since the short summary and JUnit take their one line from it."""
    failure: Any = report.longrepr
    try:
        failure.reprtraceback.reprentries[-1].lines = text.split("\n")
        failure.reprcrash.message = headline
        failure.reprcrash.path, failure.reprcrash.lineno = file, line
    except AttributeError:
        report.longrepr = text


def add_below_traceback(report: pytest.TestReport, text: str) -> None:
    """Add a text to a failure, where both the terminal and JUnit show it."""
    failure: Any = report.longrepr
    try:
        failure.addsection("llmeval", text)
    except AttributeError:  # masking a secret has turned it into text
        report.longrepr = f"{failure}\n\n{text}"
