"""Read the tool calls that an agent reports. Anything that is not understood is an error, so that no call is missed."""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import datetime
import decimal
import enum
import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from ..errors import CallError, describe_exception
from ..model.messages import ToolCall
from ..text import shorten

_ARGUMENT_KEYS = ("arguments", "args", "input")  # OpenAI's, LangChain's and Anthropic's
_CALL_KEYS = {"name", *_ARGUMENT_KEYS, "result", "error", "id", "call_id", "type", "function", "custom", "index"}
# OpenAI's formats have no mark for a tool that failed, so frameworks say it in the result's first words.
_FAILURE = re.compile(
    r"\s*(?:\w*(?:error|exception)\s*:|an error occurred\b|error \w+ing tool\b"
    r"|tool (?:'[^']+' (?:timed out|not found)|execution was not approved))",
    re.IGNORECASE,
)
_LONGEST_ERROR = 10_000
_CALL_FORM = "Give each call as a mapping with `name`, `arguments`, and `result` or `error`."


def read_tool_calls(given: object, notify: Callable[[str], None]) -> tuple[ToolCall, ...]:
    """Read a list of calls. `notify` is told of keys that are ignored."""
    if not isinstance(given, list | tuple):
        raise CallError(f"`tool_calls` is {shorten(repr(given))}, but it must be a list. {_CALL_FORM}")
    return tuple(read_call(item, notify) for item in given)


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


def read_call(given: object, notify: Callable[[str], None] = lambda warning: None) -> ToolCall:
    """Read one call: a `ToolCall`, or a mapping in our own form or in OpenAI's, Anthropic's or LangChain's."""
    if isinstance(given, ToolCall):
        call = dataclasses.replace(given, arguments=parsed_arguments(given.arguments), error=_error_text(given.error))
        return with_result(call, as_json_data(given.result))
    item = as_json_data(given)
    if isinstance(item, dict) and isinstance(inner := item.get("function", item.get("custom")), dict):
        item = item | inner
    if not isinstance(item, dict) or not isinstance(item.get("name"), str) or not item["name"].strip():
        raise CallError(f"the tool call {shorten(repr(given))} has no name. {_CALL_FORM}")
    marks = marks_of_failure(item)
    arguments_key = next((key for key in (*_ARGUMENT_KEYS, "function") if key in item), None)
    for key in sorted(item.keys() - _CALL_KEYS - marks):
        if arguments_key is None:  # they are most likely under this key
            raise CallError(f"the call of `{item['name']}` has `{key}` but no `arguments`. {_CALL_FORM}")
        notify(f"The key `{key}` of a tool call is ignored. {_CALL_FORM}")
    error = _error_text(item.get("error"))
    if marks and not error:
        error = _error_text(item.get("result")) or "failed"
    arguments = None  # from an agent that lists only names, they are unknown and not empty
    if arguments_key:
        arguments = parsed_arguments(next((item[key] for key in _ARGUMENT_KEYS if key in item), None))
    call = ToolCall(item["name"], arguments, error=error or None, id=str(item.get("call_id") or item.get("id") or ""))
    return with_result(call, item.get("result"))


def with_result(call: ToolCall, result: Any) -> ToolCall:
    """Return the call with its result. A result that reports a failure also becomes the call's `error`."""
    error = call.error
    if error is None and _is_failure(result):
        error = result_as_text(result)
    return dataclasses.replace(call, result=result, error=error)


def result_as_text(result: Any) -> str:
    """Return a tool's result as a model is sent it."""
    return result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)


def _error_text(given: object) -> str | None:
    """Return a call's error as text, or None if it has none."""
    error = as_json_data(given)
    if error in (None, False):
        return None
    return error if isinstance(error, str) else json.dumps(error, ensure_ascii=False)


def marks_of_failure(item: Mapping[str, Any]) -> set[str]:
    """Return the keys, besides `error`, with which a call or a tool's message says that it failed."""
    marks = {key for key in ("is_error", "isError") if item.get(key)}
    marks |= {key for key in ("ok", "success") if item.get(key) is False}
    if str(item.get("status")).lower() in ("error", "failed", "failure"):
        marks.add("status")
    return marks


def _is_failure(result: Any) -> bool:
    """Tell whether a tool's result, as text or as data, says that the tool failed."""
    data = result
    if isinstance(result, str):
        if _FAILURE.match(result):
            return True
        data = parsed_arguments(result)
        if result.startswith("{'") and len(result) <= _LONGEST_ERROR:  # the OpenAI Agents SDK sends str() of a dict
            with contextlib.suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                data = ast.literal_eval(result)
    if not isinstance(data, dict):
        return False
    # A `status` of "failed" may well be that of a payment which was looked up.
    return bool(data.get("error") or data.get("status") == "error" or marks_of_failure(data) - {"status"})
