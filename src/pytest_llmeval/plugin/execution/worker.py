"""Run items, and attach a record to each item's report. This is the worker half of the plugin."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import warnings
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest

from ...api.call_log import NOT_AWAITED
from ...calls.options import Options
from ...core.errors import CallError, SetupError, describe_exception
from ...core.flags import flag_of
from ...core.model.cases import Suite
from ...core.model.records import Outcome, Record
from ...core.model.targets import TargetSpec
from ...core.places import shown_path
from ...core.text import plural, printable
from ...results.decision import finish
from ...results.storage.results_file import to_line
from ...running.file_context import FileContext
from ...running.run_context import RunContext, registry_from
from .. import pytest_internals
from ..collection import models, selection
from ..collection.items import ITEM, CaseItem, LlmItem, case_of, item_of
from ..collection.tags import Tags
from ..garbage import spare_the_collector
from ..marked.background import Background
from ..marked.marked_test import MarkedTest
from ..marked.options import options_of
from ..prefetch.early_results import EarlyResults
from ..prefetch.prefetcher import Prefetcher
from ..reporting import outcomes
from ..reporting.controller import controller_of
from ..reporting.live_line import Ticker, in_view, show_live_line
from ..state import RECORD, WORKER, PluginData, data_of
from ..xdist.channel import ControllerLine
from ..xdist.scheduling import reach_of
from .gates import ItemGates
from .interruption import interrupt_on_sigterm, stop_worker
from .runner import CaseRunner
from .targets import Targets
from .teardown import TeardownGuard, wider_fixtures_that_raised

_FOR_CASES_ONLY = ("repeat", "min_pass_rate", "baseline", "save_baseline", "confirm", "control", "resume", "retest")
_UNREPORTED = pytest.StashKey[LlmItem]()  # a test that asks for our fixtures only while it runs


class Worker:
    """The hooks that run items: in each xdist worker, or in the only process."""

    def __init__(self, config: pytest.Config, data: PluginData) -> None:
        self._config, self._data = config, data
        channel = data.from_controller.get("channel")
        self._line = None if channel is None else ControllerLine(channel)
        self.run_context = _run_context_of(config, data, self._line)
        self.run_context.dispatcher.preloader.in_view = functools.partial(in_view, config)
        self.tags = Tags(config)
        self.files: dict[Path, FileContext] = {}
        self.gating = ItemGates(config, data)
        self.guard = TeardownGuard(config, self.run_context)
        self.targets = Targets(config, self.run_context, self.guard)
        self._totals = selection.Totals()
        self.runner = CaseRunner(config, self.run_context, self.targets, self.gating, self._totals)
        self._background = Background(config, self.run_context)
        self._refusal: str | None = None
        self._known_targets: list[TargetSpec] = []
        self._notes: list[str] = []
        self._warnings_sent = 0
        self._is_calling = False
        self._last_reported: tuple[LlmItem, Record] | None = None
        for plugin in (self._background, self.guard):
            config.pluginmanager.register(plugin)
        if self.run_context.options.capture:
            from .capturing import start_capturing

            start_capturing(config, self.run_context.dispatcher)

    # Used by collection and by the fixtures

    def note_suite(self, suite: Suite, cases: int, items: int) -> None:
        """Count a suite's cases, and keep its reader's notes and warnings."""
        self._totals.add_suite(suite.path, cases, items)
        self._notes += [note for note in suite.notes if note not in self._notes]
        for warning in suite.warnings:
            self.run_context.dispatcher.notify(warning)

    def file_of(self, node: pytest.Item) -> FileContext:
        """Return the settings, models and judge of an item's file."""
        if node.path not in self.files:
            self.files[node.path] = FileContext.at(self.run_context, node.path)
        return self.files[node.path]

    def parametrize(self, metafunc: pytest.Metafunc) -> None:
        """Parametrize a test or a suite by its models."""
        with self._as_collection_error():
            models.parametrize_models(metafunc, self.file_of)

    def mask_ids(self, metafunc: pytest.Metafunc) -> None:
        """Mask the secrets that a test's parameters would put into its node ids, and so into every report."""
        secrets = self.run_context.secrets
        secrets.add_environment()  # the test's module may have loaded a .env file
        pytest_internals.change_id_parts(metafunc, secrets.mask)

    def count_marked(self, node: pytest.Function) -> None:
        """Validate a marked test, and count it as a case of its file, whether it is selected or not."""
        with self._as_collection_error():
            self._new_item(node)  # it is not kept, since another plugin may yet replace the node
        self._totals.add_marked(node)

    def item_for(self, node: pytest.Function) -> LlmItem:
        """Return our view of the running item, for one of our fixtures."""
        return item_of(node) or node.stash.setdefault(_UNREPORTED, LlmItem(node, self.file_of(node), self.guard))

    # Hooks

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        """Add the marks `llm` and `critical`, before `-m` selects by them."""
        if _uses_a_model(item) and not item.get_closest_marker("llm"):
            item.add_marker("llm")
        if item_of(item) is None and _is_marked(item) and options_of(item).critical:
            item.add_marker("critical")

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Refuse a run that cannot work, and otherwise get ready for the selected items."""
        items = self._adopt(session.items)
        cases = [item for item in items if isinstance(item, CaseItem)]
        self._totals.finish(self._config, len(items))
        self._mention_plain_tests(len(items) - len(cases))
        if items and self._data.ignored:
            names = ", ".join(map(shown_path, dict.fromkeys(self._data.ignored)))
            self._notes.append(f"skipped these files, which are not suites: {names}")
        self._known_targets = selection.targets_used(items)
        if self.run_context.options.max_cost is not None:
            for target in self._known_targets:
                self.run_context.warn_unless_priced(target)
        self._refusal = selection.refusal(items, self.gating.gates, self._data) or selection.unused_models(
            session, items
        )
        self.gating.plan_for(cases, self._totals.collected, self.run_context)
        if self._refusal and not (self._data.is_worker or self._config.option.collectonly or session.testsfailed):
            raise pytest.UsageError(self._refusal)
        if session.testsfailed and not self._config.option.continue_on_collection_errors:
            self._refusal = "No case was asked, because a file could not be collected. Fix that file first."
        if items:
            self._begin(session, cases)
        if cases and len(cases) == len(session.items):
            spare_the_collector(self._config)

    def pytest_report_collectionfinish(self) -> list[str]:
        """Return the notes and warnings that are known before any call."""
        notes = self._notes if self._config.get_verbosity() >= 0 else []
        lines = [
            *notes,
            *self.gating.notices,
            *(f"warning: {warning}" for warning in self.run_context.dispatcher.warnings),
        ]
        return [printable(self.run_context.secrets.mask(f"llmeval: {line}")) for line in lines]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        """Refuse the item if the run is refused. An xdist worker cannot refuse the whole run."""
        if self._refusal and (item_of(item) or not self._totals.planned):
            raise SetupError(self._refusal)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        """Have the runner take the place of pytest's call of a case."""
        __tracebackhide__ = True
        self._is_calling = True
        if case := case_of(item):
            if self.runner.prefetcher is None:
                self.runner.prefetcher = self._new_prefetcher(item.session)
            # In place of the method, so that each sample is one call of it, whichever plugin's item this is.
            case.run_function = item.runtest
            vars(item)["runtest"] = functools.partial(self.runner.run, case)
        log = ours.log if (ours := item_of(item)) and not case else None  # a case captures sample by sample
        try:
            with log.capturing() if log else contextlib.nullcontext():
                yield
        finally:
            self._is_calling = False
            if case:
                del item.runtest, case.run_function
        if ours and ours.log and ours.log.not_awaited:
            raise SetupError(NOT_AWAITED)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, None, None]:
        """Release what an item has used, after its teardown."""
        try:
            return (yield)
        finally:
            if ours := item_of(item) or item.stash.get(_UNREPORTED, None):
                ours.leave()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Mask the secrets in a report, and put the item's record on the report that decides its outcome."""
        report = yield
        if ours := item_of(item):
            if report.failed or not isinstance(ours, CaseItem):
                self.run_context.secrets.add_environment()  # a test or its fixture may have set a key
            outcomes.mask(report, self.run_context.secrets)
            if self._is_calling or call.when == "teardown":  # a subtest's report comes during the call
                outcomes.note_side_failure(item, call, report)
            elif call.when == "call" or not report.passed:
                self._attach_record(ours, call, report)
        if call.when == "teardown" and report.failed and call.excinfo:
            self._attach_failed_teardown(item, call.excinfo.value, report)
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_warning_recorded(self, warning_message: warnings.WarningMessage) -> None:
        """Mask the secrets in a Python warning, before the terminal or xdist takes it."""
        text = str(warning_message.message)
        if (safe := self.run_context.secrets.mask(text)) != text:
            warning_message.message = safe

    @pytest.hookimpl(tryfirst=True)
    def pytest_exception_interact(self, node: pytest.Item | pytest.Collector, call: pytest.CallInfo[Any]) -> None:
        """Have --pdb stop in the user's own frame, where that caused the CallError of a test."""
        ours = item_of(node) if isinstance(node, pytest.Item) else None
        cause = call.excinfo.value.__cause__ if call.excinfo and call.excinfo.errisinstance(CallError) else None
        if ours and cause and cause in ours.user_errors:
            call.excinfo = pytest.ExceptionInfo.from_exception(cause)

    @contextlib.contextmanager
    def _as_collection_error(self) -> Iterator[None]:
        """Report a SetupError as the collection error of the file."""
        try:
            yield
        except SetupError as error:
            raise pytest.Collector.CollectError(self.run_context.secrets.mask(str(error))) from None

    def _new_item(self, node: pytest.Function) -> LlmItem:
        """Make our view of a Python test."""
        if _is_marked(node):
            return MarkedTest(node, self.file_of(node), self.guard, self._background)
        return LlmItem(node, self.file_of(node), self.guard)

    def _adopt(self, nodes: Sequence[pytest.Item]) -> list[LlmItem]:
        """Return our view of each selected item that uses a model. A row has had its own since it was made."""
        for node in nodes:
            if item_of(node) is None and isinstance(node, pytest.Function) and _uses_a_model(node):
                try:
                    node.stash[ITEM] = self._new_item(node)
                except SetupError as error:  # in a mark that a conftest.py has added since
                    raise pytest.UsageError(str(error)) from None
        if self._line:
            self._line.tell_marked(_marked_ids(nodes))
        return list(filter(None, map(item_of, nodes)))

    def _mention_plain_tests(self, count: int) -> None:
        """Warn that the gates and repeats of this run do not cover Python tests without the mark."""
        flags = [flag_of(name) for name in _FOR_CASES_ONLY if name in self._data.flags]
        if flags and count:
            self.run_context.dispatcher.notify(
                f"{', '.join(flags)} cannot apply to {plural(count, 'Python test')} without @pytest.mark.llm_case."
            )

    def _begin(self, session: pytest.Session, cases: Sequence[CaseItem]) -> None:
        """Give the last warnings before any call, and start the handling of SIGTERM, early results and progress."""
        config, dispatcher, line = self._config, self.run_context.dispatcher, self._line
        known = len(dispatcher.warnings)
        self.runner.resuming.survey(cases)
        for target in self._known_targets:
            self.targets.warn_about(target)
        interrupt_on_sigterm(config)
        if line:
            notices = [*self.gating.notices, *(f"warning: {warning}" for warning in dispatcher.warnings[known:])]
            line.tell_started([self.run_context.secrets.mask(notice) for notice in notices])
            self._data.from_controller["stop"].setcallback(lambda _: stop_worker(dispatcher.halted), endmarker=None)
        if line or not self._data.is_worker:
            send = line.send_early if line else controller_of(config).receive_early
            self.runner.early_results = EarlyResults(session, dispatcher.halted, send)
            config.pluginmanager.register(self.runner.early_results)
        if line and self._data.from_controller["shows_progress"]:
            Ticker(config, lambda: line.tell_progress(dispatcher.progress))
        elif not self.run_context.options.dry_run:
            show_live_line(session, lambda: [dispatcher.progress])

    def _new_prefetcher(self, session: pytest.Session) -> Prefetcher:
        """Load the targets, and find out how far this process may prefetch. Call it at the first case."""
        self.run_context.preload(self._known_targets)
        sharing = "all"
        if self._data.is_worker:
            sharing = self._line.sharing() if self._line else "unknown"
        if sharing == "unknown":
            self.run_context.dispatcher.notify(
                "Each xdist worker runs one case at a time, because it cannot tell which it will get next. To make "
                "calls in parallel, run without -n."
            )
        ends = reach_of(session.items, sharing, self.run_context.options.workers, set(_marked_ids(session.items)))
        return Prefetcher(session, self.run_context, self.guard, ends)

    def _attach_record(self, item: LlmItem, call: pytest.CallInfo[None], report: pytest.TestReport) -> None:
        """Complete an item's record, make the report agree with it, and put it on the report."""
        record, item.record = item.record, None
        if record is None:  # a plain test, or a case that never ran
            record = item.new_record()
            outcomes.set_outcome_from_report(record, item.node, call, report)
        else:
            outcomes.adopt_soft_failure(record, call, report)
        self._add_warnings(record)
        record.xfail = None if record.outcome is Outcome.ERROR else getattr(report, "wasxfail", None)
        record = finish(self.runner.identified(item, item.target, record), None, self.gating.gates.excuse_for)
        self.runner.finish(item)
        outcomes.show(record, item, call, report, self._data.out, self.gating.gates)
        record.judge_usage.add(self.run_context.claim_judge_usage())
        setattr(report, RECORD, to_line(record))
        self._last_reported = item, record

    def _attach_failed_teardown(self, node: pytest.Item, error: BaseException, report: pytest.TestReport) -> None:
        """Replace the last result with an ERROR, if a fixture that it ran under has failed in its teardown."""
        if self._last_reported is None:
            return
        item, record = self._last_reported
        wider = wider_fixtures_that_raised(error, item.node)
        if item.node is node or wider:
            reason = self.run_context.secrets.mask(describe_exception(error)).partition("\n")[0]
            record.end_as(Outcome.ERROR, f"a fixture's teardown raised {reason}")
            record.details["failed_teardown"] = wider  # the controller replaces the first version with this one
            setattr(report, RECORD, to_line(finish(record)))

    def _add_warnings(self, record: Record) -> None:
        """Put the run's new warnings and notes into a record, which takes them to the controller."""
        warnings = self.run_context.dispatcher.warnings
        record.warnings = warnings[self._warnings_sent :]
        self._warnings_sent += len(record.warnings)
        if self._data.is_worker and self._notes:
            record.details["notes"], self._notes = {"lines": self._notes}, []


def worker_of(config: pytest.Config) -> Worker:
    """Return this process's worker, which starts on first use."""
    worker: Worker | None = config.pluginmanager.get_plugin(WORKER)
    if worker is None:
        worker = Worker(config, data_of(config))
        config.pluginmanager.register(worker, WORKER)
    return worker


def _run_context_of(config: pytest.Config, data: PluginData, line: ControllerLine | None) -> RunContext:
    """Build the run context from the flags. Under xdist, the controller keeps the budget."""
    options = Options(
        root=data.root,
        models=data.flags.get("model", ()),
        judges=data.flags.get("judge", ()),
        workers=getattr(config, "workerinput", {}).get("workercount", 1),
        **{field.name: data.flags[field.name] for field in dataclasses.fields(Options) if field.name in data.flags},
    )
    try:
        registry = registry_from(config.hook)
    except SetupError as error:
        raise pytest.UsageError(str(error)) from None
    return RunContext(options, registry, line if data.flags.keys() & {"max_calls", "max_cost"} else None)


def _uses_a_model(node: pytest.Item) -> bool:
    """Return whether an item has one of our fixtures, or the mark llm_case."""
    names = getattr(node, "fixturenames", ())
    return "llm_target" in names or "_llm_log" in names or _is_marked(node)


def _is_marked(node: pytest.Item) -> bool:
    """Return whether an item is a test function with the mark llm_case."""
    return isinstance(node, pytest.Function) and node.get_closest_marker("llm_case") is not None


def _marked_ids(nodes: Sequence[pytest.Item]) -> list[str]:
    """Return the node ids of the marked tests, which xdist's scheduler cannot tell from other tests."""
    return [node.nodeid for node in nodes if isinstance(item_of(node), MarkedTest)]
