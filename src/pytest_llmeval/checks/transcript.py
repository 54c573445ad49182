"""Messages and tool calls as text, for a judge to read."""

from __future__ import annotations

import json
from collections.abc import Sequence

from ..core.messages import Message, Reply, ToolCall

_LONGEST_RESULT = 2000


def reply_as_text(reply: Reply) -> str:
    return _with_calls(reply.text, reply.tool_calls)


def history_as_text(history: Sequence[Message]) -> str:
    return "\n\n".join(f"{message.role}: {_with_calls(message.text, message.tool_calls)}" for message in history)


def transcript_as_text(transcript: Sequence[Message]) -> str:
    """A message's later lines are indented, so that no reply can pose as a user's message or a tool call."""
    entries = []
    for message in transcript:
        entries += [f"tool call: {_call_as_text(call)}" for call in message.tool_calls]
        if message.text:
            entries.append(f"{message.role}: " + "\n    ".join(message.text.splitlines()))
    return "\n".join(entries)


def _with_calls(text: str, calls: Sequence[ToolCall]) -> str:
    return "\n".join(filter(None, (text, *(f"[calls {_call_as_text(call)}]" for call in calls))))


def _call_as_text(call: ToolCall) -> str:
    text = f"{call.name} with {_json(call.arguments)}"
    if call.error is not None:
        return f"{text}, which fails: {_json(call.error)[:_LONGEST_RESULT]}"
    if call.result is not None:
        return f"{text}, which returns {_json(call.result)[:_LONGEST_RESULT]}"
    return text


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
