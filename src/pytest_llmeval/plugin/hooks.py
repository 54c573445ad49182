"""Define the hooks that load in every project. The rest is imported only once a suite or a fixture is used.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import errno
import fnmatch
import os
import sys
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .. import hookspecs
from ..core.garbage import collector_paused
from ..suites.readers import CONFIG_NAMES, YAML, reader_of
from . import options
from .options import load_env_file
from .reporting.earlier_run import set_earlier_run_aside, settle_earlier_run
from .state import CONTROLLER, DATA, RECORD, PluginData, data_of

if TYPE_CHECKING:
    from .collection.suite_file import SuiteFile

_DISK_IS_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    """Declare the hooks for extensions."""
    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    """Declare the `--llm-*` options."""
    options.add_options(parser)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Set the earlier run aside and load the env file, before any conftest.py is imported."""
    # This is the earliest hook. A bad flag or a conftest.py that cannot be imported ends the run before any other hook.
    if "PYTEST_XDIST_WORKER" not in os.environ:
        set_earlier_run_aside(early_config, early_config.known_args_namespace)
        load_env_file(early_config, early_config.known_args_namespace)
        options.set_placeholder_keys(early_config, early_config.known_args_namespace)


def pytest_configure(config: pytest.Config) -> None:
    """Register the marks, read the options, and start listening for records."""
    config.addinivalue_line(
        "markers", "llm(models=[...]): the test calls a model; `models` chooses the models for this test"
    )
    config.addinivalue_line(
        "markers",
        "llm_case(repeat, min_pass, critical, concurrent): treat the test as a case, which can be repeated and "
        "compared with a baseline",
    )
    config.addinivalue_line("markers", "critical: if this case fails, the run fails, whichever gate is used")
    if not hasattr(config, "workerinput"):
        set_earlier_run_aside(config, config.option)
        load_env_file(config, config.option)
        options.set_placeholder_keys(config, config.option)
    data = config.stash[DATA] = PluginData(config, options.read_flags(config))
    if data.is_worker or config.option.help:
        return
    if "dry_run" in data.flags:
        from .execution.dry_run import DryRun

        config.option.dist = "no"  # one process is enough, and xdist reads this later
        config.pluginmanager.register(DryRun(config))
    else:
        config.pluginmanager.register(_Listener(config), "llmeval-listener")
    if data.has_gates or data.resumed:
        from .reporting.controller import controller_of

        controller_of(config)


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    """Keep collection out of our own output folders."""
    return True if collection_path.name in ("llmeval-out", ".llmeval-cache") else None


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> SuiteFile | None:
    """Collect a file as a suite, if it is named on the command line or matches `llm_files`."""
    name = file_path.name
    reader = reader_of(file_path)
    if reader is None or name in CONFIG_NAMES:
        return None
    is_named = parent.session.isinitpath(file_path)
    is_found = ".results." not in name and _matches(file_path, reader.own_patterns(parent.config.getini("llm_files")))
    # `pytest *.xlsx` also names the lock file that Excel keeps beside an open workbook.
    if name.startswith(("~$", "._")) or not (is_named or is_found):
        return None
    from ..suites.readers import is_yaml_suite

    if reader is YAML and not is_yaml_suite(file_path, expected=is_found) and not _in_baseline(file_path, parent):
        if is_found:
            data_of(parent.config).ignored.append(file_path)
        return None
    with collector_paused():
        from .collection.suite_file import SuiteFile

    return SuiteFile.from_parent(parent, path=file_path)


@pytest.hookimpl(wrapper=True)
def pytest_collection(session: pytest.Session) -> Generator[None, object, object]:
    """Say why a file that was named gives no tests. pytest calls it "not found", or reads a .txt as doctests."""
    from ..suites.readers import why_unreadable

    config = session.config
    named = [path for path in map(config.invocation_params.dir.joinpath, config.args) if os.path.isfile(path)]  # noqa: PTH113
    try:
        result = yield
    except pytest.UsageError as error:
        lost = (path for path in named if path.suffix != ".py" and any(f"{path.name}\n" in text for text in error.args))
        raise pytest.UsageError(
            *error.args, *(f"llmeval: {path.name} exists, but {why_unreadable(path)}" for path in lost)
        ) from None
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    if (
        terminal
        and len(named) == 1
        and named[0].suffix == ".txt"
        and not (session.items or config.pluginmanager.has_plugin("dsession"))
    ):
        terminal.line(f"llmeval: {named[0].name} exists, but {why_unreadable(named[0])}")
    return result


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """Parametrize a test that uses our fixtures by its models."""
    if "_llm_log" in metafunc.fixturenames or "llm_target" in metafunc.fixturenames:
        from .execution.worker import worker_of

        worker_of(metafunc.config).parametrize(metafunc)


@pytest.hookimpl(wrapper=True, specname="pytest_generate_tests")
def pytest_generate_tests_without_secrets(metafunc: pytest.Metafunc) -> Generator[None, object, object]:
    """Keep secrets out of the node ids of our tests, once every plugin has parametrized them."""
    made = yield
    if {"_llm_log", "llm_target"} & set(metafunc.fixturenames) or metafunc.definition.get_closest_marker("llm_case"):
        from .execution.worker import worker_of

        worker_of(metafunc.config).mask_ids(metafunc)
    return made


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem(collector: pytest.Collector) -> Generator[None, Any, Any]:
    """Count each marked test as it is made."""
    # Here, before --lf or a node id has narrowed them down, so that a part of a file is known to be only a part.
    made = yield
    for item in made if isinstance(made, list) else [made]:
        if isinstance(item, pytest.Function) and item.get_closest_marker("llm_case"):
            from .execution.worker import worker_of

            worker_of(collector.config).count_marked(item)
    return made


def pytest_collection_modifyitems(config: pytest.Config) -> None:
    """Start the worker for --llm-model even if no test uses a model, so that it can refuse the option."""
    if options.names_a_model(config):
        from .execution.worker import worker_of

        worker_of(config)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    """Tell a new xdist worker what it needs to know of the run."""
    from .xdist.channel import distributor_of

    distributor_of(node.config).configure(node)


@pytest.hookimpl(optionalhook=True, wrapper=True)
def pytest_xdist_make_scheduler(config: pytest.Config, log: Any) -> Any:
    """Have xdist hand out cases in blocks."""
    from .xdist.channel import distributor_of

    return distributor_of(config).scheduler((yield), log)


def _in_baseline(path: Path, parent: pytest.Collector) -> bool:
    """Return whether the baseline has cases of this file. Then reading it must say what is wrong with it."""
    if "baseline" not in data_of(parent.config).flags:
        return False
    from .execution.worker import worker_of

    return worker_of(parent.config).gating.lost_suite(path) is not None


def _matches(path: Path, patterns: Sequence[str]) -> bool:
    """Return whether a file matches one of the patterns of `llm_files`."""
    return any(
        fnmatch.fnmatch(path.as_posix(), f"*/{pattern}") if "/" in pattern else fnmatch.fnmatch(path.name, pattern)
        for pattern in patterns
    )


class _Listener:
    """Starts the controller with the first record: under xdist, it knows of no case before that."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._has_results = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Pass a report's record to the controller, or remember a failure that has none."""
        if hasattr(report, RECORD):
            from .reporting.controller import controller_of

            self._has_results = True
            controller_of(self._config).receive(report)
        elif report.failed:
            data_of(self._config).failures_with_no_record.append(report)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        """Remember a collection error for the reports."""
        if report.failed:
            data_of(self._config).failures_with_no_record.append(report)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        """Keep or discard the earlier run's files, and report a full disk in one line."""
        try:
            yield
        except OSError as error:
            # On a full disk, pytest's own JUnit writer would hide our message under a traceback.
            if not self._has_results or error.errno not in _DISK_IS_FULL:
                raise
            print(f"llmeval: a file could not be written: {error.strerror}.", file=sys.stderr)
            session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR
        finally:
            settle_earlier_run(session, has_results=self._has_results)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        """Have the controller conclude the run after the last item."""
        try:
            return (yield)
        finally:
            controller = self._config.pluginmanager.get_plugin(CONTROLLER)
            if controller and not self._config.option.collectonly:
                controller.conclude(session)
