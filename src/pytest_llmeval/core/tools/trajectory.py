"""Convert a reply's tool calls to the form that a record stores, and to lines of text."""

from __future__ import annotations

import itertools
import json

from ..model.details import CallDetails
from ..model.messages import Reply
from ..text import shorten
from .reading import result_as_text

_LONGEST_ANSWER = 200


def calls_in(reply: Reply) -> list[CallDetails]:
    """Return the reply's calls for a record, each with its step and what the agent said beside it."""
    said = {step.tool_calls[0].step: step.text for step in reply.steps if step.tool_calls}
    calls = []
    for call in reply.tool_calls:
        kept: CallDetails = {"name": call.name, "arguments": call.arguments}
        if call.error is not None:
            kept["error"] = call.error
        elif call.result is not None:
            kept["result"] = call.result
        if call.step is not None and reply.steps:
            kept["step"] = call.step
            if text := said.pop(call.step, ""):
                kept["said"] = text
        calls.append(kept)
    return calls


def all_said(reply: Reply) -> str:
    """Return the answer, after what the agent said beside its tool calls. A draft for a critic is left out."""
    steps = itertools.pairwise((*reply.steps, None))
    said = [
        step.text
        for step, after in steps
        if step and step.role == "assistant" and (step.tool_calls or not after or after.role != "user")
    ]
    return "\n\n".join(filter(None, (*said, reply.text)))


def call_line(call: CallDetails) -> str:
    """Format a stored call as one line, between what the agent said beside it and its result."""
    line = f"{call['name']}({json.dumps(call['arguments'], ensure_ascii=False)})"
    if "said" in call:
        line = f'"{shorten(call["said"], _LONGEST_ANSWER)}" {line}'
    if "error" in call:
        return f"{line} failed: {shorten(call['error'], _LONGEST_ANSWER)}"
    if "result" in call:
        return f"{line} -> {shorten(result_as_text(call['result']), _LONGEST_ANSWER)}"
    return line
