"""What differs between a case that got worse and its baseline: a reply, a tool call or an accuracy."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ...core.excerpts import excerpts
from ...core.meaning import estimate_change
from ...core.model.records import NOT_PASSED, CheckRecord, Record, Sample, TurnRecord
from ...core.text import shorten
from ..analysis.changed_replies import is_same_reply
from ..run import Compared
from .entry import calls_as_text

NOTHING_DIFFERS = "The replies have not changed. The cause may be a check, the judge or a review."
_MOST = 3
_NO_CALL = "(no tool call)"


class Difference(NamedTuple):
    """One part of a result beside the same part in the baseline."""

    kind: Literal["reply", "tool calls", "accuracy"]
    old: str | None  # None if the baseline did not keep it
    new: str
    turn: int = 0  # an index into the turns of the failing sample


def failing_sample(record: Record) -> Sample:
    """Return the sample that shows what went wrong. Under `min_pass`, a case that passed can have one too."""
    shown = record.shown_sample
    return next((sample for sample in (shown, *record.all_samples()) if sample.outcome in NOT_PASSED), shown)


def differences(record: Record, compared: Compared) -> list[Difference]:
    """Return what differs from the baseline, with the likeliest cause of the failure first.

    A check on one turn points to that turn. An `overall` check or an `assert` may have read any turn.
    """
    if experiment := record.details.get("classification"):
        old = compared.old_accuracy
        return [Difference("accuracy", None if old is None else f"{old:.1%}", f"{experiment['accuracy']:.1%}")]
    turns = failing_sample(record).turns
    if not turns:
        return []
    broken = _broken_turn(turns, compared)
    names = [check.name for check in _broken_checks(turns[broken], compared)]
    is_about_calls = any("tool" in name for name in names)
    found = [one for index in range(len(turns)) for one in _in_turn(turns, index, compared)]
    if names and not any(name.startswith(("overall", "assert")) for name in names):
        found = [one for one in found if one.turn == broken] or found
    if not is_about_calls and any(one.old is not None for one in found):
        found = [one for one in found if one.old is not None or one.kind == "reply"]

    def likeliest_first(one: Difference) -> tuple[bool, float]:
        return (one.kind == "tool calls") != is_about_calls, -estimate_change(one.old or one.new, one.new).score

    return sorted(found, key=likeliest_first)[:_MOST]


def reason_for_change(record: Record, compared: Compared) -> str:
    """Return the reasons of the checks that broke. The record's own reason may be that of a known failure."""
    turns = failing_sample(record).turns if record.kind != "classification" else []
    checks = _broken_checks(turns[_broken_turn(turns, compared)], compared) if turns else []
    reasons = (check.reason if check.name == "assert" else f"{check.name}: {check.reason}" for check in checks)
    return "; ".join(reasons) or record.reason


def labelled_differences(record: Record, compared: Compared, limit: int) -> Iterator[tuple[str, str]]:
    """Yield the differences and the reason as lines of at most `limit` characters, each with its label."""
    turns, found = failing_sample(record).turns, differences(record, compared)
    for index, one in enumerate(found):
        if one.kind != "accuracy" and (index == 0 or one.turn != found[index - 1].turn):
            yield f"turn {one.turn + 1}" if len(turns) > 1 else "prompt", shorten(turns[one.turn].prompt, limit)
        old, new = excerpts("(not kept in the baseline)" if one.old is None else one.old, one.new, limit)
        subject = "" if one.kind == "reply" else f"{one.kind} "
        yield f"{subject}{'on the control' if compared.is_control else 'before'}", old
        yield f"{subject}now", new
    if not found and turns and compared.old_reply:
        yield "note", NOTHING_DIFFERS
    if reason := reason_for_change(record, compared):
        yield "why", shorten(reason, 2 * limit)


def _broken_turn(turns: list[TurnRecord], compared: Compared) -> int:
    """Return the index of the turn whose check broke."""
    return min(compared.turn, len(turns) - 1) % len(turns)


def _broken_checks(turn: TurnRecord, compared: Compared) -> list[CheckRecord]:
    """Return a turn's checks that passed in the baseline and do not now, or else all that do not pass."""
    failed = [check for check in turn.checks if check.outcome in NOT_PASSED]
    return [check for check in failed if any(n.startswith(check.name) for n in compared.broken_checks)] or failed


def _in_turn(turns: list[TurnRecord], index: int, compared: Compared) -> Iterator[Difference]:
    """Yield the tool calls and the reply of one turn, if they differ from the baseline's."""
    calls, reply = calls_as_text(turns[index]), turns[index].reply or ""
    if compared.old_calls is None:
        if calls:
            yield Difference("tool calls", None, calls, index)
    elif (old_calls := "".join(compared.old_calls[index : index + 1])) != calls:
        yield Difference("tool calls", old_calls or _NO_CALL, calls or _NO_CALL, index)
    is_broken, old = index == _broken_turn(turns, compared), compared.old_reply
    if not (is_broken and old):
        olds = compared.old_replies  # a single old reply is that of the last turn
        old = dict(enumerate(olds, len(turns) - 1 if len(olds) == 1 else 0)).get(index)
    if (is_broken and bool(reply)) if old is None else not is_same_reply(old, reply):
        yield Difference("reply", old, reply, index)
