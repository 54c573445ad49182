"""The notes beside a verdict."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...core.model.records import NOT_PASSED, CheckRecord, Outcome, Record, TurnRecord
from ...core.text import shorten
from ...core.tools.trajectory import call_line
from ...results.run import Change, RunResults
from ..failure_text import origin_of, reference_of

_LONGEST_MESSAGE = 300


def output_of(record: Record) -> str:
    """Return the reply for the output column.

    The part that came before an error is left out, since a later run might judge it as a whole reply.
    """
    turns = record.shown_sample.turns
    return (turns[-1].reply_or_buttons or "") if turns and not turns[-1].error else ""


def notes_on(record: Record, run: RunResults) -> str:
    """Return the text of a record's notes cell."""
    turns = record.shown_sample.turns
    lines = list(_conversation(turns)) if "user" in record.details else [line for t in turns for line in _turn(t)]
    if len(record.samples) > 1 and record.is_judged:
        needed = record.min_pass or len(record.samples)
        lines.insert(0, f"{record.passes} of {len(record.samples)} passed, {needed} needed")
    if record.review:
        lines[:0] = [record.review.in_words, *(f"The reviewed reply was: {old}" for old in record.review.replies)]
    elif record.reason and not any(turn.outcome is record.outcome and _has_cause(turn) for turn in record.turns()):
        lines.insert(0, record.reason)  # a skip, a fixture's error, or a case with no checks
    if record.outcome in NOT_PASSED and (excuse := record.xfail or record.tolerated):
        lines.append(f"{'Expected to fail' if record.xfail else 'Tolerated'}: {excuse}")
    lines += origin_of(record)
    compared = run.compared.get(record.nodeid)
    if compared and compared.change is not Change.UNCHANGED:
        lines.append(
            f"Against the {compared.source}: {compared.change}{f' (was {compared.was})' if compared.was else ''}"
        )
    return "\n".join(lines)


def tool_lines(turn: TurnRecord) -> list[str]:
    """Return a line for each tool call of a turn."""
    return [f"Called {call_line(call)}" for call in turn.tool_calls]


def _has_cause(turn: TurnRecord) -> bool:
    """Tell whether a turn has an error or checks that explain its outcome."""
    return bool(turn.error or turn.checks)


def _conversation(turns: Sequence[TurnRecord]) -> Iterator[str]:
    """Yield the notes on a simulated conversation: its failures, the checks that passed, then the transcript."""
    for number, turn in enumerate(turns, 1):
        if turn.error:
            yield f"{Outcome.ERROR} in turn {number}: {turn.error}"
        yield from (f"{_check(check)} (turn {number})" for check in turn.checks if check.outcome is not Outcome.PASS)
    for turn in turns[-1:]:
        yield from (_check(check) for check in turn.checks if check.outcome is Outcome.PASS)
        if turn.reached_max_turns:
            yield "The conversation reached `max_turns`."
    for turn in turns:
        if turn.prompt:
            yield f"User: {shorten(turn.prompt, _LONGEST_MESSAGE)}"
        yield from tool_lines(turn)
        if turn.reply:
            yield f"Bot: {shorten(turn.reply, _LONGEST_MESSAGE)}"


def _check(check: CheckRecord) -> str:
    """Describe a check's outcome, with the reply that it compared this one with."""
    line = f"{check.outcome.in_words} {check.name}{f': {check.reason}' if check.reason else ''}"
    reference = check.outcome is not Outcome.PASS and reference_of(check)
    return f"{line}\nCompared with: {reference}" if reference else line


def _turn(turn: TurnRecord) -> Iterator[str]:
    """Yield the notes on one turn, with its failures first."""
    if turn.error:
        yield f"{Outcome.ERROR}: {turn.error}"
    yield from map(_check, sorted(turn.checks, key=lambda check: check.outcome is Outcome.PASS))
    if turn.reprompt and turn.reprompt.get("summary"):
        yield f"Reprompting: {turn.reprompt['summary']}"
    yield from tool_lines(turn)
    if turn.buttons:
        yield f"Buttons: {' | '.join(turn.buttons)}"
    if turn.screenshot:
        yield f"Screenshot: {turn.screenshot}"
    if turn.error and turn.reply:
        yield f"Partial reply: {turn.reply}"
    elif turn.cut_off:
        yield "The reply was cut off by the token limit."
