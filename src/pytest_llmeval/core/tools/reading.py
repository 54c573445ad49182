"""Read the tool calls that an agent reports. What is not understood is an error, or a call would go unseen."""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import datetime
import decimal
import enum
import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..errors import CallError, describe_exception
from ..model.messages import Message, ToolCall
from ..text import shorten

_CALL_KEYS = {"name", "arguments", "result", "error", "id", "type", "function", "index"}
_TEXT_PARTS = ("text", "output_text", "input_text", "refusal")
# OpenAI's format has no mark for a tool that failed, so frameworks say it in the result's first words.
_FAILURE = re.compile(r"\s*(?:\w*(?:error|exception)\s*:|an error occurred\b|error executing tool\b)", re.IGNORECASE)
_KEY_OF_CALLS = re.compile("tool|call|^parts$", re.IGNORECASE)
_LONGEST_ERROR = 10_000
_CALL_FORM = "Give each call as a mapping with `name`, `arguments`, and `result` or `error`."
_MESSAGE_FORM = "Give the messages in OpenAI's format, or return `tool_calls` in their place."


def read_tool_calls(given: object, notify: Callable[[str], None]) -> tuple[ToolCall, ...]:
    """Read a list of calls, in our own form or in OpenAI's. `notify` is told of keys that are ignored."""
    if not isinstance(given, list | tuple):
        raise CallError(f"`tool_calls` is {shorten(repr(given))}, and must be a list. {_CALL_FORM}")
    return tuple(_read_call(item, notify) for item in given)


def parsed_arguments(given: object) -> Any:
    """Return the arguments as data, or unchanged if they are text that is not JSON."""
    if given is None or given == "":
        return {}
    if not isinstance(given, str):
        return as_json_data(given)
    try:
        return json.loads(given)
    except (ValueError, RecursionError):
        return given


def as_json_data(value: object) -> Any:
    """Return a copy that JSON can hold, so that later changes to the original do not reach a record."""
    try:
        return json.loads(json.dumps(value, default=_plain))
    except (TypeError, ValueError, RecursionError):
        return str(value)


def _plain(value: Any) -> object:
    """Convert an object that the `json` module cannot encode."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_none=True)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, BaseException):  # its own text may be empty
        return describe_exception(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, decimal.Decimal) and value.is_finite():
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if type(value).__module__ == "numpy":
        return value.tolist()
    return str(value)


def _read_call(given: object, notify: Callable[[str], None]) -> ToolCall:
    """Read one call from a mapping or a `ToolCall`."""
    if isinstance(given, ToolCall):
        arguments, result = parsed_arguments(given.arguments), as_json_data(given.result)
        return dataclasses.replace(given, arguments=arguments, result=result, error=_error_text(given.error))
    item = as_json_data(given)
    if isinstance(item, dict) and isinstance(item.get("function"), dict):
        item = item | item["function"]
    if not isinstance(item, dict) or not isinstance(item.get("name"), str) or not item["name"].strip():
        raise CallError(f"the tool call {shorten(repr(given))} has no name. {_CALL_FORM}")
    marks = _marks_of_failure(item)
    for key in sorted(item.keys() - _CALL_KEYS - marks):
        if "arguments" not in item:  # they are most likely under this key
            raise CallError(f"the call of `{item['name']}` has `{key}` and no `arguments`. {_CALL_FORM}")
        notify(f"The key `{key}` of a tool call is passed over. {_CALL_FORM}")
    error = _error_text(item.get("error"))
    if marks and not error:
        error = _error_text(item.get("result")) or "failed"
    # From an agent that lists only names, the arguments are unknown and not empty.
    arguments = parsed_arguments(item.get("arguments")) if item.keys() & {"arguments", "function"} else None
    return ToolCall(item["name"], arguments, item.get("result"), error or None, str(item.get("id") or ""))


def _error_text(given: object) -> str | None:
    """Return a call's error as text, or None if it has none."""
    error = as_json_data(given)
    if error in (None, False):
        return None
    return error if isinstance(error, str) else json.dumps(error, ensure_ascii=False)


def _marks_of_failure(item: Mapping[str, Any]) -> set[str]:
    """Return the keys, besides `error`, with which a call or a tool's message says that it failed."""
    marks = {key for key in ("is_error", "isError") if item.get(key)}
    marks |= {key for key in ("ok", "success") if item.get(key) is False}
    if str(item.get("status")).lower() in ("error", "failed", "failure"):
        marks.add("status")
    return marks


@dataclasses.dataclass(slots=True)
class AgentSteps:
    """An agent's messages in one turn, taken apart."""

    steps: list[Message] = dataclasses.field(default_factory=list)
    calls: list[ToolCall] = dataclasses.field(default_factory=list)
    answer: str = ""  # the assistant's last message, which is not among the steps


def read_messages(given: object, prompts: Sequence[str], *, has_history: bool) -> AgentSteps:
    """Reads the messages that follow the user's, which is one of `prompts`. They may start with the whole chat."""
    if not isinstance(given, list | tuple):
        raise CallError(f"`messages` is {shorten(repr(given))}, and must be a list. {_MESSAGE_FORM}")
    messages = [message for item in given if (message := _as_chat_message(as_json_data(item)))]
    read = AgentSteps()
    for message in messages[_start_of_turn(messages, prompts, has_history) :]:
        if message["role"] == "assistant":
            _add_assistant(read, message)
        elif message["role"] in ("tool", "function"):
            _add_result(read, message)
        elif message["role"] == "user":
            read.steps.append(Message("user", (_text_of(message),)))
    if read.steps and read.steps[-1].role == "assistant" and not read.steps[-1].tool_calls:
        read.answer = read.steps.pop().text
    return read


def _as_chat_message(item: Any) -> dict[str, Any] | None:
    """Also takes an item of OpenAI's Responses API. None for one that holds only reasoning."""
    if isinstance(item, dict):
        if item.get("role") in ("system", "developer", "user", "assistant", "tool", "function"):
            return item
        if item.get("type") == "function_call":
            call = {"name": item.get("name"), "arguments": item.get("arguments"), "id": item.get("call_id")}
            return {"role": "assistant", "tool_calls": [call], "joins_last": True}
        if item.get("type") == "function_call_output":
            return {"role": "tool", "tool_call_id": item.get("call_id"), "content": item.get("output")}
        if item.get("type") == "reasoning":
            return None
    raise CallError(f"the message {shorten(repr(item))} has no `role` that is known. {_MESSAGE_FORM}")


def _start_of_turn(messages: Sequence[dict[str, Any]], prompts: Sequence[str], has_history: bool) -> int:
    asked = [index for index, message in enumerate(messages) if message["role"] == "user"]
    same = [index for index in asked if _text_of(messages[index]) in prompts]
    if same:
        return same[-1] + 1
    # The agent has reworded the prompt. But if it starts with a call, a later user message is a note of its own.
    if asked and has_history and not any(message.get("tool_calls") for message in messages[: asked[0]]):
        return asked[-1] + 1
    return 0


def _add_assistant(read: AgentSteps, message: dict[str, Any]) -> None:
    _refuse_unread_calls(message)
    written = message.get("tool_calls") or []
    if message.get("function_call"):
        written = [*written, message["function_call"]]
    text, calls = _text_of(message), read_tool_calls(written, notify=lambda warning: None)
    earlier: tuple[ToolCall, ...] = ()
    if message.get("joins_last") and read.steps and read.steps[-1].role == "assistant":
        last = read.steps.pop()
        text, earlier = last.text, last.tool_calls
    step = 1 + sum(bool(step.tool_calls) for step in read.steps)
    calls = tuple(
        dataclasses.replace(call, step=step, id=call.id or f"call{len(read.calls) + number:05}")
        for number, call in enumerate(calls, 1)
    )
    read.steps.append(Message("assistant", (text,), (*earlier, *calls)))
    read.calls += calls


def _refuse_unread_calls(message: dict[str, Any]) -> None:
    """Other formats keep calls under keys such as `toolCalls`, `invalid_tool_calls` and `parts`."""
    for key, value in message.items():
        if key in ("tool_calls", "function_call") or not isinstance(value, list | dict) or not value:
            continue
        holds_calls = isinstance(value, dict) and value.get("tool_calls") and not message.get("tool_calls")
        if holds_calls or _KEY_OF_CALLS.search(key):
            raise CallError(f"the assistant's `{key}` may hold a tool call, and is not understood. {_MESSAGE_FORM}")


def _add_result(read: AgentSteps, message: dict[str, Any]) -> None:
    index = _answered_call(read.calls, message)
    content = message.get("content")
    if isinstance(content, list) and all(isinstance(part, dict) and "text" in part for part in content):
        content = "\n".join(str(part["text"]) for part in content)
    text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
    call = read.calls[index]
    if _marks_of_failure(message) or is_failure(text):
        read.calls[index] = dataclasses.replace(call, error=text or "failed")
    else:
        read.calls[index] = dataclasses.replace(call, result=text)
    read.steps.append(Message("tool", (text,), call_id=call.id))


def _answered_call(calls: Sequence[ToolCall], message: dict[str, Any]) -> int:
    """Some providers use an id twice, so it is the earliest such call that has no answer yet."""
    for index, call in enumerate(calls):
        if call.result is None and call.error is None:
            if message.get("tool_call_id") == call.id:
                return index
            if not message.get("tool_call_id") and message.get("name") in (None, call.name):
                return index
    raise CallError(f"the tool's message {shorten(repr(message))} answers no call before it. {_MESSAGE_FORM}")


def is_failure(result: str) -> bool:
    """Tell whether a tool's result, as text, says that the tool failed."""
    if _FAILURE.match(result):
        return True
    data = parsed_arguments(result)
    if result.startswith("{'") and len(result) <= _LONGEST_ERROR:  # the OpenAI Agents SDK sends str() of a dict
        with contextlib.suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            data = ast.literal_eval(result)
    if not isinstance(data, dict):
        return False
    # A `status` of "failed" may well be that of a payment which was looked up.
    return bool(data.get("error") or data.get("status") == "error" or _marks_of_failure(data) - {"status"})


def _text_of(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    texts = []
    for part in content if isinstance(content, list) else [content]:
        if isinstance(part, dict) and part.get("type") in _TEXT_PARTS:
            texts.append(str(part.get("text") or part.get("refusal") or ""))
        elif message["role"] == "assistant":  # it may be a tool call in another provider's format
            raise CallError(f"the assistant's content {shorten(repr(part))} is not understood. {_MESSAGE_FORM}")
    return "\n\n".join(texts)
