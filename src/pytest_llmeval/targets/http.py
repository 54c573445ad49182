"""Any HTTP endpoint as the bot."""

from __future__ import annotations

import uuid
from typing import Any

from ..core.errors import CallError, SetupError
from ..core.messages import ChatState, Message, Reply, Request
from ..core.targets import Target, TargetSetup, TargetType
from ..core.text import shorten
from ..core.vocabulary import COUNT, TEXT, described, mapping_of
from .http_replies import FORMATS, ReplyReader
from .http_requests import RequestTemplate, own_vars
from .wire import MAX_REPLY_BYTES, Wire

_CARRIERS = {
    "system": ("system", "messages"),
    "history": ("history", "messages", "conversation_id"),
    "images": ("images", "messages"),
}


class HttpTarget(Target):
    """A bot behind an endpoint of its own."""

    def __init__(self, setup: TargetSetup) -> None:
        self._template = RequestTemplate(setup.settings)
        self._reader = ReplyReader(setup.settings, setup.notify)
        names = self._template.names
        self._server_names_chats = "conversation_id" in setup.settings
        if self._server_names_chats and "conversation_id" not in names:
            raise SetupError("`conversation_id` is read but never sent. Put {{conversation_id}} in `body`.")
        self._server_keeps_history = "conversation_id" in names and not names & {"history", "messages"}
        self.accepts = frozenset(need for need, carriers in _CARRIERS.items() if names.intersection(carriers))
        self._wire = Wire(setup.settings["url"], setup.secrets, setup.settings.get("max_bytes", MAX_REPLY_BYTES))

    async def send(self, request: Request) -> Reply:
        state = (request.chat or ChatState()).values
        # After a cached or a failed turn, or a change of mode, the server's chat is not the one in `history`.
        earlier = [message for message in request.history if message.role == "user"]
        if state.pop("played", None) != (self, len(earlier)):
            state["id"] = None if self._server_names_chats else str(uuid.uuid4())
            if self._server_keeps_history:
                for message in earlier:
                    await self._turn(_replayed(request, message), state)
        reply = await self._turn(request, state)
        state["played"] = (self, len(earlier) + 1)
        return reply

    async def _turn(self, request: Request, state: dict[str, Any]) -> Reply:
        url, options = self._template.filled(request, state["id"])
        response = await self._wire.fetch(self._template.method, url, self._reader.end_watcher(), **options)
        reply, chat_id = self._reader.read(response)
        if chat_id not in (None, ""):
            state["id"] = chat_id
        elif request.chat and state["id"] is None:
            raise CallError(f"`conversation_id` finds nothing in: {shorten(response.text, 300)}", partial=reply)
        return reply

    def how_to_accept(self, need: str) -> str:
        if need not in _CARRIERS:
            return super().how_to_accept(need)
        return f"Put {' or '.join('{{' + name + '}}' for name in _CARRIERS[need])} in the target's `body`."

    async def close(self) -> None:
        await self._wire.close()


def _replayed(request: Request, message: Message) -> Request:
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
        "done": described(TEXT, "JMESPath that is true once the reply is whole"),
        "format": {"type": "string", "enum": list(FORMATS), "description": "Default: by the Content-Type"},
        "stream": {"type": "string", "enum": ["deltas", "snapshots"], "description": "What each event holds"},
        "max_bytes": described(COUNT, "A larger response is an ERROR"),
    },
    required=("url",),
    vars_named=own_vars,
)
