"""Define one interface for every pytest item that uses a model: a row, a marked test or a plain test."""

from __future__ import annotations

import abc
import functools
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import pytest

from ...api.call_log import CallLog
from ...core.concurrency.activity import Activity
from ...core.errors import CallError
from ...core.model.records import Outcome, Record, Sample
from ...core.model.references import References
from ...core.model.targets import TargetSpec
from ...core.places import relative_path
from ...core.text import printable
from ...results.baseline.file import Key
from ...running.file_context import FileContext
from ...running.input_digest import InputDigest, Inputs
from ...running.sampling import RunCase, Sampling
from .. import pytest_internals
from ..prefetch.fixture_context import active_mark_of
from . import models

if TYPE_CHECKING:
    from ..execution.teardown import TeardownGuard

_T = TypeVar("_T")


class InPlace(Protocol):
    """Runs the samples of a case on pytest's own thread, one after another."""

    async def sample(self, number: int, body: Callable[[BaseException | None], _T]) -> _T:
        """Call `body` inside fixtures that no other sample has used, and return its result.

        `body` is given the exception, if a fixture could not be renewed.
        """


class LlmItem:
    """A pytest item that uses a model, with the plugin's state for it. This base class is a plain Python test."""

    def __init__(self, node: pytest.Function, file: FileContext, guard: TeardownGuard) -> None:
        self.node = node
        self.file = file
        self._guard = guard
        self._activity: Activity | None = None
        self.attempt = 0  # pytest-rerunfailures runs an item again
        self.sample_number = 0  # of the sample whose fixtures are set up
        self.target: TargetSpec | None = None  # known once its fixtures are set up
        # the control, while the `llm` fixture should ask it instead of the target
        self.stand_in: TargetSpec | None = None
        self.log: CallLog | None = None  # of the `llm` and `judge` fixtures
        self.references: References | None = None  # of a case that is running, from the baseline
        self.record: Record | None = None  # a case's, from the end of its samples until its report

    @property
    def activity(self) -> Activity:
        """Return the activity that its calls belong to."""
        if self._activity is None:
            self._activity = self._guard.new_activity(self.node)
            self._activity.references = self.references
        return self._activity

    @property
    def may_be_skipped(self) -> bool:
        """Return whether a mark may keep it from running. A condition that is written as text may yet be false."""
        for mark in self.node.iter_markers():
            if mark.name == "skip" or (mark.name == "skipif" and any(_conditions_of(mark))):
                return True
            if mark.name == "xfail" and not mark.kwargs.get("run", True):
                return True
        return False

    def compare_with(self, references: References) -> None:
        """Give its checks the baseline's replies, in this activity and in those of its later samples."""
        self.references = self.activity.references = references

    def end_activity(self) -> None:
        """Release its activity, so that any further call starts a new one."""
        if self._activity:
            self._guard.release(self._activity)
        self._activity = None

    @property
    def user_errors(self) -> Sequence[BaseException]:
        """Return what the user's targets, checks and mocks have raised for it."""
        return self._activity.user_errors if self._activity else ()

    def leave(self) -> None:
        """Forget what belongs to this run of the item, whose teardown has ended."""
        self.end_activity()
        self.log, self.references, self.sample_number = None, None, 0

    def new_log(self) -> CallLog:
        """Start the log of the calls that its fixtures make."""
        self.log = CallLog(self.file, self.activity, self.attempt, self.sample_number)
        return self.log

    def model_name(self, target: TargetSpec | None) -> str:
        """Return the name of its column in the results."""
        chosen = models.parameter_of(self.node)
        if chosen is None or isinstance(chosen, TargetSpec):
            return models.name_of(chosen or target)
        return models.joined_name(models.name_of(target), pytest_internals.id_parts(self.node))

    def case_id(self, model: str) -> str:
        """Return its id within its file."""
        return models.python_case_id(self.node, model)

    def new_record(self, target: TargetSpec | None = None) -> Record:
        """Return its record as it is before any verdict."""
        return self.log.record if self.log else Record(kind="python")

    def identify(self, record: Record, target: TargetSpec | None) -> None:
        """Write into a record which item it belongs to."""
        node = self.node
        record.nodeid, record.attempt = node.nodeid, self.attempt
        record.suite = relative_path(node.path, node.config.rootpath)
        record.critical = record.critical or node.get_closest_marker("critical") is not None
        record.model = self.model_name(target)
        record.case_id = self.case_id(record.model)
        if self._activity and self._activity.calls:
            record.details["calls"] = list(self._activity.calls)
        if record.row is None and record.line is None:
            record.line = (node.location[1] or 0) + 1

    def replace_failure_text(self, report: pytest.TestReport, record: Record, text: str) -> None:
        """Show the record's own text in a failed report. A test keeps its traceback, which shows the assertion."""
        report.sections.append(("llmeval", text))


class CaseItem(LlmItem, abc.ABC):
    """An item that is sampled and gated: a row or a marked test."""

    overlaps_by_default = True
    run_function: Callable[[], None]  # pytest's own way to call the item, during its call
    raised: BaseException | None = None  # what a test raised, if that explains its outcome

    @property
    @abc.abstractmethod
    def calls(self) -> int:
        """Return about how many calls it makes."""

    @property
    def conversation(self) -> Hashable | None:
        """Return a key that it shares with the other rows of its conversation, if it has any."""
        return None

    @property
    @abc.abstractmethod
    def sets_repeat(self) -> bool:
        """Return whether the case, or its suite, says how many samples to take."""

    @property
    @abc.abstractmethod
    def control(self) -> str:
        """Return the name of the control that its failure is compared with, or an empty text if it has none."""

    @property
    def keeps_unconfirmed_samples(self) -> bool:
        """Return whether a resumed run can go on from its first samples."""
        return True

    @property
    def is_xfail(self) -> bool:
        """Return whether it is certain, before it runs, to be an expected failure."""
        if self.node.config.getoption("runxfail", False):
            return False
        marks = (mark for mark in self.node.iter_markers("xfail") if "raises" not in mark.kwargs)
        return any(condition is True for mark in marks for condition in _conditions_of(mark))

    @functools.cached_property
    def runs_in_place(self) -> bool:
        """Return whether it must wait for its turn, and then run on pytest's thread with nothing beside it."""
        return self.is_serial_by_choice or self.why_in_place() is not None

    @property
    def is_serial_by_choice(self) -> bool:
        """Return whether the user has asked for one case at a time, or for the debugger."""
        option = self.node.config.option
        is_debugged = getattr(option, "usepdb", False) or getattr(option, "trace", False)
        return self.concurrent is False or self.file.options.concurrency == 1 or is_debugged

    def why_in_place(self) -> str | None:
        """Return the reason why it cannot overlap with other cases, to follow the word "because"."""
        if mark := active_mark_of(self.node):
            return f"the mark `{mark}` takes effect only while its own test runs"
        return self.obstacle()

    def baseline_key(self, model: str) -> Key:
        """Return the key of its entry in a baseline."""
        return Key(relative_path(self.node.path, self.node.config.rootpath), "", self.case_id(model), model)

    def reviewed(self, record: Record) -> Record:
        """Return a record of this case with people's stored verdicts applied."""
        return record

    async def recheck(self, record: Record, target: TargetSpec | None, sample: Sample) -> Sample:
        """Return an earlier run's sample with the checks that ended in an ERROR run again, where that is possible."""
        return sample

    def restore(self, earlier: Record) -> None:
        """Prepare to report an earlier run's result as its own."""

    def is_settled_early(self) -> bool:
        """Return whether the result that it got before its turn is final."""
        return True

    def take_turn(self, record: Record) -> None:
        """Complete, at its own turn, a record that was made beside other cases."""

    def raise_outcome(self, record: Record) -> None:
        """End pytest's call of the item as its record says."""
        __tracebackhide__ = True
        # The failure text is added with the report, once the record is complete and its secrets are masked.
        if record.outcome is Outcome.RECORDED:
            pytest.skip("recorded")
        if record.outcome is Outcome.ERROR and self.user_errors:
            error = self.user_errors[0]
            if not isinstance(error, Exception) or type(error).__name__ == "SkipTest":  # pytest would skip or exit
                raise CallError(record.reason).with_traceback(error.__traceback__)
            raise error  # for its traceback, under --tb and --pdb
        if record.outcome is not Outcome.PASS:
            pytest.fail(printable(self.file.run_context.secrets.mask(record.reason)), pytrace=False)

    @abc.abstractmethod
    def describe_inputs(self, inputs: InputDigest, target: TargetSpec | None, running: LlmItem) -> Inputs:
        """Describe all that its result depends on. The running item lends its fixtures."""

    @property
    @abc.abstractmethod
    def concurrent(self) -> bool | None:
        """Return whether the user has allowed or forbidden it to overlap with other cases. None if neither."""

    @abc.abstractmethod
    def obstacle(self) -> str | None:
        """Return what would keep it from overlapping, and what to do about that, to follow the word "because"."""

    @abc.abstractmethod
    def overlapping(self, target: TargetSpec | None, running: LlmItem, *, on_control: bool = False) -> RunCase:
        """Return the work that takes its samples, or its control's, beside other cases.

        The running item lends its fixtures.
        """

    @abc.abstractmethod
    async def run_in_place(self, in_place: InPlace, sampling: Sampling, *, on_control: bool = False) -> Record:
        """Take its samples, or its control's, one after another, each inside its own fixtures."""


def _conditions_of(mark: pytest.Mark) -> tuple[Any, ...]:
    """Return the conditions of a `skipif` or `xfail` mark."""
    return mark.args or (mark.kwargs.get("condition", True),)


ITEM = pytest.StashKey[LlmItem]()


def item_of(node: pytest.Item) -> LlmItem | None:
    """Return our view of a pytest item, or None if it uses no model."""
    return node.stash.get(ITEM, None)


def case_of(node: pytest.Item) -> CaseItem | None:
    """Return our view of a pytest item, if it is a row or a marked test."""
    item = item_of(node)
    return item if isinstance(item, CaseItem) else None
