"""Every use of a private part of pytest. tests/plugin/test_pytest_internals.py fails when one of them moves."""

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
    """There is no safe way on without it, so if pytest has changed, the user gets an error with a cure."""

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
    """By name, each with those that it overrides before it."""
    node = item.definition if isinstance(item, pytest.Metafunc) else item
    return node._fixtureinfo.name2fixturedefs


@_indispensable
def argument_names(item: pytest.Function) -> Sequence[str]:
    """The fixtures and parameters that the test function is called with."""
    return item._fixtureinfo.argnames


@_indispensable
def id_parts(item: pytest.Item) -> list[str]:
    callspec = getattr(item, "callspec", None)
    return list(callspec._idlist) if callspec else []


@_indispensable
def like(template: pytest.Function, readable: Mapping[str, str]) -> dict[str, Any]:
    """The arguments for a Function with the same fixtures and parameters. `readable` undoes pytest's escaping."""
    callspec = getattr(template, "callspec", None)
    if callspec is not None:
        callspec = dataclasses.replace(callspec, _idlist=[readable.get(part, part) for part in id_parts(template)])
    return {"callspec": callspec, "callobj": template.obj, "fixtureinfo": template._fixtureinfo}


@_indispensable
def with_id_part(callspec: Any, part: str) -> Any:
    """The same parameters, or none, with one more part in the brackets of the node id."""
    if callspec is None:
        name = "CallSpec" if hasattr(_pytest.python, "CallSpec") else "CallSpec2"  # its name in older versions
        callspec = getattr(_pytest.python, name)()
    return dataclasses.replace(callspec, _idlist=[*callspec._idlist, part])


def requested_by_target(item: pytest.Function) -> list[str]:
    """`llm_target`, and the fixtures that it asks for at any depth, the nearest first."""
    chains = fixtures_of(item)
    names = ["llm_target"]
    for name in names:
        for fixture in chains.get(name, ()):
            names += [wanted for wanted in fixture.argnames if wanted not in names]
    return names


def is_autouse(fixture: pytest.FixtureDef[Any], item: pytest.Item) -> bool:
    """If pytest no longer says, it is not. The fixture then counts as the user's, which only costs speed."""
    try:
        return fixture.argname in item.session._fixturemanager._getautousenames(item)
    except (AttributeError, TypeError):
        return False


def is_direct_parameter(fixture: pytest.FixtureDef[Any]) -> bool:
    """pytest makes a fixture of each name in `parametrize`. If it is not recognised, tests run one at a time."""
    return getattr(fixture.func, "__name__", "") == "get_direct_param_fixture_func"


def renew_fixtures(item: pytest.Function) -> None:
    """Tears down the running test's own fixtures and class instance, and sets them up afresh."""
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
    state = item.session._setupstate
    return state.teardown_exact, state.setup, item._initrequest


def log_handlers() -> list[logging.Handler]:
    """Those with which pytest captures logs just now. If none is found, a log may land on another item."""
    return [handler for handler in logging.getLogger().handlers if type(handler).__module__ == "_pytest.logging"]


def log_level(config: pytest.Config) -> int | None:
    """What --log-level or the ini file asks for."""
    return getattr(config.pluginmanager.get_plugin("logging-plugin"), "log_level", None)


def without_capture(config: pytest.Config) -> Any:
    """A context in which output reaches the terminal."""
    capture = config.pluginmanager.get_plugin("capturemanager")
    return getattr(capture, "global_and_fixture_disabled", contextlib.nullcontext)()


def replace_failure_text(report: pytest.TestReport, text: str, headline: str, file: str, line: int) -> None:
    """Keeps the failure's structure, which gives the short summary and JUnit's `message` their one line."""
    failure: Any = report.longrepr
    try:
        failure.reprtraceback.reprentries[-1].lines = text.split("\n")
        failure.reprcrash.message = headline
        failure.reprcrash.path, failure.reprcrash.lineno = file, line
    except AttributeError:
        report.longrepr = text
