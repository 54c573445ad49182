"""Convert one run of a marked test to a sample, like those of a row."""

from __future__ import annotations

import dis
import inspect
import linecache
import re
import traceback
from collections.abc import Sequence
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
from ...results.baseline.parts import LOOKING_FOR

ASSERT = "assert"  # the name of the check that stands for the test's own assertions
_SOUGHT = re.compile(r"('[^']{1,25}') (?:not )?in ")  # pytest shortens a longer text, unless it runs with -vv
_PARSE_ERROR = re.compile(r"(Decode|Validation|Parser?|Parsing|YAML)(Error|Exception)$")


@dataclass(frozen=True, slots=True)
class Attempt:
    """The result of running the test function once."""

    log: CallLog
    raised: BaseException | None
    in_fixture: bool = False  # in a fixture, even a failed assertion is not a verdict on a reply


def as_sample(attempt: Attempt, function: Any, root: Path, *, has_llm: bool) -> Sample:
    """Turn one run of a test into a sample.

    A failed assertion, or a reply that does not parse, is a failed check on the last turn. Any other exception is that
    turn's error.
    """
    log, raised = attempt.log, attempt.raised
    sample, has_ignored_a_result = log.record.samples[0], log.has_ignored_a_result
    if not sample.turns:
        sample.turns.append(TurnRecord(prompt=""))
    last = sample.turns[-1]
    if sample.outcome is Outcome.ERROR:  # also if the test caught it, since that reply was never measured
        return sample
    mask = log.setup.run_context.secrets.mask
    if raised is None and log.not_awaited:
        last.error = NOT_AWAITED
    elif raised is None and not all(_has_reached(error, function) for error in log.failed_expects):
        # the failure was raised in a thread or a task and never reached the test, but its check is in the sample
        return sample
    elif log.has_read_unknown_calls:
        last.error = CALLS_UNKNOWN  # otherwise `assert not reply.tool_calls` would pass whatever the agent did
    elif raised is None and not has_ignored_a_result:
        _leave_unjudged(sample, Outcome.FAIL)  # as in `assert not judge(...)`
        last.checks.append(CheckRecord(ASSERT, Outcome.PASS, "the test ran to its end"))
    elif raised is None or isinstance(raised, pytest.skip.Exception):
        _leave_unjudged(sample, Outcome.FAIL, Outcome.PASS)
    elif attempt.in_fixture or not (_is_assertion(raised) or _is_parse_error(raised, sample, has_llm=has_llm)):
        text = str(raised) if isinstance(raised, CallError | SetupError) else describe_exception(raised)
        last.error = mask(text).strip().partition("\n")[0] or type(raised).__name__
    elif raised not in log.failed_expects:
        while isinstance(raised, BaseExceptionGroup):  # a task group's own text names no assertion
            raised = raised.exceptions[0]
        text = str(raised) if _is_assertion(raised) else describe_exception(raised)
        last.checks.append(_failed_assertion(raised, mask(text), root))
    return sample


def where_it_stops_early(attempt: Attempt, root: Path) -> str | None:
    """Return the place at which a test failed, if more of its code, or more rounds of a loop, would have followed."""
    step = attempt.raised.__traceback__ if attempt.raised else None
    while step:
        code, (frame,) = step.tb_frame.f_code, traceback.extract_tb(step, 1)
        if _is_under(code.co_filename, root):
            has_later_line = any(line and line > (frame.end_lineno or 0) for _, _, line in code.co_lines())
            jumps = (one for one in dis.get_instructions(code) if "JUMP_BACKWARD" in one.opname)
            loops = (jump for jump in jumps if "NO_INTERRUPT" not in jump.opname)  # that one is an `await`
            if has_later_line or any(loop.argval <= step.tb_lasti <= loop.offset for loop in loops):
                return f"{relative_path(Path(code.co_filename), root)}:{frame.lineno}"
        step = step.tb_next
    return None


def _has_reached(error: BaseException, function: Any) -> bool:
    """Return whether the test, or a helper that it called, caught an exception, as `pytest.raises` does."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    catcher = error.__traceback__.tb_frame if error.__traceback__ else None
    return catcher is not None and any(frame.f_code is code for frame, _ in traceback.walk_stack(catcher))


def _leave_unjudged(sample: Sample, *outcomes: Outcome) -> None:
    """Mark the checks with these outcomes as only recorded, since the test says what they mean."""
    for turn in sample.turns:
        for check in turn.checks:
            if check.outcome in outcomes:
                check.outcome = Outcome.RECORDED


def _is_assertion(error: BaseException) -> bool:
    """Return whether an exception is a failed assertion. pytest-timeout's failure does not count."""
    if isinstance(error, BaseExceptionGroup):
        return all(map(_is_assertion, error.exceptions))
    if isinstance(error, pytest.fail.Exception):
        return not any(Path(frame.filename).stem == "pytest_timeout" for frame in _frames(error))
    return isinstance(error, AssertionError)


def _is_parse_error(error: BaseException, sample: Sample, *, has_llm: bool) -> bool:
    """Return whether an exception says that a reply does not have the form that the test expects.

    Parsers and validators are known by the names of their exceptions. A plain ValueError, as from `int` or an Enum,
    counts if it quotes the reply. Before the first reply, it is something else that fails to parse.
    """
    if isinstance(error, BaseExceptionGroup):
        return all(_is_assertion(one) or _is_parse_error(one, sample, has_llm=has_llm) for one in error.exceptions)
    replies = [turn.reply.strip() for turn in sample.turns if turn.reply is not None]
    if isinstance(error, UnicodeError) or (has_llm and not replies):
        return False
    if any(_PARSE_ERROR.search(kind.__name__) for kind in type(error).__mro__):
        return True
    return isinstance(error, ValueError) and any(reply and repr(reply[:40])[1:-1] in str(error) for reply in replies)


def _failed_assertion(error: BaseException, explanation: str, root: Path) -> CheckRecord:
    """Return a failed assertion as a check, with its place and its text."""
    frames = _frames(error)
    own = [frame for frame in frames if _is_under(frame.filename, root)] or frames
    frame = own[-1] if own else traceback.FrameSummary("", 0, "", line="")
    place = f"{relative_path(Path(frame.filename), root)}:{frame.lineno}"
    # Below the message and the comparison, pytest adds indented lines that explain them.
    lines = [line for line in explanation.splitlines() if line and not line[0].isspace()]
    reason = "; ".join(line.removeprefix("assert ") for line in lines) or frame.line or type(error).__name__
    # Named by its text and that of the calls which led to it, since line numbers move.
    rule = " > ".join(_whole_text(step).removeprefix("assert ") for step in own)
    rules = {rule: False}
    if (sought := _texts_sought(explanation, own)) and sought != _SOUGHT.findall(rule.replace('"', "'")):
        rules[f"{rule}{LOOKING_FOR}{', '.join(sought)}"] = False
    data = {"source": frame.line, "place": place, "explanation": explanation, RULES: rules}
    return CheckRecord(ASSERT, Outcome.FAIL, f"{shorten(reason, 300)} (at {place})", data=data)


def _texts_sought(explanation: str, frames: Sequence[traceback.FrameSummary]) -> list[str]:
    """Return the test's own texts that a failed `in` or `not in` was looking for.

    In a loop, a helper or an `and`, one statement checks several texts, and each can fail by itself.
    """
    source = "".join(line for frame in frames for line in linecache.getlines(frame.filename)).replace('"', "'")
    return [text for text in _SOUGHT.findall(explanation.partition("assert ")[2]) if text in source]


def _whole_text(frame: traceback.FrameSummary) -> str:
    """Return a frame's whole statement on one line. Its first line alone may be no more than `assert (`."""
    first = frame.lineno or 0
    numbers = range(first, (frame.end_lineno or first) + 1)
    return " ".join(linecache.getline(frame.filename, number).strip() for number in numbers)


def _is_under(filename: str, root: Path) -> bool:
    """Return whether a file is the project's own."""
    return Path(filename).is_relative_to(root) and is_users_file(filename)


def _frames(error: BaseException) -> traceback.StackSummary:
    """Return the frames of an exception's traceback."""
    return traceback.extract_tb(error.__traceback__)
