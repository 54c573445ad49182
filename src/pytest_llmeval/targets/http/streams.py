"""Splits a stream into its events, and joins the events that tell of one tool call."""

from __future__ import annotations

import codecs
import dataclasses
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...core.model.messages import ToolCall

_LINE_END = re.compile(r"\r\n|\r|\n")  # str.splitlines would also split at U+2028 inside a reply


class ServerEvent(NamedTuple):
    """One server-sent event."""

    name: str
    data: str | None  # None if it has only a name
    is_cut: bool = False  # the stream ended within its last line


class EventParser:
    """Gathers lines into server-sent events, by the rules of the HTML standard."""

    def __init__(self) -> None:
        self._name = ""
        self._data: list[str] = []

    def take(self, line: str) -> ServerEvent | None:
        """Read one line, and return the event that it ends, if any."""
        field, _, value = line.partition(":")
        if field == "event":
            self._name = value.strip()
        elif field == "data":
            self._data.append(value.removeprefix(" "))
        elif line.startswith('{"error"'):  # a server that fails may write its error with no field's name
            return ServerEvent("error", line)
        elif not line and (self._name or self._data):
            event = ServerEvent(self._name or "message", "\n".join(self._data) if self._data else None)
            self._name, self._data = "", []
            return event
        return None


class LineSplitter:
    """Splits a stream into lines while it arrives."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
        self._unfinished: list[str] = []
        self._after_return = False  # a piece can end between \r and \n

    def take(self, chunk: bytes) -> list[str]:
        """Read one chunk, and return the lines that it completes."""
        text = self._decoder.decode(chunk)
        if self._after_return:
            text = text.removeprefix("\n")
        self._after_return = text.endswith("\r")
        *whole, rest = lines_of(text)
        if whole:
            whole[0] = "".join(self._unfinished) + whole[0]
            self._unfinished = []
        self._unfinished.append(rest)
        return whole


def lines_of(text: str) -> list[str]:
    """Split text at CR, LF and CRLF only."""
    return _LINE_END.split(text)


def server_sent(body: str) -> Iterator[ServerEvent]:
    """Yield the server-sent events in a body.

    The standard drops a last event that no blank line follows. That would lose text in silence, so it is kept.
    """
    parser = EventParser()
    lines = lines_of(body)
    yield from filter(None, map(parser.take, lines))
    if last := parser.take(""):
        yield last._replace(is_cut=lines[-1].startswith("data"))


def joined_calls(mentions: Iterable[ToolCall], *, is_stream: bool) -> tuple[ToolCall, ...]:
    """Join the mentions of each tool call into one call. Only a stream's mentions are joined without an id."""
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
    """Remove from `waiting`, and return, the earlier mentions of a call that now has its result.

    A mention's arguments may not be known yet.
    """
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
    """Return the calls with their step numbers.

    A call that starts before an earlier one has its result is made in parallel with it.
    """
    if not results_at:
        return tuple(calls.values())
    numbered, step, busy_until = [], 0, -1
    for number in sorted(calls):
        if number > busy_until:
            step += 1
        busy_until = max(busy_until, results_at.get(number, number))
        numbered.append(dataclasses.replace(calls[number], step=step))
    return tuple(numbered)
