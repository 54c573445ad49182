"""The half that runs items, and puts a record on each one's report."""

from __future__ import annotations

import dataclasses
import json
from collections import Counter
from collections.abc import Generator
from pathlib import Path

import pytest

from ..api.llm import CallLog
from ..calls.options import Options
from ..core.cases import Suite
from ..core.errors import SetupError
from ..core.places import relative_path, shown_path
from ..core.records import Outcome, Record
from ..core.targets import TargetSpec
from ..core.text import printable
from ..results.reviews import Reviews
from ..running.extensions import vocabulary_from
from ..running.file_setup import FileSetup
from ..running.services import Services
from . import internals, models, outcomes, selection
from .ahead import Ahead
from .data import RECORD, WORKER, PluginData, data_of
from .distribution import RemoteBudget
from .garbage import spare_the_collector
from .item_gates import ItemGates
from .items import CaseItem
from .tags import Tags

_RECORD = pytest.StashKey[Record]()
_TARGET = pytest.StashKey[TargetSpec]()


class Worker:
    """The hooks that run items: in each xdist worker, or in the only process."""

    def __init__(self, config: pytest.Config, data: PluginData) -> None:
        self._config, self._data = config, data
        given = data.from_controller
        options = Options(
            root=data.root,
            models=data.flags.get("model", ()),
            judges=data.flags.get("judge", ()),
            workers=getattr(config, "workerinput", {}).get("workercount", 1),
            **{f.name: data.flags[f.name] for f in dataclasses.fields(Options) if f.name in data.flags},
        )
        try:
            vocabulary = vocabulary_from(config.hook)
        except SetupError as error:
            raise pytest.UsageError(str(error)) from None
        self.services = Services(options, vocabulary, RemoteBudget(given["budget"]) if "budget" in given else None)
        if capture := config.pluginmanager.get_plugin("capturemanager"):
            self.services.dispatcher.preloader.in_view = capture.global_and_fixture_disabled
        self.tags = Tags(config)
        self.gating = ItemGates(config, data, self._review)
        self._refusal: str | None = None
        self._planned = self._collected = 0
        self._targets: list[TargetSpec] = []
        self._sizes: dict[Path, tuple[int, int]] = {}  # each suite's cases and items
        self._ahead: Ahead | None = None
        self.setups: dict[Path, FileSetup] = {}
        self.reviews: dict[Path, Reviews] = {}
        self._overrides: dict[tuple[int, object], tuple[object, TargetSpec]] = {}
        self._attempts: Counter[pytest.Item] = Counter()
        self._notes: list[str] = []
        self._warnings_sent = 0
        self._interrupted = self._is_calling = False

    # What collection and the fixtures ask for

    def note_suite(self, suite: Suite, cases: int, items: int) -> None:
        self._sizes[suite.path] = (cases, items)
        self._notes += [note for note in suite.notes if note not in self._notes]
        for warning in suite.warnings:
            self.services.dispatcher.notify(warning)

    def setup_of(self, node: pytest.Item) -> FileSetup:
        if node.path not in self.setups:
            self.setups[node.path] = FileSetup.at(self.services, node.path)
        return self.setups[node.path]

    def parametrize(self, metafunc: pytest.Metafunc) -> None:
        try:
            models.parametrize_models(metafunc, self.setup_of)
        except SetupError as error:
            raise pytest.Collector.CollectError(self.services.secrets.mask(str(error))) from None

    def target_of(self, item: pytest.Item, value: object) -> TargetSpec:
        chosen = models.parameter_of(item)
        key = (id(value), chosen if isinstance(chosen, TargetSpec) else None)
        if key not in self._overrides:  # the value is kept, so that its id is not used again
            self._overrides[key] = (value, models.as_target(value, self.setup_of(item), chosen))
        target = item.stash[_TARGET] = self._overrides[key][1]
        return target

    def log_of(self, item: pytest.Item) -> CallLog:
        log = CallLog(self.setup_of(item), item.nodeid.partition("::")[2], self._attempts[item])
        if not isinstance(item, CaseItem):
            item.stash[_RECORD] = log.record
        return log

    def run_case(self, item: CaseItem) -> None:
        if self._ahead is None:
            self.services.preload(self._targets)
            dist = self._data.from_controller.get("dist")
            self._ahead = Ahead(item.session, self.services, dist, self.gating.sampling_for)
        target = self.target_of(item, item.funcargs["llm_target"])
        record = item.stash[_RECORD] = self._ahead.result(item, target, self._attempts[item])
        record.model = models.label_of(item, target)
        self._review(item, record)
        # The text comes with the report, once the record is whole and its secrets are masked.
        if record.outcome is Outcome.RECORDED:
            pytest.skip("recorded")
        if record.outcome is not Outcome.PASS:
            pytest.fail(printable(self.services.secrets.mask(record.reason)), pytrace=False)

    # Hooks

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if _is_ours(item) and not item.get_closest_marker("llm"):
            item.add_marker("llm")

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        items = [item for item in session.items if isinstance(item, pytest.Function) and _is_ours(item)]
        if items and self._data.passed_over:
            names = ", ".join(map(shown_path, dict.fromkeys(self._data.passed_over)))
            self._notes.append(f"passed over, as no suite: {names}")
        self._targets = selection.targets_used(items, dict.fromkeys(map(self.setup_of, items)))
        if self.services.options.max_cost is not None:
            for target in self._targets:
                self.services.warn_unless_priced(target)
        self._planned, self._collected = len(items), sum(count for _, count in self._sizes.values())
        self._refusal = selection.refusal(items, self.gating.gates, self._data)
        self.gating.plan_for(len(items) // self.services.options.workers)
        if self._refusal and not (self._data.is_worker or self._config.option.collectonly or session.testsfailed):
            raise pytest.UsageError(self._refusal)
        if session.testsfailed and not self._config.option.continue_on_collection_errors:
            self._refusal = "Nothing was asked, because a file could not be collected. Mend that first."
        if items and len(items) == len(session.items):
            spare_the_collector(self._config)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        # An xdist worker cannot refuse the run, so each of its items does.
        if self._refusal and _is_ours(item):
            raise SetupError(self._refusal)

    def pytest_report_collectionfinish(self) -> list[str]:
        notes = self._notes if self._config.get_verbosity() >= 0 else []
        lines = [*notes, *(f"warning: {warning}" for warning in self.services.dispatcher.warnings)]
        return [printable(self.services.secrets.mask(f"llmeval: {line}")) for line in lines]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        self._is_calling = True
        try:
            return (yield)
        finally:
            self._is_calling = False

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if _is_ours(item):
            outcomes.mask(report, self.services.secrets)
            if self._is_calling or call.when == "teardown":  # a subtest's report comes during the call
                outcomes.note_side_failure(item, call, report)
            elif call.when == "call" or not report.passed:
                self._attach_record(item, call, report)
        return report

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._interrupted = excinfo.type is KeyboardInterrupt

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self.services.close(interrupted=self._interrupted)

    def _review(self, item: CaseItem, record: Record) -> None:
        if reviews := self.reviews.get(item.path):
            reviews.apply(record, self.services.secrets.mask_all)

    def _attach_record(self, item: pytest.Item, call: pytest.CallInfo[None], report: pytest.TestReport) -> None:
        record = item.stash.get(_RECORD, None)
        is_concluded = record is not None and isinstance(item, CaseItem)
        if record is not None:
            del item.stash[_RECORD]
        elif isinstance(item, CaseItem):
            record = item.job.new_record()
            if self._ahead:
                self._ahead.drop(item)
        else:
            record = Record(kind="python")
        if not is_concluded:
            outcomes.conclude(record, item, call, report)
        self._identify(record, item)
        self._attempts[item] += 1
        record = outcomes.masked(record, self.services.secrets)
        outcomes.show(record, item, call, report, self._data.out, self.gating.gates)
        record.judge_usage.add(self.services.claim_judge_usage())
        setattr(report, RECORD, json.dumps(record.to_dict(), default=str))

    def _identify(self, record: Record, item: pytest.Item) -> None:
        record.nodeid, record.attempt = item.nodeid, self._attempts[item]
        record.suite = relative_path(item.path, self._config.rootpath)
        record.run_id, record.planned, record.collected = self._data.run_id, self._planned, self._collected
        record.suite_cases = self._sizes.get(item.path, (0, 0))[0]
        record.critical = record.critical or item.get_closest_marker("critical") is not None
        record.model = models.label_of(item, item.stash.get(_TARGET, None))
        if record.kind == "python":
            record.case_id = _python_case_id(item, record.model)
            record.line = (item.location[1] or 0) + 1
        warnings = self.services.dispatcher.warnings
        record.warnings = warnings[self._warnings_sent :]
        self._warnings_sent += len(record.warnings)
        if self._data.is_worker and self._notes:
            record.details["notes"], self._notes = {"lines": self._notes}, []


def worker_of(config: pytest.Config) -> Worker:
    """This process's worker, which starts on first use."""
    worker: Worker | None = config.pluginmanager.get_plugin(WORKER)
    if worker is None:
        worker = Worker(config, data_of(config))
        config.pluginmanager.register(worker, WORKER)
    return worker


def _is_ours(item: pytest.Item) -> bool:
    names = getattr(item, "fixturenames", ())
    return "llm_target" in names or "_llm_log" in names


def _python_case_id(item: pytest.Item, model: str) -> str:
    name = item.nodeid.partition("::")[2].partition("[")[0]
    others = [part for part in internals.id_parts(item) if part != models.escaped(model)]
    return f"{name}[{'-'.join(others)}]" if others else name
