"""Split a stream into its events, and join the events that describe one tool call."""

from __future__ import annotations

import codecs
import dataclasses
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ...core.model.messages import ToolCall
from ...core.tools.reading import parsed_arguments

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


def joined_fragments(items: Iterable[Any]) -> list[Any]:
    """Join the items in which a stream sends one call's name and the pieces of its arguments, by id or else by index.

    An item with a result or an error stays apart, and gets its call's name: its place shows what ran in parallel.
    """
    mentions: list[Any] = []
    latest: dict[tuple[str, str], dict[str, Any]] = {}  # each call's last mention, by id and by index
    for given in items:
        if not isinstance(given, dict):
            mentions.append(given)
            continue
        item = _flattened(given)
        keys = [(name, str(item[name])) for name in ("id", "call_id", "index") if item.get(name) not in (None, "")]
        earlier = latest.get(keys[0]) if keys else None
        if earlier and _continues(earlier, item):
            _extend(earlier, item)
        else:
            if earlier and _is_answered(item) and not item.get("name"):
                item["name"] = earlier.get("name")
            latest |= dict.fromkeys(keys, item)
            mentions.append(item)
    return mentions


def _flattened(item: dict[str, Any]) -> dict[str, Any]:
    """Return a copy with the name and the `arguments` at the top, from OpenAI's, LangChain's or Anthropic's form."""
    flat = dict(item)
    if isinstance(flat.get("function"), dict):
        flat |= {"arguments": None, **flat.pop("function")}
    for name in ("args", "input"):
        if name in flat and "arguments" not in flat:
            flat["arguments"] = flat.pop(name)
    return flat


def _is_answered(mention: dict[str, Any]) -> bool:
    """Return whether a mention of a call has its result or its error."""
    return mention.get("result") is not None or bool(mention.get("error"))


def _continues(call: dict[str, Any], item: dict[str, Any]) -> bool:
    """Return whether an item belongs to the call of its id or index. Some servers give two calls the same one."""
    if _is_answered(call):  # then only its end can follow, or the result after a preliminary one
        return not (item.get("name") or item.get("arguments"))
    if _is_answered(item):
        return False
    if not item.get("name"):
        return True
    if item["name"] != call.get("name"):
        return False
    so_far = call.get("arguments")
    if not so_far:
        return bool(item.get("id") or item.get("arguments"))
    is_unfinished = isinstance(so_far, str) and not (so_far.rstrip().endswith("}") and _is_json_object(so_far))
    if is_unfinished or not item.get("id"):
        return is_unfinished
    return not item.get("arguments") or parsed_arguments(item["arguments"]) == parsed_arguments(so_far)


def _extend(call: dict[str, Any], item: dict[str, Any]) -> None:
    """Add an item's fields to its call. Arguments as text are appended, unless they repeat the whole."""
    so_far, piece = call.get("arguments"), item.pop("arguments", None)
    call |= {name: value for name, value in item.items() if value not in (None, "")}
    if isinstance(piece, str) and isinstance(so_far, str) and not (piece == so_far and _is_json_object(piece)):
        call["arguments"] = so_far + piece
    elif piece or (piece is not None and so_far is None):
        call["arguments"] = piece


def _is_json_object(text: str) -> bool:
    """Return whether the text is a whole JSON object."""
    return isinstance(parsed_arguments(text), dict)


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
