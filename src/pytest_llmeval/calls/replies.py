"""What every reply goes through before a check may see it."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping
from typing import Any

from ..core.errors import CallError
from ..core.messages import Reply
from ..core.text import normalise

_FILTERED = {"content_filter", "content_filtered", "sensitive", "safety", "recitation", "guardrail_intervened"}
_BROKEN_OFF = {"error", "abort", "cancelled", "insufficient_system_resource", "network_error"}
_TAG = "(?:think|thinking)"
# Some chat templates put the opening tag in the prompt, so the reply has only the closing one.
_UNOPENED = re.compile(rf"(?is)\A((?:(?!<{_TAG}>).)*?)(?<![`\"'])(?:(?<! )</{_TAG}>|</{_TAG}>(?![ .,]))")
_BLOCK = re.compile(rf"(?is)(?<!`)<{_TAG}>(.*?)</{_TAG}>|\A\s*<{_TAG}>(.*)")


def finished(reply: Reply, settings: Mapping[str, Any], latency_ms: float | None) -> Reply:
    text, thoughts = _without_reasoning(reply.text)
    cost = reply.cost
    if (price := settings.get("price")) and reply.input_tokens is not None and reply.output_tokens is not None:
        cost = (reply.input_tokens * price["input"] + reply.output_tokens * price["output"]) / 1e6
    reasoning = "\n\n".join(part.strip() for part in (reply.reasoning, *thoughts) if part.strip())
    latency_ms = latency_ms if reply.latency_ms is None else reply.latency_ms
    return dataclasses.replace(reply, text=text, reasoning=reasoning, cost=cost, latency_ms=latency_ms)


def require_usable(reply: Reply) -> None:
    """An empty reply would pass `forbidden` and every `not`, and so would half of one."""
    reason = (reply.finish_reason or "").lower()
    if reason in _FILTERED:
        raise CallError("the provider's content filter stopped the reply.", partial=reply)
    if reason in _BROKEN_OFF:
        raise CallError("the provider failed part of the way through the reply.", partial=reply)
    if reply.tool_calls or normalise(reply.text):
        return
    if reply.cut_off:
        problem = "the reply was cut off by the token limit before any answer. Raise `max_tokens` in `params`."
    else:
        problem = "the reply has reasoning but no answer." if reply.reasoning else "the reply is empty."
    raise CallError(problem, partial=reply)


def _without_reasoning(text: str) -> tuple[str, list[str]]:
    if "think" not in text.lower():
        return text, []
    thoughts: list[str] = []

    def take(match: re.Match[str]) -> str:
        thoughts.extend(filter(None, match.groups()))
        return ""

    answer = _BLOCK.sub(take, _UNOPENED.sub(take, text))
    return (text if answer == text else answer.strip()), thoughts
