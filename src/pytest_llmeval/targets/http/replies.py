"""Read the HTTP target's response: JSON, plain text, server-sent events or JSON lines."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from ...core.errors import CallError, SetupError
from ...core.model.messages import Reply, ToolCall
from ...core.registry import as_list
from ...core.text import shorten
from ...core.tools.reading import read_tool_calls
from ..transport.client import Response
from ..transport.faults import says_something
from . import protocols
from .endings import finish_reason_in, has_failed_status, is_error, parts_of
from .streams import EventParser, LineSplitter, ServerEvent, joined_calls, joined_fragments, lines_of, server_sent

FORMATS = ("json", "text", "sse", "ndjson")
_PATHS = ("reply", "context", "sources", "tool_calls", "conversation_id", "done")
# without a `reply` setting, events with these names hold the reply
_TEXT_EVENTS = ("message", "token", "delta", "chunk", "text")
_STARTS_AS_EVENTS = re.compile(r"(?:(?:data|event|id|retry|):[^\r\n]*+(?:\r\n|\r|\n))++[\r\n]")
_DATA_LINE = re.compile(r"(?:^|[\r\n])(?:data|event):")


class _Unusable(Exception):
    """Raised when the response holds no usable reply."""


class _Event(NamedTuple):
    """A whole response, a line of JSON, or a server-sent event, which alone has a name."""

    data: Any
    name: str | None = None
    is_parsed: bool = True  # False where an event's data is bare text


class _Path:
    """A JMESPath from the settings. If it mentions `event`, that key holds the name of a server-sent event."""

    def __init__(self, setting: str, expression: str) -> None:
        import jmespath

        try:
            self._compiled = jmespath.compile(expression)
        except jmespath.exceptions.JMESPathError:
            raise SetupError(f"`{setting}` is not a JMESPath, such as data.answer: {expression}") from None
        self.setting, self.expression = setting, expression
        self.reads_name = bool(re.search(r"(?<![\w.'])event(?![\w.\['])", expression))

    def found_in(self, event: _Event) -> Any:
        """Return what the path finds in one event, or None."""
        data = event.data
        if self.reads_name and event.name:
            fields = data if isinstance(data, dict) else {"data": data}
            data = {"event": event.name, **fields}
        elif not event.is_parsed:
            return None
        try:
            found = self._compiled.search(data)
        except (ValueError, TypeError) as error:  # JMESPath's errors are ValueErrors
            raise _Unusable(f"`{self.setting}` cannot be applied: {shorten(str(error), 200)}") from None
        if found is False and self.reads_name:  # what `event == 'token' && text` gives for the other events
            return None
        return found

    def all_in(self, events: list[_Event]) -> list[Any]:
        """Return what the path finds in each event that has it."""
        return [value for value in map(self.found_in, events) if value is not None]

    def items_in(self, events: list[_Event]) -> list[Any]:
        """Return all items that the path finds, as one list. It is an error if no event has the path."""
        found = self.all_in(events)
        if not found:
            raise _Unusable(
                f"`{self.setting}: {self.expression}` finds nothing. If the response may lack this field, end the "
                "path with || `[]`"
            )
        return [item for value in found for item in as_list(value)]


class ReplyReader:
    """Finds the reply in a response, by the target's settings."""

    def __init__(self, settings: Mapping[str, Any], notify: Callable[[str], None]) -> None:
        self._notify = notify
        self._format, self._stream = settings.get("format"), settings.get("stream")
        self._paths = {name: _Path(name, settings[name]) for name in _PATHS if name in settings}

    def read(self, response: Response) -> tuple[Reply, object]:
        """Return the reply, and the conversation's id if the response names one."""
        kind = self._format or _format_of(response, expects_data="reply" in self._paths)
        events: list[_Event] = []
        texts: dict[str | None, list[str]] = {}  # the pieces of the reply, by A2A's artifact
        try:
            stream = self._events(kind, response.text)
            for event in stream:
                events.append(event)
                self._require_no_error(event, kind)
                self._add_text(event, texts)
                if self._is_done(event):
                    break
            is_done = bool(events) and self._is_done(events[-1])
            for event in _readable(stream):
                events.append(event)
                self._require_no_error(event, kind)
                if protocols.replacement(event.data) is not None:
                    self._add_text(event, texts)
            if "done" not in self._paths and (state := protocols.unfinished_task(event.data for event in events)):
                raise _Unusable(f"the response ended while the task was still `{state}`")
            pieces = list(itertools.chain(*texts.values()))
            only_calls_tools = not pieces and any(map(self._has_tool_calls, events))
            text = "" if only_calls_tools else self._joined(pieces)
            if "done" in self._paths and not is_done:
                raise _Unusable("the response ended before `done` was true")
            if kind == "json":
                self._examine_errors_beside_the_reply(events[0])
            return self._with_details(Reply(text), events), self._chat_id(events)
        except _Unusable as problem:
            start = shorten(response.text, 400) or "(no body)"
            partial = Reply("".join(itertools.chain(*texts.values()))) if texts else None
            raise CallError(f"{problem}. The response starts: {start}", partial=partial) from None

    def end_watcher(self) -> Callable[[bytes], bool]:
        """Return a function that takes a stream piece by piece, and says when its last event has come."""
        splitter, parser = LineSplitter(), EventParser()

        def ends(line: str) -> bool:
            with contextlib.suppress(_Unusable):  # `read` will report it
                if sent := parser.take(line):
                    return _is_last(sent) or ("done" in self._paths and self._is_done(self._parsed(sent)))
                if "done" in self._paths and line.startswith("{"):
                    return self._is_done(_Event(_json(line)))
            return False

        return lambda chunk: self._format != "text" and any(map(ends, splitter.take(chunk)))

    def _events(self, kind: str, body: str) -> Iterator[_Event]:
        """Yield the events of a response. A response that is not a stream is a single event."""
        if kind == "html":
            fix = "Use `type: browser`, or `format: text` to judge its source"
            raise _Unusable(f"the response is a web page. {fix}")
        if kind == "text":
            yield _Event(body)
        elif kind == "json":
            yield _Event(_json(body))
        elif kind == "ndjson":
            yield from (_Event(_json(line)) for line in lines_of(body) if line.strip())
        else:
            for sent in server_sent(body):
                if _is_last(sent):
                    yield _Event(None, sent.name, is_parsed=False)  # `done` may look for its name
                    return
                yield self._parsed(sent)

    def _require_no_error(self, event: _Event, kind: str) -> None:
        """Raise if the event reports a failed run or an error of the stream. A tool's error is neither."""
        if status := protocols.failed_run(event.data):
            raise _Unusable(f"the bot's run ended as `{status}`: {shorten(_as_text(event.data), 300)}")
        if kind not in ("sse", "ndjson"):
            return
        ends_badly = has_failed_status(event.data) and self._is_done(event)
        if (ends_badly or is_error(event.name, event.data)) and not self._has_tool_calls(event):
            raise _Unusable(f"the stream reported an error: {shorten(_as_text(event.data), 200)}")

    def _examine_errors_beside_the_reply(self, event: _Event) -> None:
        """Raise for a provider's `error` in a JSON response, and warn of the bot's own.

        A provider's error means half a reply. A bot's own may go with the very refusal that a case expects.
        """
        for part in parts_of(event.data):
            if not says_something(part.get("error")):
                continue
            if part is not event.data or part.get("object") == "response":
                raise _Unusable(f"the provider reported an error: {shorten(_as_text(part['error']), 200)}")
            if not any("error" in path.expression for path in self._paths.values()):
                self._notify(
                    "An HTTP target's response has both a reply and an `error`. The reply was checked as usual. To "
                    "treat such a response as an ERROR, set `done: '!error'`."
                )

    def _parsed(self, sent: ServerEvent) -> _Event:
        """Parse a server-sent event's data as JSON, or keep it as bare text."""
        data = sent.data or ""
        reply = self._paths.get("reply")
        if sent.name == "error":
            return _Event(data, sent.name)
        if reply and data.lstrip().startswith("{" if reply.reads_name else ("{", "[", '"')):
            return _Event(_json(data), sent.name)
        if not reply and sent.name in _TEXT_EVENTS:
            if re.match(r'\{\s*".*\}$|".*"$', data):
                return _Event(_json(data), sent.name)
        elif data.lstrip().startswith(("{", "[", '"')):
            with contextlib.suppress(_Unusable):  # a piece of bare text can start like JSON
                return _Event(_json(data), sent.name)
        event = _Event(sent.data, sent.name, is_parsed=False)
        if sent.is_cut and self._piece(event):
            raise _Unusable("the stream ended in the middle of an event")
        return event

    def _is_done(self, event: _Event) -> bool:
        """Return whether the `done` path is true for this event."""
        return "done" in self._paths and bool(self._paths["done"].found_in(event))

    def _add_text(self, event: _Event, texts: dict[str | None, list[str]]) -> None:
        """Add the event's text to the pieces so far, or put it in their place if the event is a replacement."""
        if (replacement := protocols.replacement(event.data)) is not None:
            texts.clear()
            texts[None] = [replacement]
        elif piece := self._piece(event):
            artifact, replaces = protocols.artifact_update(event.data)
            if replaces:
                texts[artifact] = piece
            else:
                texts.setdefault(artifact, []).extend(piece)

    def _piece(self, event: _Event) -> list[str]:
        """Return the text in this event, as a list of one or none."""
        if "reply" in self._paths:
            found = self._paths["reply"].all_in([event])
            if found and isinstance(found[0], dict | list):
                fix = "Point it at one field, or use to_string()"
                raise _Unusable(f"`reply` finds a list or a mapping, not text. {fix}")
            return list(map(_as_text, found))
        if event.name and (event.name not in _TEXT_EVENTS or event.data is None):
            return []
        if not isinstance(event.data, str):
            raise _Unusable("the response is JSON. Set `reply` to the path of the answer in it")
        return [event.data]

    def _joined(self, pieces: list[str]) -> str:
        """Join the pieces of text, as deltas or as snapshots."""
        if not pieces:
            path = self._paths.get("reply")
            raise _Unusable(f"`reply: {path.expression}` finds nothing" if path else "the stream has no text")
        pieces = [piece for piece in pieces if piece] or [""]
        if self._stream == "snapshots":
            return pieces[-1]
        if self._stream is None and len(set(pieces)) > 1 and len(pieces) > 2:
            grows = all(later.startswith(earlier) for earlier, later in itertools.pairwise(pieces))
            if grows or pieces[-1] == "".join(pieces[:-1]):
                raise _Unusable(
                    "the stream's events repeat earlier text. Set `stream: snapshots` to use only the last event, or "
                    "`stream: deltas` to join them all"
                )
        return "".join(pieces)

    def _with_details(self, reply: Reply, events: list[_Event]) -> Reply:
        """Return the reply with its finish reason, context, sources and tool calls."""
        details: dict[str, Any] = {"finish_reason": finish_reason_in(event.data for event in events)}
        for name in ("context", "sources"):
            if name in self._paths:
                details[name] = tuple(dict.fromkeys(map(_as_text, self._paths[name].items_in(events))))
        if "tool_calls" in self._paths:
            details["tool_calls"] = self._tool_calls(events)
        return dataclasses.replace(reply, **details)

    def _has_tool_calls(self, event: _Event) -> bool:
        """Return whether the `tool_calls` path finds something in this event."""
        return "tool_calls" in self._paths and event.name != "error" and bool(self._paths["tool_calls"].found_in(event))

    def _tool_calls(self, events: list[_Event]) -> tuple[ToolCall, ...]:
        """Return the tool calls in all events, each once."""
        path = self._paths["tool_calls"]
        items = path.items_in(events)
        lists = [found for found in path.all_in(events) if isinstance(found, list) and found]
        if self._stream == "snapshots" and lists and all(b[: len(a)] == a for a, b in itertools.pairwise(lists)):
            items = lists[-1]
        is_stream = len(events) > 1
        calls = read_tool_calls(joined_fragments(items) if is_stream else items, self._notify)
        return joined_calls(calls, is_stream=is_stream)

    def _chat_id(self, events: list[_Event]) -> object:
        """Return the last conversation id in the events, or None."""
        found = self._paths["conversation_id"].all_in(events) if "conversation_id" in self._paths else []
        return found[-1] if found else None


def _readable(events: Iterator[_Event]) -> Iterator[_Event]:
    """Yield events up to the first unreadable one: after `done`, we may have hung up in the middle of an event."""
    with contextlib.suppress(_Unusable):
        yield from events


def _format_of(response: Response, *, expects_data: bool) -> str:
    """Return the response's format.

    Servers often label a stream as plain text or as JSON, so the body is examined too.
    """
    kind, start = response.content_type, response.text.lstrip()
    if "event-stream" in kind or (_STARTS_AS_EVENTS.match(start) and _DATA_LINE.search(start)):
        return "sse"
    if re.search("ndjson|jsonl|json-?lines", kind) or (expects_data and re.match(r"\{.*\}\s*\n\{", start)):
        return "ndjson"
    if "json" in kind or expects_data:
        return "json"
    return "html" if "html" in kind and start.startswith("<") else "text"


def _json(text: str) -> Any:
    """Parse JSON, or raise _Unusable."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise _Unusable(f"this is not valid JSON: {shorten(text, 80) or '(nothing)'}") from None


def _as_text(value: Any) -> str:
    """Return text as it is, and any other value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _is_last(sent: ServerEvent) -> bool:
    """Return whether this is the `[DONE]` event that ends an OpenAI-style stream."""
    return (sent.data or "").strip() == "[DONE]" and sent.name != "error"
