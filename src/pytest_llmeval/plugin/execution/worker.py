"""The half that runs items, and puts a record on each one's report."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Generator, Sequence
from pathlib import Path

import pytest

from ...api.call_log import NOT_AWAITED
from ...calls.options import Options
from ...core.errors import SetupError
from ...core.flags import flag_of
from ...core.model.cases import Suite
from ...core.model.records import Outcome, Record
from ...core.model.targets import TargetSpec
from ...core.places import relative_path, shown_path
from ...core.text import plural, printable
from ...results.reviews import Reviews
from ...results.storage.results_file import to_line
from ...running.file_context import FileContext
from ...running.run_context import RunContext, registry_from
from ...running.sampling import Sampling
from ..collection import models, selection
from ..collection.items import CaseItem
from ..collection.tags import Tags
from ..garbage import spare_the_collector
from ..marked.job import MARKED, MarkedTest
from ..marked.options import options_of
from ..reporting import outcomes
from ..reporting.live_line import Ticker, in_view, show_live_line
from ..state import RECORD, WORKER, PluginData, data_of
from ..xdist.channel import ControllerLine
from ..xdist.scheduling import reach_of
from .item_gates import ItemGates
from .item_runner import LOG, TARGET, ItemRunner
from .keeping import Keeping

_RECORD = pytest.StashKey[Record]()
_FOR_CASES_ONLY = ("repeat", "min_pass_rate", "baseline", "save_baseline", "confirm", "resume", "retest")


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
            registry = registry_from(config.hook)
        except SetupError as error:
            raise pytest.UsageError(str(error)) from None
        self._line = None if given.get("channel") is None else ControllerLine(given["channel"])
        has_budget = data.flags.keys() & {"max_calls", "max_cost"}
        self.run_context = RunContext(options, registry, self._line if has_budget else None)
        self.run_context.dispatcher.preloader.in_view = functools.partial(in_view, config)
        self.tags = Tags(config)
        self.gating = ItemGates(config, data, self._review)
        self._refusal: str | None = None
        self._planned = self._collected = 0
        self._targets: list[TargetSpec] = []
        self._sizes: dict[Path, tuple[int, int]] = {}  # each suite's cases and items
        self._marked_ids: dict[Path, set[str]] = {}
        self.setups: dict[Path, FileContext] = {}
        self.reviews: dict[Path, Reviews] = {}
        self._notes: list[str] = []
        self._warnings_sent = 0
        self._is_calling = False
        self._keeping = Keeping(
            config, self.run_context, self._line, self.gating, self.setup_of, self._review, self._identified
        )
        self.runner = ItemRunner(config, self.run_context, self.setup_of, self._plan, self._keeping)

    # What collection and the fixtures ask for

    def note_suite(self, suite: Suite, cases: int, items: int) -> None:
        self._sizes[suite.path] = (cases, items)
        self._notes += [note for note in suite.notes if note not in self._notes]
        for warning in suite.warnings:
            self.run_context.dispatcher.notify(warning)

    def setup_of(self, node: pytest.Item) -> FileContext:
        if node.path not in self.setups:
            self.setups[node.path] = FileContext.at(self.run_context, node.path)
        return self.setups[node.path]

    def parametrize(self, metafunc: pytest.Metafunc) -> None:
        try:
            models.parametrize_models(metafunc, self.setup_of)
        except SetupError as error:
            raise pytest.Collector.CollectError(self.run_context.secrets.mask(str(error))) from None

    def count_marked(self, item: pytest.Function) -> None:
        """A test with the mark llm_case is a case of its file, whether it is selected or not."""
        try:
            MarkedTest(item, self.setup_of(item))  # for its errors: another plugin may yet replace the item
        except SetupError as error:
            raise pytest.Collector.CollectError(self.run_context.secrets.mask(str(error))) from None
        chosen = models.parameter_of(item)
        ids = self._marked_ids.setdefault(item.path, set())
        ids.add(models.python_case_id(item, chosen.name if isinstance(chosen, TargetSpec) else ""))
        self._sizes[item.path] = (len(ids), self._sizes.get(item.path, (0, 0))[1] + 1)

    def run_case(self, item: CaseItem) -> None:
        record = item.stash[_RECORD] = self.runner.record_of_row(item)
        record.model = models.label_of(item, item.stash[TARGET])
        self._review(item, record)
        self._raise_outcome(record)

    def sampling_unless_kept(self, item: CaseItem, target: TargetSpec) -> Sampling | None:
        """For a dry run. None if the case would keep an earlier run's result."""
        decision = self._keeping.resuming.decide(item, target, item, 0)
        return None if decision.kept else decision.sampling or self.gating.sampling_for(item, target)

    def _run_marked(self, test: MarkedTest, run_function: Callable[[], None]) -> None:
        __tracebackhide__ = True
        record = test.item.stash[_RECORD] = self.runner.record_of_marked(test, run_function)
        raised, test.raised = test.raised, None
        if isinstance(raised, pytest.skip.Exception) and record.outcome is Outcome.RECORDED:
            record.outcome, record.reason, record.samples = Outcome.SKIPPED, str(raised), []
        elif record.outcome is Outcome.RECORDED:
            self.run_context.dispatcher.notify(
                "An llm_case test that asserts nothing about any reply is only RECORDED. "
                "Assert on the reply, or call its `expect`."
            )
        if raised:
            raise raised
        self._raise_outcome(record)

    def _raise_outcome(self, record: Record) -> None:
        __tracebackhide__ = True
        # The text comes with the report, once the record is whole and its secrets are masked.
        if record.outcome is Outcome.RECORDED:
            pytest.skip("recorded")
        if record.outcome is not Outcome.PASS:
            pytest.fail(printable(self.run_context.secrets.mask(record.reason)), pytrace=False)

    def _plan(self, session: pytest.Session) -> list[int]:
        self.run_context.preload(self._targets)
        sharing = "all"
        if self._data.is_worker:
            sharing = self._line.sharing() if self._line else "unknown"
        if sharing == "unknown":
            self.run_context.dispatcher.notify(
                "Each xdist worker runs one case at a time, because it cannot tell which it will get next. "
                "For calls in parallel, run without -n."
            )
        marked = {item.nodeid for item in session.items if MARKED in item.stash}
        return reach_of(session.items, sharing, self.run_context.options.workers, marked)

    # Hooks

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if (is_ours(item) or _is_marked(item)) and not item.get_closest_marker("llm"):
            item.add_marker("llm")
        if _is_marked(item) and options_of(item).critical:
            item.add_marker("critical")

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._adopt_marked(session.items)
        items = [item for item in session.items if isinstance(item, pytest.Function) and is_ours(item)]
        self._mention_unmarked(items)
        if items and self._data.ignored:
            names = ", ".join(map(shown_path, dict.fromkeys(self._data.ignored)))
            self._notes.append(f"passed over, as no suite: {names}")
        self._targets = selection.targets_used(items, dict.fromkeys(map(self.setup_of, items)))
        if self.run_context.options.max_cost is not None:
            for target in self._targets:
                self.run_context.warn_unless_priced(target)
        self._planned, self._collected = len(items), sum(count for _, count in self._sizes.values())
        self._refusal = selection.refusal(items, self.gating.gates, self._data)
        self.gating.plan_for(len(items) // self.run_context.options.workers)
        if self._refusal and not (self._data.is_worker or self._config.option.collectonly or session.testsfailed):
            raise pytest.UsageError(self._refusal)
        if session.testsfailed and not self._config.option.continue_on_collection_errors:
            self._refusal = "Nothing was asked, because a file could not be collected. Mend that first."
        self._keeping.begin(session, items, self._targets)
        if items:
            self._show_progress(session)
        if items and all(isinstance(item, CaseItem) or MARKED in item.stash for item in session.items):
            spare_the_collector(self._config)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        # An xdist worker cannot refuse the run, so each of its items does.
        if self._refusal and is_ours(item):
            raise SetupError(self._refusal)

    def pytest_report_collectionfinish(self) -> list[str]:
        notes = self._notes if self._config.get_verbosity() >= 0 else []
        lines = [*notes, *(f"warning: {warning}" for warning in self.run_context.dispatcher.warnings)]
        return [printable(self.run_context.secrets.mask(f"llmeval: {line}")) for line in lines]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        __tracebackhide__ = True
        self._is_calling = True
        if test := item.stash.get(MARKED, None):
            # In place of the method, so that each sample is one call of it, whichever plugin's item this is.
            vars(item)["runtest"] = functools.partial(self._run_marked, test, item.runtest)
        try:
            yield
        finally:
            self._is_calling = False
            if test:
                del item.runtest
        if LOG in item.stash and item.stash[LOG].not_awaited:
            raise SetupError(NOT_AWAITED)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if is_ours(item):
            if report.failed or not (isinstance(item, CaseItem) or MARKED in item.stash):
                self.run_context.secrets.add_environment()  # a test or its fixture may have set a key
            outcomes.mask(report, self.run_context.secrets)
            if self._is_calling or call.when == "teardown":  # a subtest's report comes during the call
                outcomes.note_side_failure(item, call, report)
            elif call.when == "call" or not report.passed:
                self._attach_record(item, call, report)
        return report

    def _show_progress(self, session: pytest.Session) -> None:
        dispatcher, line = self.run_context.dispatcher, self._line
        if line and self._data.from_controller["shows_progress"]:
            Ticker(self._config, lambda: line.tell_progress(dispatcher.progress))
        elif not self.run_context.options.dry_run:
            show_live_line(session, lambda: [dispatcher.progress])

    def _adopt_marked(self, items: Sequence[pytest.Item]) -> None:
        for item in filter(_is_marked, items):
            assert isinstance(item, pytest.Function)
            try:
                item.stash[MARKED] = MarkedTest(item, self.setup_of(item))
            except SetupError as error:  # in a mark that a conftest.py has added since
                raise pytest.UsageError(str(error)) from None
        if self._line:
            self._line.tell_marked([item.nodeid for item in items if MARKED in item.stash])
        # A node id among the arguments keeps pytest from collecting the file's other classes, which may hold cases.
        if any("::" in argument for argument in self._config.args):
            for path in self._marked_ids:
                cases, collected = self._sizes[path]
                self._sizes[path] = (cases + 1, collected)

    def _mention_unmarked(self, items: Sequence[pytest.Function]) -> None:
        flags = [flag_of(name) for name in _FOR_CASES_ONLY if name in self._data.flags]
        count = sum(not isinstance(item, CaseItem) and MARKED not in item.stash for item in items)
        if flags and count:
            self.run_context.dispatcher.notify(
                f"{plural(count, 'Python test')} without @pytest.mark.llm_case: not covered by {', '.join(flags)}."
            )

    def _review(self, item: pytest.Item, record: Record) -> None:
        if reviews := self.reviews.get(item.path):
            reviews.apply(record, self.run_context.secrets.mask_all)

    def _attach_record(self, item: pytest.Item, call: pytest.CallInfo[None], report: pytest.TestReport) -> None:
        record = item.stash.get(_RECORD, None)
        if record is None:
            record = _record_so_far(item)
            outcomes.conclude(record, item, call, report)
        else:
            del item.stash[_RECORD]
            outcomes.adopt_soft_failure(record, call, report)
        self._add_warnings(record)
        record = self._identified(item, item.stash.get(TARGET, None), record)
        self.runner.finish(item)
        outcomes.show(record, item, call, report, self._data.out, self.gating.gates)
        record.judge_usage.add(self.run_context.claim_judge_usage())
        setattr(report, RECORD, to_line(record))

    def _identified(self, item: pytest.Item, target: TargetSpec | None, record: Record) -> Record:
        record.nodeid, record.attempt = item.nodeid, self.runner.attempts[item]
        record.suite = relative_path(item.path, self._config.rootpath)
        record.run_id, record.planned, record.collected = self._data.run_id, self._planned, self._collected
        record.suite_cases = self._sizes.get(item.path, (0, 0))[0]
        record.critical = record.critical or item.get_closest_marker("critical") is not None
        record.model = models.label_of(item, target)
        if not isinstance(item, CaseItem):
            record.case_id = models.python_case_id(item, record.model)
            record.line = (item.location[1] or 0) + 1
        return outcomes.masked(record, self.run_context.secrets)

    def _add_warnings(self, record: Record) -> None:
        warnings = self.run_context.dispatcher.warnings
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


def is_ours(item: pytest.Item) -> bool:
    names = getattr(item, "fixturenames", ())
    return "llm_target" in names or "_llm_log" in names or MARKED in item.stash


def _is_marked(item: pytest.Item) -> bool:
    is_test = isinstance(item, pytest.Function) and not isinstance(item, CaseItem)
    return is_test and item.get_closest_marker("llm_case") is not None


def _record_so_far(item: pytest.Item) -> Record:
    """For a Python test that is no case, or a case that never ran."""
    if isinstance(item, CaseItem):
        return item.job.new_record()
    if MARKED in item.stash:
        return item.stash[MARKED].new_record()
    return item.stash[LOG].record if LOG in item.stash else Record(kind="python")
