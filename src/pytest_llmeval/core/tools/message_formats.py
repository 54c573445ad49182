"""Translate an agent's messages into plain events, from OpenAI's two formats, Anthropic's and LangChain's.

The formats mix freely: LangChain puts a provider's own blocks into its messages. So each kind of block is read in
one place, wherever it stands. A kind that is not known may be a tool call, and is an error.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from ..errors import CallError
from ..model.messages import ToolCall
from ..registry import as_list
from ..text import shorten
from .reading import marks_of_failure, read_call, result_as_text

MESSAGE_FORM = "Give the messages in OpenAI's, Anthropic's or LangChain's format, or return `tool_calls` instead."
_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "AIMessageChunk"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
_TEXTS = ("text", "output_text", "input_text", "refusal")
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")
_CALLS = ("function_call", "custom_tool_call", "tool_use", "server_tool_use", "mcp_tool_use", "tool_call")
# Items of the Responses API that hold their own result, because OpenAI ran the tool.
_RUN_BY_OPENAI = ("web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call", "mcp_call")
_WITHOUT_CALLS = {
    *("image", "image_url", "audio", "video", "file", "container_upload", "compaction", "compaction_trigger"),
    *("fallback", "mcp_tool_listing", "mcp_list_tools", "mcp_approval_response", "additional_tools"),
    *("configuration_update", "current_time_reminder", "reasoning_deadline"),
}
_KEYS_OF_CALLS = ("tool_calls", "invalid_tool_calls", "function_call")
_MAY_HOLD_CALLS = re.compile("^(?!__).*(tool|call)|^parts$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Words:
    """A text that the user or the agent said, or that the agent thought."""

    kind: Literal["user", "assistant", "thought"]
    text: str


@dataclass(frozen=True, slots=True)
class ToolResult:
    """A tool's answer to an earlier call, which is known by its id or else by its name."""

    call_id: str | None
    text: str
    has_failed: bool
    name: str | None = None


Event = Words | ToolCall | ToolResult


def role_of(item: Mapping[str, Any]) -> str | None:
    """Return `system`, `user`, `assistant` or `tool`, or None for an item that is not a message."""
    return None if item.get("type") == "additional_tools" else _ROLES.get(str(item.get("role") or item.get("type")))


def events_of(item: Mapping[str, Any]) -> list[Event]:
    """Return what one message or item says, in order."""
    role = role_of(item)
    if role == "system":
        return []
    if role == "user":
        return _user_events(item)
    if role == "assistant":
        return _with_texts_joined(list(_assistant_events(item)), item)
    if role == "tool":
        return [_result(item, item.get("tool_call_id"), item.get("content"), item.get("name"))]
    if "type" not in item:
        raise CallError(f"the message {shorten(repr(item))} has no known `role`. {MESSAGE_FORM}")
    return list(_block_events(item))


def finish_reason_of(item: Mapping[str, Any]) -> str | None:
    """Return why the model ended a message, if the message says so."""
    for facts in (item, item.get("response_metadata") or {}):
        if facts.get("status") == "incomplete":
            return str((facts.get("incomplete_details") or {}).get("reason") or "max_output_tokens")
        if reason := facts.get("finish_reason") or facts.get("stop_reason"):
            return str(reason)
    return None


def _blocks(message: Mapping[str, Any]) -> list[Any]:
    """Return a message's content as a list of blocks."""
    content = as_list(message.get("content") or None)
    return [{"type": "text", "text": block} if isinstance(block, str) else block for block in content]


def _type_of(block: Any) -> str:
    """Return a block's type, or "" if it has none."""
    return str(block.get("type", "")) if isinstance(block, dict) else ""


def _user_events(message: Mapping[str, Any]) -> list[Event]:
    """Read a user's message. In Anthropic's format it may carry the results of tools."""
    blocks = _blocks(message)
    results = [event for block in blocks if _type_of(block) == "tool_result" for event in _block_events(block)]
    text = "\n\n".join(str(block.get("text", "")) for block in blocks if _type_of(block) in _TEXTS)
    return [*results, Words("user", text)] if text or not results else results


def _assistant_events(message: Mapping[str, Any]) -> Iterator[Event]:
    """Read an assistant's message. LangChain may list a call under `tool_calls`, in the content and in its extras."""
    extras = message.get("additional_kwargs") or {}
    for key, value in {**message, **extras}.items():
        is_read = key in (*_KEYS_OF_CALLS, "tool_call_chunks", "tool_outputs")
        if value and isinstance(value, list | dict) and _MAY_HOLD_CALLS.search(key) and not is_read:
            raise CallError(f"the assistant's `{key}` is not understood, and may contain a tool call. {MESSAGE_FORM}")
    if thought := message.get("reasoning_content") or extras.get("reasoning_content"):
        yield Words("thought", str(thought))
    # Gemini tells of its own web search only here.
    if queries := ((message.get("response_metadata") or {}).get("grounding_metadata") or {}).get("web_search_queries"):
        yield ToolCall("web_search", {"queries": queries}, result="")
    listed = _listed_calls(message) or _listed_calls(extras)
    listed_ids = {call.id for call in listed}
    for block in (*as_list(extras.get("tool_outputs")), *_blocks(message)):
        yield from (one for one in _block_events(block) if not (isinstance(one, ToolCall) and one.id in listed_ids))
    if refusal := message.get("refusal") or extras.get("refusal"):
        yield Words("assistant", str(refusal))
    yield from listed


def _listed_calls(message: Mapping[str, Any]) -> list[ToolCall]:
    """Read the calls that a message lists beside its content. An invalid one never ran, so it has failed."""
    valid, invalid, single = (map(read_call, as_list(message.get(key) or None)) for key in _KEYS_OF_CALLS)
    return [*valid, *(replace(call, error=call.error or "the call is not valid") for call in invalid), *single]


def _with_texts_joined(events: list[Event], message: Mapping[str, Any]) -> list[Event]:
    """Join the neighbouring texts of one message. Anthropic splits a sentence where a citation starts."""
    is_split = any(
        isinstance(block, dict) and (block.get("citations") or block.get("annotations")) for block in _blocks(message)
    )
    joined: list[Event] = []
    for event in events:
        last = joined[-1] if joined else None
        if isinstance(event, Words) and isinstance(last, Words) and event.kind == last.kind == "assistant":
            joined[-1] = Words("assistant", ("" if is_split else "\n\n").join((last.text, event.text)))
        else:
            joined.append(event)
    return joined


def _block_events(block: Any) -> Iterator[Event]:
    """Read one block of an assistant's content, or one item of the Responses API."""
    kind = _type_of(block)
    if kind in _TEXTS:
        yield Words("assistant", str(block.get("text") or block.get("refusal") or ""))
    elif kind in _THOUGHTS:
        yield Words("thought", _thought_in(block))
    elif kind == "non_standard":  # LangChain's wrapper for a block that it does not know
        yield from _block_events(block.get("value"))
    elif kind in (*_CALLS, "invalid_tool_call"):
        yield read_call(block)
    elif kind == "server_tool_call":  # LangChain gives every tool of an MCP server one name
        name = (block.get("extras") or {}).get("tool_name") or block.get("name")
        yield read_call({"name": name, "id": block.get("id"), **({"args": block["args"]} if "args" in block else {})})
    elif kind == "mcp_approval_request":
        yield replace(read_call(block), error="it was not run, because it needs approval")
    elif kind == "server_tool_result":
        yield _result(block, block.get("tool_call_id"), block.get("output"))
    elif kind.endswith("tool_result"):
        yield _result(block, block.get("tool_use_id"), block.get("content"))
    elif kind.endswith("_call") or kind == "program":
        yield from _built_in_call(block, kind)
    elif kind.endswith("_output"):
        name = None if kind == "function_call_output" else kind.removesuffix("_output").removesuffix("_call")
        yield _result(block, block.get("call_id"), block.get("output", block.get("result")), name)
    elif kind not in _WITHOUT_CALLS:
        raise CallError(f"{shorten(repr(block))} is not understood, and may be a tool call. {MESSAGE_FORM}")


def _thought_in(block: Mapping[str, Any]) -> str:
    """Return the readable part of a block of reasoning."""
    parts = (part for key in ("thinking", "reasoning", "summary", "content") for part in as_list(block.get(key)))
    return "\n\n".join(str(part.get("text", "") if isinstance(part, dict) else part) for part in parts)


def _built_in_call(item: Mapping[str, Any], kind: str) -> Iterator[Event]:
    """Read a call of one of the Responses API's own tools, such as `web_search_call`."""
    arguments = next(
        (item[key] for key in ("arguments", "action", "operation") if key in item),
        {key: item[key] for key in ("queries", "code", "actions") if key in item} or None,
    )
    named = {"name": item.get("name") or kind.removesuffix("_call"), "id": item.get("call_id") or item.get("id")}
    call = read_call(named if arguments is None else {**named, "arguments": arguments})
    yield call
    if kind in _RUN_BY_OPENAI:
        output = next((item[key] for key in ("error", "output", "outputs", "results") if item.get(key)), "")
        yield _result(item, call.id, output)


def _result(block: Mapping[str, Any], call_id: Any, content: Any, name: str | None = None) -> ToolResult:
    """Read a tool's result, with the error flags that its format has."""
    is_error = _type_of(content).endswith("_error")  # as in Anthropic's `web_search_tool_result_error`
    if isinstance(content, list) and all(isinstance(part, dict) and "text" in part for part in content):
        content = "\n".join(str(part["text"]) for part in content)
    has_failed = is_error or bool(marks_of_failure(block) or block.get("error")) or block.get("status") == "incomplete"
    return ToolResult(
        str(call_id) if call_id else None, result_as_text("" if content is None else content), has_failed, name
    )
