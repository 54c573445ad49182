"""Convert a reply's tool calls to the form that a record stores, and to lines of text."""

from __future__ import annotations

import itertools
import json

from ..model.details import CallDetails
from ..model.messages import Message, Reply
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


def asides_of(reply: Reply) -> list[str]:
    """Return what an agent said before its answer. A draft that a critic answers is left out."""
    steps = itertools.pairwise((*reply.steps, Message("assistant", ())))
    said = (
        step.text for step, after in steps if step.role == "assistant" and (step.tool_calls or after.role != "user")
    )
    return list(filter(None, said))


def all_said(reply: Reply) -> str:
    """Return the answer after the agent's asides. For a reply of buttons alone, return their labels."""
    answer = reply.text or "\n".join(reply.buttons or ())
    return "\n\n".join(filter(None, (*asides_of(reply), answer)))


def call_line(call: CallDetails) -> str:
    """Format a stored call and its result as one line."""
    line = f"{call['name']}({json.dumps(call['arguments'], ensure_ascii=False)})"
    if "error" in call:
        return f"{line} failed: {shorten(call['error'], _LONGEST_ANSWER)}"
    if "result" in call:
        return f"{line} -> {shorten(result_as_text(call['result']), _LONGEST_ANSWER)}"
    return line
