"""The OpenAI chat format, which `direct`, `litellm` and `local` share."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from ..core.errors import CallError, SetupError
from ..core.messages import Reply, Request, ToolCall
from ..core.text import shorten
from ..core.vocabulary import ANY_MAPPING, TEXT, described, mapping_of

PARAMS = described(ANY_MAPPING, "Sent with every call as they are: temperature, max_tokens, ...")
API_SETTINGS = {"model": TEXT, "base_url": TEXT, "api_key": TEXT, "headers": mapping_of(TEXT), "params": PARAMS}
_ORDINARY_ENDS = ("stop", "end_turn", "stop_sequence", "complete", "eos", "eos_token")
EVERYTHING = frozenset({"system", "history", "images", "tools"})


def checked_params(settings: Mapping[str, Any]) -> dict[str, Any]:
    params = dict(settings.get("params", {}))
    if params.get("stream") or params.get("n", 1) != 1 or "messages" in params:
        raise SetupError("`params` cannot set `stream`, `messages` or `n`. For several samples use `repeat`.")
    return params


def completion_arguments(
    model: str, params: Mapping[str, Any], request: Request, limit_name: str = "max_tokens"
) -> dict[str, Any]:
    arguments = {"model": model, **params, "messages": request.as_openai()}
    if request.tools:
        arguments["tools"] = list(request.tools)
    if request.max_tokens:
        named = next((name for name in ("max_completion_tokens", "max_tokens") if name in params), limit_name)
        arguments[named] = request.max_tokens
    return arguments


def read_completion(completion: Any, cost: float | None) -> Reply:
    try:
        choice = completion["choices"][0]
        message, usage = choice["message"], completion.get("usage") or {}
        text, reasoning = _split_content(message.get("content"))
        refusal = message.get("refusal") or (message.get("provider_specific_fields") or {}).get("refusal")
        # litellm fills in zeros where the server sent no usage.
        counted = bool(usage.get("prompt_tokens") or usage.get("completion_tokens"))
        return Reply(
            text=text or refusal or "",
            reasoning=str(message.get("reasoning_content") or message.get("reasoning") or reasoning),
            tool_calls=tuple(_tool_call(call["function"], call.get("id")) for call in message.get("tool_calls") or ()),
            finish_reason=_finish_reason(choice),
            input_tokens=usage.get("prompt_tokens") if counted else None,
            output_tokens=usage.get("completion_tokens") if counted else None,
            cost=cost if counted else None,
        )
    except (LookupError, TypeError, AttributeError):
        raise not_a_completion(json.dumps(completion, default=str, ensure_ascii=False)) from None


def not_a_completion(body: str) -> CallError:
    return CallError(f"the response is not a chat completion: {shorten(body, 300)}")


def _finish_reason(choice: Mapping[str, Any]) -> str | None:
    """litellm turns a reason that it does not know, such as "error", into "stop"."""
    native = (choice.get("provider_specific_fields") or {}).get("native_finish_reason")
    reason = choice.get("finish_reason")
    return (
        str(native) if native and reason == "stop" and native.lower() not in _ORDINARY_ENDS else reason and str(reason)
    )


def _split_content(content: Any) -> tuple[str, str]:
    if content is None or isinstance(content, str):
        return content or "", ""
    text = "".join(part["text"] for part in content if part.get("type") == "text")
    return text, "".join(str(part["thinking"]) for part in content if "thinking" in part)


def _tool_call(function: Mapping[str, Any], call_id: str | None) -> ToolCall:
    arguments: Any = function.get("arguments") or {}
    try:
        return ToolCall(function["name"], json.loads(arguments), id=call_id or "")
    except (ValueError, TypeError):
        return ToolCall(function["name"], arguments, id=call_id or "")
