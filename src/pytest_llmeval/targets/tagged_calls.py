"""Tool calls as SmolLM3, Qwen and Hermes write them: JSON between <tool_call> tags.

mistralrs has a reader of its own, but it drops a call of a tool that it was not given. That call must be seen to fail.
"""

from __future__ import annotations

import json
import re

from ..core.messages import Message, ToolCall

OPENING, CLOSING = "<tool_call>", "</tool_call>"
_NAME = re.compile(r'"name"\s*:\s*"([^"]+)"')


def read(written: str) -> tuple[str, tuple[ToolCall, ...]]:
    """What a model wrote, as its text and its calls."""
    text, *blocks = written.split(OPENING)
    if not blocks:
        return text, ()
    calls = []
    for block in blocks:
        body, _, after = block.partition(CLOSING)
        calls.append(_call(body.strip()))
        text += after
    return text.strip(), tuple(calls)


def _call(body: str) -> ToolCall:
    try:
        call = json.loads(body)
    except (ValueError, RecursionError):
        call = None
    match call:
        case {"name": str(name), "arguments": dict(arguments)}:
            return ToolCall(name, arguments)
        case {"name": str(name)} if len(call) == 1:
            return ToolCall(name)
    named = _NAME.search(body)
    return ToolCall(named[1] if named else "(no name)", body)


def written(message: Message) -> str:
    """A message with its calls, as the model would have written it."""
    lines = [message.text] if message.text else []
    for call in message.tool_calls:
        lines += [OPENING, json.dumps({"name": call.name, "arguments": call.arguments}, ensure_ascii=False), CLOSING]
    return "\n".join(lines)
