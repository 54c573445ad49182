"""Describes a result as text, for the terminal, JUnit and the results sheet."""

from __future__ import annotations

import itertools
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..core.model.details import WRONG_CALLS, CallRow, experiments_in
from ..core.model.records import CheckRecord, Outcome, Record, Sample, TurnRecord
from ..core.places import shown_path
from ..core.text import plural, printable, shorten
from ..core.tools.trajectory import call_line

_COLUMN = 56
_LABEL_WIDTH = 10
_LONGEST_TEXT = 8000
_MOST_MODEL_CALLS = 20


def origin_of(record: Record) -> list[str]:
    """Return the sentences that say a result was kept from an earlier run, or was retested."""
    sentences = []
    if record.kept:
        sentences.append(f"Kept from an earlier run, measured {record.measured_in_words}.")
    if record.failed_tries:
        sentences.append(f"Retested: try {record.failed_tries + 1}, after {plural(record.failed_tries, 'FAIL')}.")
    return sentences


def trajectory(turn: TurnRecord) -> list[str]:
    """Return a numbered line for each tool call of a turn."""
    return [f"{number}. {call_line(call)}" for number, call in enumerate(turn.tool_calls, 1)]


def call_rows(check: CheckRecord) -> list[CallRow]:
    """Return the rows of expected and actual calls that a `tool_calls` check stored.

    An extension's check may have such a name too, and store anything.
    """
    rows = (check.data or {}).get("calls")
    if not check.name.endswith("tool_calls") or not isinstance(rows, list):
        return []
    return rows if all(isinstance(row, dict) and row.keys() >= CallRow.__required_keys__ for row in rows) else []


def reference_of(check: CheckRecord) -> str | None:
    """Return the other reply that `same_meaning` or `no_worse` compared this one with."""
    data = check.data or {}
    is_compared = "against" in data and data.get("reference") and not data.get("is_reference")
    return str(data["reference"]) if is_compared else None


def side_by_side(check: CheckRecord) -> list[str]:
    """Lay out expected calls beside actual ones, with `>` at each step that went wrong. Other checks give no lines."""
    if not (calls := call_rows(check)):
        return []
    header: CallRow = {"expected": "expected", "actual": "actual", "parts": False}
    rows: list[CallRow] = [header, *calls]
    width = max(len(shorten(row["expected"], _COLUMN)) for row in rows)
    lines = []
    for row in rows:
        expected, actual = row["expected"] or "-", row["actual"] or "-"
        if not row["parts"]:
            lines.append(f"  {shorten(expected, _COLUMN):<{width}}  {shorten(actual, 200)}")
        elif len(expected) <= width:
            lines.append(f"> {expected:<{width}}  {actual}")
        else:  # whole, since the difference may be anywhere in it
            lines += [f"> {expected}", f"> {'':<{width}}  {actual}"]
    return lines


class CallNote(NamedTuple):
    """What to say beside one tool call of a sample."""

    name: str  # with the number that the checks' reasons use
    faults: list[str]


def call_notes(sample: Sample) -> list[list[CallNote]]:
    """Return a note for each tool call of each turn.

    A check on a turn numbers the calls of that turn. An `overall` check numbers those of the whole conversation.
    """
    checks = [(index, check) for index, turn in enumerate(sample.turns) for check in turn.checks]
    has_overall = any(check.name.startswith("overall") and "tool_call" in check.name for _, check in checks)
    faults: dict[tuple[int | None, int], list[str]] = defaultdict(list)
    for index, check in checks:
        wrong = (check.data or {}).get(WRONG_CALLS) if check.name.endswith("tool_calls") else None
        for number, why in wrong if isinstance(wrong, list) else ():
            faults[None if check.name.startswith("overall") else index, number].append(why)
    notes, in_all = [], itertools.count(1)
    for index, turn in enumerate(sample.turns):
        own = []
        for number, overall in zip(range(1, len(turn.tool_calls) + 1), in_all, strict=False):
            also = f" (call {overall} of the conversation)" if has_overall and overall != number else ""
            own.append(CallNote(f"call {number}{also}", [*faults[index, number], *faults[None, overall]]))
        notes.append(own)
    return notes


def failure_text(record: Record, folder: Path, comparison: Sequence[str] = ()) -> str:
    """Describe a record in full, as the text of a failed item. `comparison` says what changed, above the samples."""
    mode = f" ({record.mode})" if record.mode else ""
    lines = [record.place, *labelled("model", record.model + mode), *labelled("system", record.system)]
    if user := record.details.get("user"):
        lines += [*labelled("goal", user["goal"]), *labelled("persona", user["persona"])]
    lines += [*comparison, ""] if comparison else []
    for number, sample in enumerate(record.samples, 1):
        if len(record.samples) > 1:
            lines += ["", f"sample {number} of {len(record.samples)}: {sample.outcome.in_words}"]
        lines += _sample(sample, folder)
    if record.confirmations and record.outcome is Outcome.ERROR:
        lines += ["", "asked again", *_sample(record.shown_sample, folder)]
    if len(record.samples) != 1 or record.kind != "case":
        lines += ["", *labelled(record.outcome.in_words, record.reason)]
    if record.review:
        lines += labelled("review", f"{record.verdict}. {record.review.in_words}")
        lines += labelled("reviewed", "\n".join(record.review.replies))
    lines += labelled("note", " ".join(origin_of(record)))
    for experiment in experiments_in(record.details):
        lines += experiment.get("story", ())
    return printable("\n".join(lines))


def model_calls_text(record: Record, *, verbose: bool) -> str:
    """Show the model calls that --llm-capture logged, with their exact requests. Without `verbose`, only count them."""
    calls = record.details.get("calls", [])
    if not (calls and verbose):
        return f"This case made {plural(len(calls), 'model call')}. Add -v to see each request." if calls else ""
    lines = []
    for number, call in enumerate(calls[:_MOST_MODEL_CALLS], 1):
        origin = " (from the cache)" if call["cached"] else ""
        lines += labelled(f"model call {number}", f"{call['caller']} asked {call['model']}{origin}")
        lines += labelled("request", json.dumps(call["request"], ensure_ascii=False, indent=2, default=str))
        lines += [*labelled("response", call["response"]), *labelled(Outcome.ERROR, call["error"])]
    if len(calls) > _MOST_MODEL_CALLS:
        lines.append(f"and {len(calls) - _MOST_MODEL_CALLS:,} more in report.html")
    return printable("\n".join(lines))


def labelled(label: str, text: str | None) -> list[str]:
    """Return the lines of a text, with a label in front.

    Later lines carry a bar, so that a reply cannot pose as our output or as a command to a CI runner.
    """
    if not text:
        return []
    if len(text) > _LONGEST_TEXT:
        text = f"{text[:_LONGEST_TEXT]}… [{len(text) - _LONGEST_TEXT:,} more characters in results.jsonl]"
    first, *rest = text.replace("\r\n", "\n").split("\n")
    return [f"{label + ': ':<{_LABEL_WIDTH}}{first}", *(f"{'| ':>{_LABEL_WIDTH}}{line}" for line in rest)]


def _sample(sample: Sample, folder: Path) -> Iterator[str]:
    """Yield the lines of each turn of a sample."""
    for number, (turn, notes) in enumerate(zip(sample.turns, call_notes(sample), strict=True), 1):
        if len(sample.turns) > 1:
            yield f"turn {number}"
        yield from _turn(turn, notes, folder)


def _turn(turn: TurnRecord, notes: Sequence[CallNote], folder: Path) -> Iterator[str]:
    """Yield the lines for a turn's prompt, tool calls, reply and checks."""
    yield from labelled("context", turn.context)
    yield from labelled("pressed" if turn.is_press else "prompt", turn.prompt)
    yield from labelled("images", ", ".join(turn.images))
    yield from labelled("attached", ", ".join(turn.attachments))
    for call, note in zip(turn.tool_calls, notes, strict=True):
        yield from labelled("said", call.get("said"))
        yield from labelled(note.name, call_line(call))
        yield from labelled("wrong", "; ".join(note.faults))
    yield from labelled("partial" if turn.error else "reply", turn.reply)
    yield from labelled("buttons", " | ".join(turn.buttons or ()))
    if turn.reached_max_turns:
        yield from labelled("note", "the conversation was stopped here, at max_turns")
    if turn.cut_off and not turn.error:
        yield from labelled("note", "the reply was cut off by the token limit")
    if turn.reprompt:
        yield from labelled("reprompt", turn.reprompt.get("summary"))
    yield from labelled(Outcome.ERROR, turn.error)
    if turn.screenshot:
        yield from labelled("see", shown_path(folder / turn.screenshot))
    for check in turn.checks:
        yield from labelled(check.outcome.in_words, f"{check.name}: {check.reason}" if check.reason else check.name)
        if check.outcome is not Outcome.PASS:
            yield from labelled("against", reference_of(check))
        yield from labelled("calls", "\n".join(side_by_side(check)))
