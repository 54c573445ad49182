"""Convert a request to the format of Anthropic's Messages API, and its response to a reply."""

from __future__ import annotations

import base64
import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...core.errors import CallError
from ...core.model.messages import Image, Message, Part, Reply, Request, ToolCall
from ...core.text import shorten
from ..litellm.prices import cost_of
from ..transport.faults import reported_error

# A reply has OpenAI's word for a normal ending, whichever client made the call.
_FINISH_REASONS = {"end_turn": "stop", "stop_sequence": "stop", "tool_use": "tool_calls", "max_tokens": "length"}
_KNOWN_BLOCKS = {"text", "thinking", "redacted_thinking", "tool_use"}


def request_body(model: str, params: Mapping[str, Any], request: Request, default_limit: int) -> dict[str, Any]:
    """Return the body of a request. `params` have OpenAI's names where the two APIs differ."""
    body = {name: value for name, value in {**params, **request.params}.items() if value is not None}
    limits = (request.max_tokens, body.pop("max_completion_tokens", None), body.get("max_tokens"))
    body["max_tokens"] = next(filter(None, limits), default_limit)
    if stop := body.pop("stop", None):
        body["stop_sequences"] = [stop] if isinstance(stop, str) else stop
    if request.system:
        body["system"] = request.system
    if request.tools:
        body["tools"] = list(map(_tool, request.tools))
    return {**body, "model": model, "messages": _messages((*request.history, request.message, *request.steps), model)}


def read_response(text: str, model: str) -> Reply:
    """Return the reply in a response's body, or raise CallError if it holds an error or is malformed."""
    try:
        response = json.loads(text)
        if response.get("type") == "error":
            raise reported_error(response["error"])
        return _reply(response, model)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise CallError(f"the response is not a message of Anthropic's API: {shorten(text, 300)}") from None


def _tool(tool: Mapping[str, Any]) -> Mapping[str, Any]:
    """Convert a function from OpenAI's format. Any other tool is sent as it is."""
    if "function" not in tool:
        return tool
    function = tool["function"]
    described = {key: function[key] for key in ("name", "description", "strict") if function.get(key)}
    return {**described, "input_schema": {"type": "object", **(function.get("parameters") or {})}}


def _messages(chat: Sequence[Message], model: str) -> list[dict[str, Any]]:
    """Convert a chat. The results of one step's tools must share a single user message."""
    turns = itertools.groupby(chat, lambda message: "assistant" if message.role == "assistant" else "user")
    return [
        {"role": role, "content": [block for message in messages for block in _blocks(message, model)]}
        for role, messages in turns
    ]


def _blocks(message: Message, model: str) -> Iterator[Mapping[str, Any]]:
    """Yield the content blocks of one message."""
    if message.call_id is not None:
        yield {"type": "tool_result", "tool_use_id": message.call_id, "content": message.text}
        return
    calls = iter(message.tool_calls)
    original = (message.provider_state or {}).get(_state_key(model), ())
    if original and sum(block["type"] == "tool_use" for block in original) == len(message.tool_calls):
        # Signed thinking is refused unless it comes back unchanged and in its place.
        blocks = [{**block, "id": next(calls).id} if block["type"] == "tool_use" else block for block in original]
    else:
        blocks = [_part(part) for part in message.parts_for_model]
        blocks += ({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments} for call in calls)
    yield from (block for block in blocks if block["type"] != "text" or block["text"].strip())  # a blank one is refused


def _part(part: Part) -> dict[str, Any]:
    """Convert a text, an image or a PDF to a content block."""
    if isinstance(part, str):
        return {"type": "text", "text": part}
    source = {"type": "base64", "media_type": part.media_type, "data": base64.b64encode(part.data).decode()}
    if isinstance(part, Image):
        return {"type": "image", "source": source}
    if part.media_type != "application/pdf":
        raise CallError(f"this model cannot take {part.name}. It takes PDFs, images and text files in UTF-8.")
    return {"type": "document", "source": source, "title": part.name}


def _reply(response: Mapping[str, Any], model: str) -> Reply:
    """Build a reply from a response's content blocks, stop reason and usage."""
    blocks, reason = response["content"], response.get("stop_reason")
    kinds = {block["type"] for block in blocks}
    if unknown := kinds - _KNOWN_BLOCKS:  # it may be a tool that the provider ran, which a check must not miss
        raise CallError(
            f"the reply has a `{min(unknown)}` block, which this client cannot read. Use litellm:anthropic/{model}."
        )
    uses = [block for block in blocks if block["type"] == "tool_use"]
    read, written, cost = _usage(response.get("usage") or {}, model)
    return Reply(
        text="".join(block["text"] for block in blocks if block["type"] == "text"),
        reasoning="\n\n".join(block["thinking"] for block in blocks if block["type"] == "thinking"),
        tool_calls=tuple(ToolCall(use["name"], use["input"], id=use.get("id") or "") for use in uses),
        finish_reason=reason and _FINISH_REASONS.get(reason, str(reason)),
        input_tokens=read,
        output_tokens=written,
        cost=cost,
        provider_state={_state_key(model): blocks} if kinds & {"thinking", "redacted_thinking"} else None,
    )


def _usage(usage: Mapping[str, Any], model: str) -> tuple[int | None, int | None, float | None]:
    """Return the input tokens, the output tokens and the cost. Anthropic counts cached input apart from the rest."""
    fresh, written = usage.get("input_tokens"), usage.get("output_tokens")
    if not isinstance(fresh, int) or not isinstance(written, int):
        return None, None, None
    cached = {
        "cached_tokens": usage.get("cache_read_input_tokens") or 0,
        "cache_write_tokens": usage.get("cache_creation_input_tokens") or 0,
    }
    read = fresh + sum(cached.values())
    as_openai = {**usage, "prompt_tokens": read, "completion_tokens": written, "prompt_tokens_details": cached}
    return read, written, cost_of(f"anthropic/{model}", {"usage": as_openai})


def _state_key(model: str) -> str:
    """Return the key of this model's `provider_state`. Another model's signatures would be refused."""
    return f"messages:{model}"
