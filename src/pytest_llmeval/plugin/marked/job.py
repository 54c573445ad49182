"""A marked test as a case: its options, its record, and whether it may run beside others."""

from __future__ import annotations

import dataclasses
import inspect
import json
import re
import sys
from collections.abc import Awaitable, Callable
from typing import Any

import pytest

from ...core.errors import SetupError
from ...core.model.records import Outcome, Record, Sample
from ...core.text import digest
from ...running.file_context import FileContext
from ...running.sampling import Sampling, conclude
from .. import pytest_internals
from ..collection.models import parameters_of
from ..prefetch.fixture_context import FixtureContext, is_async
from .options import options_of
from .samples import Attempt, as_sample
from .source import names_used, source_of

NOT_JUDGED = "the test asserts nothing about any reply"
# Each of these changes the whole process while the test runs.
_GLOBAL_EFFECTS = frozenset(
    {"patch", "MonkeyPatch", "freeze_time", "chdir", "redirect_stdout", "redirect_stderr", "breakpoint", "set_trace"}
    | {"warns", "deprecated_call", "catch_warnings"}
)
_DATA = (str, int, float, list, tuple, dict)

# Runs the test function for the sample with this number.
RunOnce = Callable[[int], Awaitable[Attempt]]


class MarkedTest:
    """What a Job is for a row."""

    def __init__(self, item: pytest.Function, setup: FileContext) -> None:
        if item.cls and hasattr(item.cls, "failureException"):
            raise SetupError(f"{item.nodeid}: llm_case cannot sample a unittest.TestCase. Use a plain class.")
        self.item = item
        self.setup = setup
        self.options = options_of(item)
        self.repeat = self.options.repeat or setup.options.repeat
        if self.options.min_pass and self.options.min_pass > self.repeat:
            raise SetupError(
                f"{item.nodeid}: `min_pass` is {self.options.min_pass}, but only {self.repeat} would be sampled. "
                f"Set `repeat` to at least {self.options.min_pass}."
            )
        self.function = item.function
        self.raised: BaseException | None = None  # what explains the last run's outcome

    @property
    def fingerprint(self) -> str:
        """Changes with the function's body and its parameters."""
        values = {name: value for name, value in parameters_of(self.item).items() if name != "llm_target"}
        return digest([source_of(self.function).body, sorted((name, _text_of(values[name])) for name in values)], 12)

    def new_record(self) -> Record:
        """The plugin adds the ids and the model's name."""
        values = parameters_of(self.item)
        return Record(
            vars={name: value for name, value in values.items() if type(value) in (str, int, bool)},
            critical=bool(self.options.critical),
            min_pass=self.options.min_pass,
            sets_min_pass=self.options.min_pass is not None,
            fingerprint=self.fingerprint,
        )

    async def run(self, record: Record, once: RunOnce, sampling: Sampling) -> Record:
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
            sample = as_sample(attempt, self.item.config.rootpath)
            taken.append((sample, attempt.raised))
            return sample

        await sampling.fill(record, self.repeat, take)
        if record.outcome is Outcome.RECORDED:
            _conclude_unjudged(record)
        self.raised = _explanation(record, taken)
        return record

    def why_alone(self, around: FixtureContext) -> str | None:
        """Why it must run on pytest's own thread, with nothing beside it. Ends the words "because ..."."""
        config = self.item.config
        if self.options.concurrent is False or self.setup.options.concurrency == 1:
            return ASKED_FOR
        if config.getoption("usepdb", False) or config.getoption("trace", False):
            return "the debugger is on"
        if around.per_item:
            return f'{around.per_item} runs for each of them. To run them together, use fixtures with scope="module"'
        if "request" in pytest_internals.argument_names(self.item):
            return "`request` belongs to the running test"
        if bound := [fixture.argname for fixture in around.fixtures if is_async(fixture)]:
            return f"the async fixture `{bound[0]}` belongs to another event loop"
        if not _is_for_asyncio(parameters_of(self.item).get("anyio_backend", "asyncio")):
            return "only asyncio tests can run ahead"
        if not self.options.concurrent and (doubt := self._doubt()):
            return f"{doubt}. If that is harmless, say concurrent=True"
        return None

    def _doubt(self) -> str | None:
        if hasattr(self.function, "__wrapped__") or hasattr(self.function, "hypothesis"):
            return "a decorator may change the whole process"
        if names := names_used(self.function) & _GLOBAL_EFFECTS:
            return f"`{min(names)}` may change the whole process"
        config = self.item.config
        if config.pluginmanager.has_plugin("check") and names_used(self.function) & {"check", "pytest_check"}:
            return "pytest-check blames whichever test is running"
        filters = [*config.getini("filterwarnings"), *(config.getoption("pythonwarnings", None) or ())]
        if len(filters) > 1 and any(text.startswith("error") for text in filters):
            return "pytest rebuilds the warning filters for each test, so an ignored warning could be an error"
        return None

    @property
    def is_async(self) -> bool:
        return inspect.iscoroutinefunction(self.function)


ASKED_FOR = "that was asked for"
MARKED = pytest.StashKey[MarkedTest]()


def _conclude_unjudged(record: Record) -> None:
    """A sample that skipped itself, or asserted nothing, must not hide another's failure."""
    judged = [sample for sample in record.samples if sample.outcome is not Outcome.RECORDED]
    if any(sample.outcome is Outcome.FAIL for sample in judged):
        record.samples = judged
        record.outcome, record.reason = conclude(record)
    else:
        record.reason = NOT_JUDGED


def _explanation(record: Record, taken: list[tuple[Sample, BaseException | None]]) -> BaseException | None:
    """The exception for pytest to show. One that ends the run comes before all others."""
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
    return (backend[0] if isinstance(backend, tuple) else backend) == "asyncio"


def _text_of(value: object) -> str:
    """The same in every process: with no address, and with sets in order."""
    try:
        return json.dumps(value, default=_plain)
    except Exception:  # noqa: BLE001  (keys that JSON cannot hold, a circle, or a fault in the user's class)
        return _repr_of(value)


def _plain(part: Any) -> object:
    """The data of an object whose repr() shortens it, or leaves it out."""
    kind: Any = type(part)
    if isinstance(part, set | frozenset):
        return sorted(map(_repr_of, part))
    if kind.__module__.startswith("pandas") and hasattr(part, "to_csv"):
        return part.to_csv()
    if kind.__module__ == "numpy":
        return part.tolist()
    if kind.__repr__ is object.__repr__ and hasattr(part, "__dict__"):
        public = {name: value for name, value in vars(part).items() if not name.startswith("_")}
        return [_repr_of(part), {name: value for name, value in public.items() if isinstance(value, _DATA)}]
    return _repr_of(part)


def _repr_of(value: object) -> str:
    try:
        return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))
    except Exception:  # noqa: BLE001  (pytest runs a test with such a parameter)
        return type(value).__qualname__
