"""Read an agent's tool calls and tokens from OpenTelemetry's GenAI spans."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import StatusCode

from ...core.errors import CallError
from ...core.model.messages import Message, Reply, ToolCall
from ...core.registry import as_list
from ...core.tools.reading import parsed_arguments, result_as_text, with_result
from .results import with_steps_from_traces

TOOL = "execute_tool"
_CHATS = ("chat", "generate_content", "text_completion")
_ADK_SUMMARY = "(merged tools)"  # Google's ADK adds this span to those of parallel calls


def operation_of(span: ReadableSpan) -> object:
    """Return a span's GenAI operation, such as `execute_tool`."""
    return _attribute(span, "gen_ai.operation.name")


def with_spans(reply: Reply, spans: Sequence[ReadableSpan]) -> Reply:
    """Return the reply with the calls, the words beside them and the tokens that the spans show."""
    if not any(operation_of(span) in ("invoke_agent", TOOL) for span in spans):
        raise CallError(
            "no `invoke_agent` or `execute_tool` span was seen. Turn on the framework's instrumentation, and let it "
            "use the global tracer provider. Set that provider before the first call, and make it sample every trace."
        )
    spans = sorted(spans, key=lambda span: span.start_time or 0)
    chats = [span for span in spans if operation_of(span) in _CHATS]
    steps = tuple(_steps(spans))
    return dataclasses.replace(
        with_steps_from_traces(reply, steps),
        tool_calls=tuple(call for step in steps for call in step.tool_calls),
        input_tokens=reply.input_tokens or _total(chats, "gen_ai.usage.input_tokens"),
        output_tokens=reply.output_tokens or _total(chats, "gen_ai.usage.output_tokens"),
    )


def _attribute(span: ReadableSpan, name: str) -> Any:
    """Return one attribute of a span, or None."""
    return (span.attributes or {}).get(name)


def _total(spans: Sequence[ReadableSpan], name: str) -> int | None:
    """Sum an attribute over the spans. Return None if one of them lacks it."""
    known = [count for span in spans if isinstance(count := _attribute(span, name), int)]
    return sum(known) if known and len(known) == len(spans) else None


def _is_tool(span: ReadableSpan) -> bool:
    """Tell whether a span stands for one run of a tool."""
    return operation_of(span) == TOOL and _attribute(span, "gen_ai.tool.name") != _ADK_SUMMARY


def _steps(spans: Sequence[ReadableSpan]) -> Iterator[Message]:
    """Yield each group of calls that were made together, with what the model said beside them."""
    runs = Counter(_attribute(span, "gen_ai.tool.name") for span in spans if _is_tool(span))
    groups: list[tuple[str, list[ToolCall]]] = []
    said, last = "", None
    for span in spans:
        if _is_tool(span):
            if not (last and _is_parallel(last, span)):
                groups.append((said, []))
            groups[-1][1].append(_tool_call(span))
            said, last = "", span
        elif operation_of(span) in _CHATS and (parts := _output_parts(span)):
            said = _said_beside_calls(parts)
            if calls := list(_calls_without_a_span(span, parts, runs)):
                groups.append((said, calls))
                said, last = "", None
    for step, (text, calls) in enumerate(groups, 1):
        yield Message("assistant", (text,), tuple(dataclasses.replace(call, step=step) for call in calls))


def _is_parallel(earlier: ReadableSpan, later: ReadableSpan) -> bool:
    """Tell whether two spans of one parent overlap in time."""
    still_ran = earlier.end_time is None or (later.start_time or 0) < earlier.end_time
    return still_ran and earlier.parent == later.parent


def _output_parts(span: ReadableSpan) -> list[dict[str, Any]]:
    """Return the parts of what a model wrote, if its span has recorded them."""
    messages = parsed_arguments(_attribute(span, "gen_ai.output.messages")) or []
    if not isinstance(messages, list) or not all(isinstance(message, dict) for message in messages):
        raise CallError(
            f"`gen_ai.output.messages` of the span `{span.name}` is not a list. It may have been cut off by a limit "
            "on the length of attributes."
        )
    return [part for message in messages for part in as_list(message.get("parts")) if isinstance(part, dict)]


def _is_call(part: dict[str, Any]) -> bool:
    """Tell whether a part of a model's output is a tool call."""
    return part.get("type") in ("tool_call", "server_tool_call")


def _said_beside_calls(parts: Sequence[dict[str, Any]]) -> str:
    """Return the text that comes before the last call in a model's output."""
    end = max((index for index, part in enumerate(parts) if _is_call(part)), default=0)
    return "\n\n".join(str(part.get("content", "")) for part in parts[:end] if part.get("type") == "text")


def _calls_without_a_span(
    span: ReadableSpan, parts: Sequence[dict[str, Any]], runs: Counter[str]
) -> Iterator[ToolCall]:
    """Yield the calls that only the model's span shows: the provider ran them, or the framework refused them.

    `runs` counts the tool spans by name that no call of a model has claimed yet.
    """
    results = {part.get("id"): part for part in parts if str(part.get("type")).endswith("tool_call_response")}
    # Pydantic AI gets a structured answer as a call of a tool that does not exist.
    answers = parsed_arguments(_attribute(span, "model_request_parameters"))
    answer_tools = {tool["name"] for tool in answers.get("output_tools", ())} if isinstance(answers, dict) else set()
    for part in filter(_is_call, parts):
        name, written = str(part.get("name")), part.get("arguments", part.get("server_tool_call"))
        call = ToolCall(name, None if written is None else parsed_arguments(written))
        if part.get("builtin") or part["type"] == "server_tool_call":
            answer = results.get(part.get("id"), {})
            yield with_result(call, answer.get("result", answer.get("server_tool_call_response")))
        elif runs[name] > 0:
            runs[name] -= 1
        elif name not in answer_tools:
            yield dataclasses.replace(call, error="the model made this call, and no span shows that it was run")


def _tool_call(span: ReadableSpan) -> ToolCall:
    """Read one call from its span."""
    name = _attribute(span, "gen_ai.tool.name")
    if not isinstance(name, str):
        raise CallError(f"the span `{span.name}` has no `gen_ai.tool.name`.")
    arguments = _content(span, "gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args")
    result = _content(span, "gen_ai.tool.call.result", "gcp.vertex.agent.tool_response")
    kind = _attribute(span, "error.type")
    if _attribute(span, "traceloop.span.kind") == "tool":
        arguments, result, kind = _openllmetry_arguments(arguments), *_openllmetry_result(result, kind)
    error = None
    if kind or span.status.status_code is StatusCode.ERROR:
        error = span.status.description or result_as_text(result or kind or "failed")
    elif span.end_time is None:
        error = "it had not finished when the agent answered"
    return with_result(ToolCall(name, arguments, error=error), result)


def _content(span: ReadableSpan, name: str, name_in_adk: str) -> Any:
    """Return a span's arguments or result. Recording them is optional, so None means unknown and not empty."""
    written = _attribute(span, name)
    if written is None:  # the ADK writes {} when it is told to record no content
        return parsed_arguments(_attribute(span, name_in_adk)) or None
    return parsed_arguments(written)


def _openllmetry_arguments(written: Any) -> Any:
    """Take the arguments out of LangChain's callback, all of which OpenLLMetry records."""
    if not isinstance(written, dict) or "input_str" not in written:
        return written
    return parsed_arguments(written["input_str"]) if written.get("inputs") is None else written["inputs"]


def _openllmetry_result(written: Any, error_kind: Any) -> tuple[Any, Any]:
    """Take the result and the error flag out of the serialised LangChain message that OpenLLMetry records."""
    if not isinstance(written, dict) or written.keys() != {"output", "kwargs"}:
        return written, error_kind
    output = written["output"]
    if not isinstance(output, dict) or "lc" not in output:
        return output, error_kind
    message = output.get("kwargs", {})
    return message.get("content"), error_kind or message.get("status") == "error"
