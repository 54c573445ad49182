"""One run of a marked test, as a sample like those of a row."""

from __future__ import annotations

import linecache
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from ...api.call_log import NOT_AWAITED, CallLog
from ...checks.tools.tool_call import CALLS_UNKNOWN
from ...core.errors import CallError, SetupError, describe_exception
from ...core.model.records import RULES, CheckRecord, Outcome, Sample, TurnRecord
from ...core.places import relative_path
from ...core.text import shorten
from ...core.user_code import is_users_file
from .source import asserts, names_used

ASSERT = "assert"  # the name of the check that stands for the test's own assertions


@dataclass(frozen=True, slots=True)
class Attempt:
    """How one run of the test function ended."""

    log: CallLog
    raised: BaseException | None
    has_assertions: bool = False
    catches_assertions: bool = False  # on purpose, as with `pytest.raises(AssertionError)`
    names_tool_calls: bool = False
    in_fixture: bool = False  # where even an assertion is no verdict on a reply

    @classmethod
    def returned(cls, log: CallLog, function: Any, arguments: Iterable[object]) -> Attempt:
        """The function raised nothing, so its source must say what that means."""
        names = names_used(function)
        return cls(log, None, asserts(function, arguments), "AssertionError" in names, "tool_calls" in names)


def as_sample(attempt: Attempt, root: Path) -> Sample:
    """A failed assertion is a failed check on the last turn, and any other exception is that turn's error."""
    log, raised = attempt.log, attempt.raised
    sample = log.record.samples[0]
    has_seen_a_reply = log.has_read_a_reply or any(turn.checks for turn in sample.turns)
    if not sample.turns:
        sample.turns.append(TurnRecord(prompt=""))
    last = sample.turns[-1]
    if sample.outcome is Outcome.ERROR:  # also if the test caught it, since that reply was never measured
        return sample
    mask = log.setup.run_context.secrets.mask
    if raised is None and log.not_awaited:
        last.error = NOT_AWAITED
    elif raised is None and log.failed_expect and not attempt.catches_assertions:
        return sample  # a thread or a task kept the failure from the test, and its check is in the sample
    elif attempt.names_tool_calls and log.has_read_unknown_calls:
        last.error = CALLS_UNKNOWN  # or `assert not reply.tool_calls` would hold whatever the agent did
    elif raised is None and attempt.has_assertions and has_seen_a_reply:
        _leave_unjudged(sample, Outcome.FAIL)  # as in `assert not judge(...)`
        last.checks.append(CheckRecord(ASSERT, Outcome.PASS, "the test's assertions held"))
    elif raised is None or isinstance(raised, pytest.skip.Exception):
        _leave_unjudged(sample, Outcome.FAIL, Outcome.PASS)
    elif attempt.in_fixture or not _is_assertion(raised):
        text = str(raised) if isinstance(raised, CallError | SetupError) else describe_exception(raised)
        last.error = mask(text).strip().partition("\n")[0] or type(raised).__name__
    elif raised is not log.failed_expect:
        while isinstance(raised, BaseExceptionGroup):  # a task group's own text names no assertion
            raised = raised.exceptions[0]
        last.checks.append(_failed_assertion(raised, mask(str(raised)), root))
    return sample


def _leave_unjudged(sample: Sample, *outcomes: Outcome) -> None:
    """The checks stay in the record, but only the test says what they mean."""
    for turn in sample.turns:
        for check in turn.checks:
            if check.outcome in outcomes:
                check.outcome = Outcome.RECORDED


def _is_assertion(error: BaseException) -> bool:
    if isinstance(error, BaseExceptionGroup):
        return all(map(_is_assertion, error.exceptions))
    if isinstance(error, pytest.fail.Exception):
        return not any(Path(frame.filename).stem == "pytest_timeout" for frame in _frames(error))
    return isinstance(error, AssertionError)


def _failed_assertion(error: BaseException, explanation: str, root: Path) -> CheckRecord:
    frames = _frames(error)
    own = [frame for frame in frames if _is_under(frame.filename, root)] or frames
    frame = own[-1] if own else traceback.FrameSummary("", 0, "", line="")
    place = f"{relative_path(Path(frame.filename), root)}:{frame.lineno}"
    # Below the message and the comparison, pytest adds indented lines that explain them.
    lines = [line for line in explanation.splitlines() if line and not line[0].isspace()]
    reason = "; ".join(line.removeprefix("assert ") for line in lines) or frame.line or type(error).__name__
    # Named by its text and that of the calls which led to it, since line numbers move.
    rule = " > ".join(_whole_text(step).removeprefix("assert ") for step in own)
    data = {"source": frame.line, "place": place, "explanation": explanation, RULES: {rule: False}}
    return CheckRecord(ASSERT, Outcome.FAIL, f"{shorten(reason, 300)} (at {place})", data=data)


def _whole_text(frame: traceback.FrameSummary) -> str:
    """On one line. Its first line alone may be no more than `assert (`."""
    first = frame.lineno or 0
    numbers = range(first, (frame.end_lineno or first) + 1)
    return " ".join(linecache.getline(frame.filename, number).strip() for number in numbers)


def _is_under(filename: str, root: Path) -> bool:
    return Path(filename).is_relative_to(root) and is_users_file(filename)


def _frames(error: BaseException) -> traceback.StackSummary:
    return traceback.extract_tb(error.__traceback__)
