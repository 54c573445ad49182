"""The hooks that load in every project. The rest is imported only once a suite or a fixture is used.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import fnmatch
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .. import hookspecs
from ..suites.readers import CONFIG_NAMES, YAML, reader_of
from . import flags
from .data import CONTROLLER, DATA, RECORD, PluginData, data_of

if TYPE_CHECKING:
    from .collect import SuiteFile


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    flags.add_options(parser)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, object, object]:
    try:
        return (yield)
    except Exception:  # a conftest.py that cannot be imported ends the run before any other hook
        if out := flags.out_before_configure(early_config):
            from ..results.folder import set_verdict_aside

            set_verdict_aside(out)
        raise


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "llm(models=[...]): calls a model; `models` picks them for this test")
    config.addinivalue_line("markers", "critical: a case whose FAIL fails the run under every gate")
    data = config.stash[DATA] = PluginData(config, flags.read_flags(config))
    if not data.is_worker and not config.option.help:
        config.pluginmanager.register(_Listener(config), "llmeval-listener")
        if data.has_gates:
            from .controller import controller_of

            controller_of(config)


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    return True if collection_path.name in ("llmeval-out", ".llmeval-cache") else None


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> SuiteFile | None:
    name = file_path.name
    reader = reader_of(file_path)
    if reader is None or name in CONFIG_NAMES:
        return None
    is_named = parent.session.isinitpath(file_path)
    is_found = ".results." not in name and _matches(file_path, reader.own_patterns(parent.config.getini("llm_files")))
    # `pytest *.xlsx` also names the lock file that Excel keeps beside an open workbook.
    if name.startswith(("~$", "._")) or not (is_named or is_found):
        return None
    from ..suites.discovery import is_yaml_suite

    if reader is YAML and not is_yaml_suite(file_path, expected=is_found):
        if is_found:
            data_of(parent.config).passed_over.append(file_path)
        return None
    from .collect import SuiteFile

    return SuiteFile.from_parent(parent, path=file_path)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "_llm_log" in metafunc.fixturenames or "llm_target" in metafunc.fixturenames:
        from .worker import worker_of

        worker_of(metafunc.config).parametrize(metafunc)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    from .distribution import configure_worker

    configure_worker(node)


@pytest.hookimpl(optionalhook=True, wrapper=True)
def pytest_xdist_make_scheduler(config: pytest.Config, log: Any) -> Any:
    from .scheduling import for_cases

    return for_cases((yield), config, log)


def _matches(path: Path, patterns: Sequence[str]) -> bool:
    return any(
        fnmatch.fnmatch(path.as_posix(), f"*/{pattern}") if "/" in pattern else fnmatch.fnmatch(path.name, pattern)
        for pattern in patterns
    )


class _Listener:
    """Starts the controller with the first record: under xdist, it hears of no case before that."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._has_results = self._is_fine = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, RECORD):
            from .controller import controller_of

            self._has_results = True
            controller_of(self._config).receive(report)
        elif report.failed:
            data_of(self._config).failures_with_no_record.append(report)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            data_of(self._config).failures_with_no_record.append(report)

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        never_started = exitstatus in (pytest.ExitCode.INTERRUPTED, pytest.ExitCode.USAGE_ERROR)
        self._is_fine = not never_started or self._config.option.collectonly

    def pytest_unconfigure(self) -> None:
        data = data_of(self._config)
        if "out" in data.flags and not (self._has_results or self._is_fine or self._config.option.markers):
            from ..results.folder import set_verdict_aside

            set_verdict_aside(data.out)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        try:
            return (yield)
        finally:
            controller = self._config.pluginmanager.get_plugin(CONTROLLER)
            if controller and not self._config.option.collectonly:
                controller.conclude(session)
