"""Treat a marked test as a case, with its options, its record, and the rules for running it concurrently."""

from __future__ import annotations

import dataclasses
import inspect
import re
import sys

import pytest

from ...api.call_log import CallLog
from ...core.errors import SetupError, describe_exception
from ...core.model.records import NOT_PASSED, Outcome, Record, Sample
from ...core.model.targets import TargetSpec
from ...core.text import digest
from ...results.decision import outcome_of
from ...running.file_context import FileContext
from ...running.input_digest import InputDigest, Inputs
from ...running.sampling import RunCase, Sampling
from ...running.user_code import texts_named_by
from .. import pytest_internals
from ..collection.items import CaseItem, InPlace, LlmItem
from ..collection.models import parameters_of
from ..execution.teardown import TeardownGuard
from ..prefetch.fixture_context import fixture_context_of, is_async
from ..reporting import outcomes
from . import output
from .background import Background, RunOnce
from .fingerprint import body_of, parameter_text
from .options import options_of
from .samples import Attempt, as_sample, where_it_stops_early

_NOT_JUDGED = "the test got a reply or a verdict, but never read it"
_ALLOWING_MARK = "@pytest.mark.llm_case(concurrent=True)"


class MarkedTest(CaseItem):
    """A test with the mark llm_case. One run of its function is one sample."""

    overlaps_by_default = False

    def __init__(self, node: pytest.Function, file: FileContext, guard: TeardownGuard, background: Background) -> None:
        """Create the item. Raise SetupError if the test or its mark is unusable."""
        super().__init__(node, file, guard)
        if node.cls and hasattr(node.cls, "failureException"):
            raise SetupError(f"{node.nodeid}: llm_case cannot sample a unittest.TestCase. Use a plain class.")
        self._background = background
        self.options = options_of(node)
        self.repeat = self.options.repeat or file.options.repeat
        if self.options.min_pass and self.options.min_pass > self.repeat:
            raise SetupError(
                f"{node.nodeid}: `min_pass` is {self.options.min_pass}, but `repeat` is only {self.repeat}. Set "
                f"`repeat` to at least {self.options.min_pass}."
            )
        self.function = node.function

    @property
    def calls(self) -> int:
        return self.repeat

    @property
    def sets_repeat(self) -> bool:
        return self.options.repeat is not None

    @property
    def control(self) -> str:
        return self.file.control.name if self.file.control and "llm" in self.node.fixturenames else ""

    @property
    def fingerprint(self) -> str:
        """Return a digest that changes with the function's body and its parameters."""
        return digest([body_of(self.function), self._parameter_texts()], 12)

    def _parameter_texts(self) -> list[tuple[str, str]]:
        """Return the name and the value of each of the test's own parameters."""
        values = parameters_of(self.node).items()
        return sorted((name, parameter_text(value)) for name, value in values if name != "llm_target")

    def new_record(self, target: TargetSpec | None = None) -> Record:
        values = parameters_of(self.node)
        # pytest numbers the values that it cannot name, as in `case0`, so inserting one changes the others' ids.
        ids = "-".join(pytest_internals.id_parts(self.node))
        is_numbered = any(re.search(rf"(^|-){re.escape(name)}\d+(-|$)", ids) for name in values)
        return Record(
            has_twins=is_numbered,
            cells=digest(self._parameter_texts(), 12) if is_numbered else "",
            vars={name: value for name, value in values.items() if type(value) in (str, int, bool)},
            critical=bool(self.options.critical),
            min_pass=self.options.min_pass,
            sets_min_pass=self.options.min_pass is not None,
            fingerprint=self.fingerprint,
        )

    def describe_inputs(self, inputs: InputDigest, target: TargetSpec | None, running: LlmItem) -> Inputs:
        node, function = self.node, inspect.unwrap(self.function)
        fixtures = [name for name in pytest_internals.argument_names(node) if name not in parameters_of(node)]
        values = [running.node.funcargs.get(name) for name in fixtures]
        own = Inputs(uses_project=True)
        own.sent += [texts_named_by(function), [value for value in values if type(value) is str]]
        own.checks += [self.fingerprint, node.get_closest_marker("xfail") is not None]
        own.sampling += [self.repeat, self.options.min_pass]
        inputs.add_judge(own, self.file)
        if target:
            inputs.add_target(own, own.target, target)
        return own

    def restore(self, earlier: Record) -> None:
        """Recreate the exception that the test raised in the earlier run, so that an `xfail` sees it."""
        if earlier.outcome is not Outcome.FAIL:
            self.raised = None
        elif earlier.xfail is not None and not self.node.get_closest_marker("xfail"):
            self.raised = pytest.xfail.Exception(earlier.xfail)
        else:
            self.raised = AssertionError(earlier.reason)

    def overlapping(self, target: TargetSpec | None, running: LlmItem, *, on_control: bool = False) -> RunCase:
        once = self._background.runner(self, self.file.control if on_control else target, running)
        return lambda sampling: self._take_samples(self.new_record(), once, sampling)

    def is_settled_early(self) -> bool:
        """Return False if the test skipped itself, or gave a warning that a filter may yet make an error."""
        may_fail = output.holds_a_warning(self.activity) and output.has_error_filter(
            output.warning_filters(self.node.config)
        )
        return not (may_fail or isinstance(self.raised, pytest.skip.Exception))

    def take_turn(self, record: Record) -> None:
        """Replay the test's prints, logs and warnings, now that its own filters are active."""
        try:
            output.release(self.activity)
        except Warning as warning:  # which the test's filters make an error
            record.end_as(Outcome.ERROR, describe_exception(warning))
            self.raised = warning

    async def run_in_place(self, in_place: InPlace, sampling: Sampling, *, on_control: bool = False) -> Record:
        async def once(number: int) -> Attempt:
            return await in_place.sample(number, self._attempt)

        self.stand_in = self.file.control if on_control else None
        try:
            return await self._take_samples(self.new_record(), once, sampling)
        finally:
            self.stand_in = None

    def raise_outcome(self, record: Record) -> None:
        """Raise again what the test raised, so that pytest shows its traceback."""
        __tracebackhide__ = True
        raised, self.raised = self.raised, None
        if isinstance(raised, pytest.skip.Exception) and record.outcome is Outcome.RECORDED:
            record.samples = []
            record.end_as(Outcome.SKIPPED, str(raised))
        elif record.outcome is Outcome.RECORDED:
            self.file.dispatcher.notify(
                "An llm_case test that never reads its reply, or the result of `judge` or `reprompt`, is only "
                "RECORDED. Assert something about it, or call the reply's `expect`."
            )
        if raised:
            raise raised
        super().raise_outcome(record)

    def _attempt(self, fixture_error: BaseException | None) -> Attempt:
        """Run the test once, in pytest's own way and with whatever other plugins add to that."""
        __tracebackhide__ = True
        node = self.node
        if fixture_error:
            return Attempt(self._take_log(), fixture_error, in_fixture=True)
        try:
            with (self.log or self.new_log()).capturing():
                self.run_function()
            outcomes.raise_subtest_errors(node)
        except (KeyboardInterrupt, pytest.exit.Exception):
            raise
        except BaseException as error:  # noqa: BLE001  (it is raised again once every sample is taken)
            return Attempt(self._take_log(), error)
        return Attempt(self._take_log(), None)

    def _take_log(self) -> CallLog:
        """Return the log of the sample that has just ended."""
        log, self.log = self.log or self.new_log(), None
        return log

    async def _take_samples(self, record: Record, once: RunOnce, sampling: Sampling) -> Record:
        """Run the test as often as the policy asks, and fill in its record."""
        taken: list[tuple[Sample, BaseException | None]] = []

        async def take(number: int) -> Sample:
            attempt = await once(number)
            unittest = sys.modules.get("unittest")
            if unittest and isinstance(attempt.raised, unittest.SkipTest):  # which pytest takes as its own skip
                attempt = dataclasses.replace(attempt, raised=pytest.skip.Exception(str(attempt.raised)))
            own = attempt.log.record
            record.usage.add(own.usage)
            record.judge_usage.add(own.judge_usage)
            record.attachments |= own.attachments
            if withdrawn := own.details.get("withdraws"):
                record.details.setdefault("withdraws", []).extend(withdrawn)
            sample = as_sample(
                attempt, self.function, self.node.config.rootpath, has_llm="llm" in self.node.fixturenames
            )
            taken.append((sample, attempt.raised))
            if sample.outcome in NOT_PASSED and (place := where_it_stops_early(attempt, self.node.config.rootpath)):
                record.details["stops_at"] = place
            return sample

        await sampling.fill(record, self.repeat, take)
        if record.outcome is Outcome.RECORDED:
            _decide_without_unjudged_samples(record)
        self.raised = _explanation(record, taken)
        return record

    @property
    def concurrent(self) -> bool | None:
        return self.options.concurrent

    def obstacle(self) -> str | None:
        around = fixture_context_of(self.node)
        if around.own_per_item:
            return (
                f"{around.own_per_item} runs for each of them. To run them together, use only fixtures with "
                f'scope="module", and mark them with {_ALLOWING_MARK}'
            )
        if "request" in pytest_internals.argument_names(self.node):
            return "`request` belongs to the running test"
        if bound := [fixture.argname for fixture in around.fixtures if is_async(fixture)]:
            return f"the async fixture `{bound[0]}` belongs to another event loop"
        if not _is_for_asyncio(parameters_of(self.node).get("anyio_backend", "asyncio")):
            return "only asyncio tests can run together"
        if len(filters := output.warning_filters(self.node.config)) > 1 and output.has_error_filter(filters):
            return "pytest rebuilds the warning filters for each test, so an ignored warning could become an error"
        if not self.concurrent:
            return f"marked tests run that way by default. If they share no state, mark them with {_ALLOWING_MARK}"
        return None


def _decide_without_unjudged_samples(record: Record) -> None:
    """Keep a sample that skipped itself, or never read its reply, from hiding another sample's failure."""
    judged = [sample for sample in record.samples if sample.outcome is not Outcome.RECORDED]
    if any(sample.outcome is Outcome.FAIL for sample in judged):
        record.samples = judged
        record.outcome, record.reason = outcome_of(record)
    else:
        record.end_as(Outcome.RECORDED, _NOT_JUDGED)


def _explanation(record: Record, taken: list[tuple[Sample, BaseException | None]]) -> BaseException | None:
    """Return the exception for pytest to show. One that ends the run comes before all others."""
    for _, raised in taken:
        if isinstance(raised, KeyboardInterrupt | pytest.exit.Exception):
            return raised
    if record.outcome is Outcome.PASS:
        return None
    shown = record.shown_sample
    explaining = [(sample, raised) for sample, raised in taken if raised and sample.outcome is record.outcome]
    explaining.sort(key=lambda pair: (isinstance(pair[1], pytest.xfail.Exception), pair[0] is not shown))
    return explaining[0][1] if explaining else None


def _is_for_asyncio(backend: object) -> bool:
    """Return whether an `anyio_backend` parameter means asyncio."""
    return (backend[0] if isinstance(backend, tuple) else backend) == "asyncio"
