"""Restore what litellm leaves out when it converts a provider's own response to a chat completion."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Mapping
from typing import Any

from ...core.model.endings import Ending, ending_of
from ...core.model.messages import Message, Reply
from ..openai.completions import provider_state_of
from .internals import message_lengths

_STOP_REASONS = ("stop_reason", "stopReason", "done_reason")  # Anthropic's, Bedrock's and Ollama's


def corrected(reply: Reply, original: object, model: str) -> Reply:
    """Return the reply with the ending and the reasoning that the provider's own response gives it."""
    try:
        response = json.loads(original) if isinstance(original, str | bytes) else original
    except ValueError:
        return reply
    if not isinstance(response, Mapping):
        return reply
    match response:
        case {"choices": [{"message": dict(message)}, *_]}:
            # litellm renames the reasoning of such a server, and a strict one refuses a field that it did not send.
            return dataclasses.replace(reply, provider_state=provider_state_of(message, model))
    # litellm reports "stop" for any reason that it does not know.
    reason = next((response[name] for name in _STOP_REASONS if isinstance(response.get(name), str)), None)
    if ending_of(reply.finish_reason) is Ending.WHOLE and ending_of(reason) is not Ending.WHOLE:
        return dataclasses.replace(reply, finish_reason=reason)
    return reply


def without_preamble(reply: Reply, completion: Mapping[str, Any]) -> Reply:
    """Move the commentary of OpenAI's Responses API into a step of its own. litellm joins it to the answer."""
    commentary, answer, start = [], [], 0
    for phase, length in message_lengths(completion):
        if phase == "commentary":
            commentary.append(reply.text[start : start + length])
        else:
            answer.append(reply.text[start : start + length])
        start += length
    if reply.tool_calls or not commentary or start != len(reply.text):
        return reply
    return dataclasses.replace(reply, text="".join(answer), steps=(Message("assistant", tuple(commentary)),))
