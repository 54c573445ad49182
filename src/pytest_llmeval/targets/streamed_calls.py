"""A stream may tell of a tool call when it starts, while it runs and with its result. That is one call."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable

from ..core.messages import ToolCall


def joined_calls(mentions: Iterable[ToolCall], *, is_stream: bool) -> tuple[ToolCall, ...]:
    """Only a stream's mentions are joined without an id."""
    calls: dict[int, ToolCall] = {}  # by the number of their first mention
    unanswered: dict[tuple[str, str], list[int]] = {}
    results_at: dict[int, int] = {}
    for number, call in enumerate(mentions):
        waiting = unanswered.setdefault((call.id, call.name), [])
        calls[number] = call
        if call.result is None and call.error is None:
            if call.id or is_stream:
                waiting.append(number)
        elif starts := _starts_of(call, waiting, calls):
            told = [calls.pop(mention) for mention in (*starts, number)]
            arguments = next((one.arguments for one in reversed(told) if one.arguments), told[0].arguments)
            calls[starts[0]] = dataclasses.replace(call, arguments=arguments)
            results_at[starts[0]] = number
    return _with_steps(calls, results_at)


def _starts_of(answered: ToolCall, waiting: list[int], calls: dict[int, ToolCall]) -> list[int]:
    """Takes its earlier mentions out of `waiting`. A mention's arguments may not be known yet."""
    if not waiting:
        return []
    arguments = answered.arguments or calls[waiting[-1]].arguments
    fitting = [number for number in waiting if calls[number].arguments in (None, {}, arguments)]
    starts = fitting[:1]
    if answered.id:
        starts = fitting or waiting[-1:]
    waiting[:] = sorted(set(waiting) - set(starts))
    return starts


def _with_steps(calls: dict[int, ToolCall], results_at: dict[int, int]) -> tuple[ToolCall, ...]:
    """A call that starts before an earlier one has its result is made in parallel with it."""
    if not results_at:
        return tuple(calls.values())
    numbered, step, busy_until = [], 0, -1
    for number in sorted(calls):
        if number > busy_until:
            step += 1
        busy_until = max(busy_until, results_at.get(number, number))
        numbered.append(dataclasses.replace(calls[number], step=step))
    return tuple(numbered)
