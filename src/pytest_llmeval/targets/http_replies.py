"""The HTTP target's response: JSON, plain text, server-sent events or JSON lines."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..core.errors import CallError, SetupError
from ..core.messages import Reply
from ..core.text import shorten
from ..core.vocabulary import as_list
from .wire import Response

FORMATS = ("json", "text", "sse", "ndjson")
_PATHS = ("reply", "context", "sources", "conversation_id", "done")
_LINE_END = re.compile(r"\r\n|\r|\n")  # str.splitlines would also split at U+2028 inside a reply


class _Unusable(Exception):
    """Why the response holds no reply."""


class ReplyReader:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        import jmespath

        self._format, self._stream = settings.get("format"), settings.get("stream")
        self._paths = {}
        for name in filter(settings.__contains__, _PATHS):
            try:
                self._paths[name] = jmespath.compile(settings[name])
            except jmespath.exceptions.JMESPathError:
                raise SetupError(f"`{name}` is not a JMESPath, such as data.answer: {settings[name]}") from None

    def read(self, response: Response) -> tuple[Reply, object]:
        """The reply, and the conversation's id if the response names one."""
        kind = self._format or _format_of(response, expects_data="reply" in self._paths)
        events: list[Any] = []
        pieces: list[str] = []
        try:
            for event in self._events(kind, response.text):
                events.append(event)
                if kind in ("sse", "ndjson") and isinstance(event, dict) and _is_error(event):
                    raise _Unusable(f"the stream reported an error: {shorten(json.dumps(event), 200)}")
                pieces += self._piece(event)
            text = self._joined(pieces)
            if "done" in self._paths and not any(self._found("done", events)):
                raise _Unusable("the response ended before `done` was true")
            reply = Reply(text, context=self._texts("context", events), sources=self._texts("sources", events))
            return reply, next(reversed(self._found("conversation_id", events)), None)
        except _Unusable as problem:
            start = shorten(response.text, 400) or "(no body)"
            partial = Reply("".join(pieces)) if pieces else None
            raise CallError(f"{problem}. The response starts: {start}", partial=partial) from None

    def _events(self, kind: str, body: str) -> Iterator[Any]:
        if kind == "html":
            raise _Unusable("the response is a web page. Use `type: browser`, or `format: text` to judge its source")
        if kind == "text":
            yield body
        elif kind == "json":
            yield _json(body)
        elif kind == "ndjson":
            yield from (_json(line) for line in _LINE_END.split(body) if line.strip())
        else:
            for name, data in _server_sent(body):
                if name == "error":
                    raise _Unusable(f"the stream reported an error: {shorten(data, 200)}")
                if data.strip() == "[DONE]":
                    return
                if "reply" in self._paths:
                    yield _json(data) if data.lstrip().startswith(("{", "[", '"')) else None
                elif name in ("", "message", "token", "delta", "chunk", "text"):
                    yield _json(data) if re.match(r'\{\s*".*\}$|".*"$', data) else data

    def _piece(self, event: Any) -> list[str]:
        if "reply" not in self._paths:
            if not isinstance(event, str):
                raise _Unusable("the response is JSON. Set `reply` to the path of the answer in it")
            return [event]
        found = self._found("reply", [event])
        if found and isinstance(found[0], dict | list):
            raise _Unusable("`reply` finds a list or a mapping, not text. Point it at one field, or use to_string()")
        return [value if isinstance(value, str) else json.dumps(value) for value in found]

    def _joined(self, pieces: list[str]) -> str:
        if not pieces:
            path = self._paths.get("reply")
            raise _Unusable(f"`reply: {path.expression}` finds nothing" if path else "the stream has no text")
        pieces = [piece for piece in pieces if piece] or [""]
        if self._stream == "snapshots":
            return pieces[-1]
        if self._stream is None and len(set(pieces)) > 1:
            grows = len(pieces) > 2 and all(b.startswith(a) for a, b in itertools.pairwise(pieces))
            if grows or (len(pieces) > 2 and pieces[-1] == "".join(pieces[:-1])):
                raise _Unusable("events repeat earlier text. Set `stream: snapshots` to take the last, or `deltas`")
        return "".join(pieces)

    def _texts(self, name: str, events: list[Any]) -> tuple[str, ...] | None:
        if name not in self._paths:
            return None
        found = self._found(name, events)
        if not found:
            raise _Unusable(f"`{name}: {self._paths[name].expression}` finds nothing. If it may, end it with || `[]`")
        items = (item for value in found for item in as_list(value))
        return tuple(dict.fromkeys(i if isinstance(i, str) else json.dumps(i, ensure_ascii=False) for i in items))

    def _found(self, name: str, events: list[Any]) -> list[Any]:
        if name not in self._paths:
            return []
        try:
            return [value for value in map(self._paths[name].search, events) if value is not None]
        except (ValueError, TypeError) as error:  # JMESPath's errors are ValueErrors
            raise _Unusable(f"`{name}` cannot be applied: {shorten(str(error), 200)}") from None


def _format_of(response: Response, *, expects_data: bool) -> str:
    """Servers often label a stream as plain text or as JSON, so the body has a say."""
    kind, start = response.content_type, response.text.lstrip()
    if "event-stream" in kind or re.match(r"(data|event):.*(\r?\n(data|event|id):.*)*\r?\n\r?\n", start):
        return "sse"
    if re.search("ndjson|jsonl|json-?lines", kind) or (expects_data and re.match(r"\{.*\}\s*\n\{", start)):
        return "ndjson"
    if "json" in kind or expects_data:
        return "json"
    return "html" if "html" in kind and start.startswith("<") else "text"


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise _Unusable(f"this is not valid JSON: {shorten(text, 80) or '(nothing)'}") from None


def _is_error(event: Mapping[str, Any]) -> bool:
    return bool(event.get("error")) or "error" in (event.get("type"), event.get("event"))


def _server_sent(body: str) -> Iterator[tuple[str, str]]:
    name = ""
    data: list[str] = []
    for line in [*_LINE_END.split(body), ""]:
        field, _, value = line.partition(":")
        if not line:
            if data or name == "error":
                yield name, "\n".join(data)
            name, data = "", []
        elif field == "event":
            name = value.strip()
        elif field == "data":
            data.append(value.removeprefix(" "))
