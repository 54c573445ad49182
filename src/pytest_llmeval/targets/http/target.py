"""Send a prompt to an HTTP endpoint. Values go into parsed data, so no prompt can change the request's structure."""

from __future__ import annotations

import json
import re
import uuid
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from ...core.errors import CallError, SetupError
from ...core.model.messages import ChatState, Message, Reply, Request
from ...core.model.targets import Target, TargetSetup, TargetType
from ...core.registry import COUNT, TEXT, described, mapping_of
from ...core.secrets import map_strings
from ...core.templates import PLACEHOLDER, render
from ...core.text import shorten
from ..transport.client import MAX_REPLY_BYTES, HttpClient
from .protocols import ag_ui_messages, vercel_messages
from .replies import FORMATS, ReplyReader

_WHOLE_CHAT = {"messages", "vercel_messages", "ag_ui_messages"}
_BUILT_IN = {"prompt", "system", "context", "history", "images", "conversation_id", *_WHOLE_CHAT}
_FORM = "application/x-www-form-urlencoded"
_JSON_STRING_OR_PLACEHOLDER = re.compile(r'("(?:[^"\\]|\\.)*")|(\{\{[^{}"]+\}\})')


def own_vars(settings: Mapping[str, Any]) -> list[str]:
    """Return the placeholders that a case's `vars` or cells fill."""
    return sorted(_names(settings) - _BUILT_IN)


def _names(settings: Mapping[str, Any]) -> set[str]:
    """Return the names of all placeholders in the URL, the headers and the body."""
    names: set[str] = set()

    def note(text: str) -> str:
        names.update(name for escaped, name in PLACEHOLDER.findall(text) if not escaped)
        return text

    map_strings([settings.get(key) for key in ("url", "headers", "body")], note)
    return names


class RequestTemplate:
    """The address, headers and body of the settings, with their placeholders."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.names = _names(settings)
        self.method: str = settings.get("method", "POST" if "body" in settings else "GET").upper()
        self._url: str = settings["url"]
        self._headers: Mapping[str, str] = settings.get("headers", {})
        self._type = next(
            (value.lower() for name, value in self._headers.items() if name.lower() == "content-type"), ""
        )
        self._body = _parsed(settings.get("body"), self._type)
        if not self.names & {"prompt", *_WHOLE_CHAT}:
            raise SetupError('the prompt is never sent. Put it in `body`, as in body: {message: "{{prompt}}"}.')
        if "{{" in urlsplit(self._url).netloc:
            raise SetupError(
                "the host in `url` cannot be a placeholder. To take it from an environment variable, write ${NAME}."
            )

    def filled(self, request: Request, chat_id: object) -> tuple[str, dict[str, Any]]:
        """Fill in the placeholders, and return the URL and the options for `HttpClient.fetch`."""
        values = {
            "request_id": str(uuid.uuid4()),
            **request.vars,
            "prompt": request.prompt if "context" in self.names else request.message.text,
            "system": request.system or "",
            "context": request.context or "",
            "history": [message.as_openai() for message in request.history],
            "messages": request.as_openai(),
            "vercel_messages": vercel_messages(request, chat_id),
            "ag_ui_messages": ag_ui_messages(request, chat_id),
            "images": [image.data_url for image in request.message.images],
            "conversation_id": chat_id,
        }
        texts = {name: _as_text(values[name]) for name in self.names & values.keys()}
        escaped = {name: quote(text, safe="", errors="replace") for name, text in texts.items()}
        body = _filled(self._body, values, {**values, **texts})
        headers = {name: render(template, texts) for name, template in self._headers.items()}
        if name := next((name for name, value in headers.items() if re.search(r"[\r\n\0]", value)), None):
            raise CallError(f"the header {name} would contain a line break. Send that value in `body`.")
        options: dict[str, Any] = {"headers": {name: value for name, value in headers.items() if value}}
        if isinstance(self._body, str):
            fill = texts
            if _FORM in self._type:
                fill = escaped
            elif "xml" in self._type:
                fill = _for_markup(texts)
            options["data"] = render(self._body, fill)
        elif _FORM in self._type and isinstance(body, Mapping):
            options["data"] = urlencode({key: _as_text(value) for key, value in body.items()})
        elif body is not None:
            options["json"] = body
        return render(self._url, escaped), options


def _parsed(body: Any, content_type: str) -> Any:
    """Parse a body that is written as JSON text, so that it is filled in like one written as YAML."""
    if not isinstance(body, str) or not ("json" in content_type or re.match(r'\s*(\{\s*"|\[)', body)):
        return body
    try:
        parsed = json.loads(_JSON_STRING_OR_PLACEHOLDER.sub(lambda match: match[1] or f'"{match[2]}"', body))
    except ValueError as error:
        raise SetupError(f"`body` is not valid JSON ({error}). Write it as a YAML mapping.") from None
    if isinstance(parsed, str):
        raise SetupError('a JSON `body` must be a mapping or a list, as in body: {message: "{{prompt}}"}.')
    return parsed


def _filled(template: Any, values: Mapping[str, Any], texts: Mapping[str, Any]) -> Any:
    """Fill in the placeholders in nested data. One that stands alone keeps its value's type."""
    if isinstance(template, Mapping):
        return {key: _filled(item, values, texts) for key, item in template.items()}
    if isinstance(template, list):
        return [_filled(item, values, texts) for item in template]
    if not isinstance(template, str):
        return template
    alone = PLACEHOLDER.fullmatch(template)
    return values[alone[2]] if alone and not alone[1] and alone[2] in values else render(template, texts)


def _as_text(value: Any) -> str:
    """Return text as it is, None as empty text, and any other value as JSON."""
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _for_markup(texts: Mapping[str, str]) -> dict[str, str]:
    """Escape the texts for XML."""
    import html

    return {name: html.escape(text) for name, text in texts.items()}


_CARRIERS = {
    "system": ("system", "messages"),
    "history": ("history", "messages", "conversation_id"),
    "images": ("images", "messages"),
}


class HttpTarget(Target):
    """A bot that is reached through its own HTTP endpoint."""

    def __init__(self, setup: TargetSetup) -> None:
        self._template = RequestTemplate(setup.settings)
        self._reader = ReplyReader(setup.settings, setup.notify)
        names = self._template.names
        self._server_names_chats = "conversation_id" in setup.settings
        if self._server_names_chats and "conversation_id" not in names:
            raise SetupError("`conversation_id` is read but never sent. Put {{conversation_id}} in `body`.")
        self.replays_history = "conversation_id" in names and not names & {"history", *_WHOLE_CHAT}
        self.accepts = frozenset(need for need, carriers in _CARRIERS.items() if names.intersection(carriers))
        if names & _WHOLE_CHAT:
            self.accepts |= {"system", "history"}
        self._http = HttpClient(setup.settings["url"], setup.secrets, setup.settings.get("max_bytes", MAX_REPLY_BYTES))

    async def send(self, request: Request) -> Reply:
        """Send one turn. Replay the earlier turns first if the server's conversation lacks them."""
        state = (request.chat or ChatState()).values
        # After a cached or a failed turn, or a change of mode, the server's chat is not the one in `history`.
        earlier = [message for message in request.history if message.role == "user"]
        if state.pop("played", None) != (self, len(earlier)):
            state["id"] = None if self._server_names_chats else str(uuid.uuid4())
            if self.replays_history:
                for message in earlier:
                    await self._turn(_replayed(request, message), state)
        reply = await self._turn(request, state)
        state["played"] = (self, len(earlier) + 1)
        return reply

    async def _turn(self, request: Request, state: dict[str, Any]) -> Reply:
        """Make one request, and keep the conversation's id in `state`."""
        url, options = self._template.filled(request, state["id"])
        response = await self._http.fetch(self._template.method, url, self._reader.end_watcher(), **options)
        reply, chat_id = self._reader.read(response)
        if chat_id not in (None, ""):
            state["id"] = chat_id
        elif request.chat and state["id"] is None:
            raise CallError(f"`conversation_id` finds nothing in: {shorten(response.text, 300)}", partial=reply)
        return reply

    def how_to_accept(self, need: str) -> str:
        """Return which placeholder would carry what the request needs."""
        if need not in _CARRIERS:
            return super().how_to_accept(need)
        return f"Put {' or '.join('{{' + name + '}}' for name in _CARRIERS[need])} in the target's `body`."

    async def close(self) -> None:
        """Close the connections."""
        await self._http.close()


def _replayed(request: Request, message: Message) -> Request:
    """Return the request that plays an earlier user message again."""
    return Request(parts=message.parts, system=request.system, vars=request.vars, chat=request.chat)


HTTP = TargetType(
    "http",
    HttpTarget,
    {
        "url": TEXT,
        "method": described(TEXT, "Default: POST with a `body`, else GET"),
        "headers": mapping_of(TEXT),
        "body": {"type": ["object", "array", "string"], "description": "Sent as JSON, with {{prompt}} filled in"},
        "reply": described(TEXT, "JMESPath to the reply, in the response or in each event of a stream"),
        "context": described(TEXT, "JMESPath to the passages that the bot retrieved"),
        "sources": described(TEXT, "JMESPath to the ids of its sources"),
        "tool_calls": described(TEXT, "JMESPath to the calls that the bot made: name, arguments, result or error"),
        "conversation_id": described(TEXT, "JMESPath to the id that the next turn sends as {{conversation_id}}"),
        "done": described(TEXT, "JMESPath that is true when the reply is complete"),
        "format": {
            "type": "string",
            "enum": list(FORMATS),
            "description": "The format of the response. Default: decided by its Content-Type",
        },
        "stream": {
            "type": "string",
            "enum": ["deltas", "snapshots"],
            "description": "Whether each event has only the new text (deltas) or all text so far (snapshots)",
        },
        "max_bytes": described(COUNT, "The maximum size of a response. A larger one is an ERROR"),
    },
    required=("url",),
    vars_named=own_vars,
    cheap_to_open=True,
)
