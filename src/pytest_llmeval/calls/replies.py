"""Prepare and validate every reply before a check sees it."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping
from typing import Any

from ..core.errors import CallError, Fault
from ..core.model.endings import Ending, ending_of
from ..core.model.messages import Message, Reply
from ..core.text import is_blank, shorten

_OPENING = re.compile(r"(?i)<think(?:ing)?>")
_CLOSING = re.compile(r"(?i)</think(?:ing)?>")
# A tag in quotes, or one that is used as a word in a sentence, is only mentioned and does not start reasoning.
_MEANT_OPENING = re.compile(rf"{_OPENING.pattern}(?<!`<think>)(?<!`<thinking>)")
_MEANT_CLOSING = re.compile(r"(?i)(?<![`\"'])(?:(?<! )</think(?:ing)?>|</think(?:ing)?>(?![ .,]))")
_ABOUT_REASONING = re.compile(r"(?i)reasoning|thinking|signature")


def finished(reply: Reply, settings: Mapping[str, Any], latency_ms: float | None) -> Reply:
    """Return the reply with its reasoning set apart, its latency, and its cost at the target's own `price`."""
    text, thoughts = _without_reasoning(reply.text)
    cost = reply.cost
    if (price := settings.get("price")) and reply.input_tokens is not None and reply.output_tokens is not None:
        cost = (reply.input_tokens * price["input"] + reply.output_tokens * price["output"]) / 1e6
    reasoning = "\n\n".join(part.strip() for part in (reply.reasoning, *thoughts) if part.strip())
    if reply.latency_ms is not None:
        latency_ms = reply.latency_ms
    steps = tuple(map(_step_without_reasoning, reply.steps))
    return dataclasses.replace(reply, text=text, steps=steps, reasoning=reasoning, cost=cost, latency_ms=latency_ms)


def require_usable(reply: Reply, *, may_be_empty: bool = False) -> None:
    """Raise CallError if the reply is empty, filtered or broken.

    An empty reply would pass `forbidden` and every `not`, and so would half of one.
    """
    ending = ending_of(reply.finish_reason)
    if ending is Ending.FILTERED:
        raise CallError(f"the provider's content filter stopped the reply ({_reason(reply)}).", partial=reply)
    if ending is Ending.BROKEN:
        raise CallError(f"the provider failed part of the way through the reply ({_reason(reply)}).", partial=reply)
    if reply.tool_calls or reply.buttons or not is_blank(reply.text) or (may_be_empty and not reply.cut_off):
        return
    if ending is Ending.CUT_OFF:
        problem = "the reply was cut off by the token limit before any answer. Raise `max_tokens` in `params`."
    elif reply.reasoning:
        problem = "the reply has reasoning but no answer."
    else:
        problem = "the reply is empty."
    raise CallError(problem, partial=reply)


def broke_off(reply: Reply) -> bool:
    """Return whether a filter or a failure ended the reply.

    The cache may hold such a reply from a version that did not know its finish reason.
    """
    return ending_of(reply.finish_reason) in (Ending.FILTERED, Ending.BROKEN)


def refuses_reasoning(error: CallError) -> bool:
    """Return whether the provider refused a request over the reasoning or the signatures in its earlier steps."""
    return error.fault is Fault.PERMANENT and not error.partial and bool(_ABOUT_REASONING.search(str(error)))


def ending_warning(reply: Reply, target_name: str) -> str | None:
    """Return a warning if the reply's finish reason is unknown, because the reply may then be incomplete."""
    if ending_of(reply.finish_reason) is not Ending.UNKNOWN:
        return None
    return (
        f"{target_name} ended a reply with the unknown finish reason `{_reason(reply)}`. Such replies are checked as "
        "usual, so make sure that they are complete."
    )


def _reason(reply: Reply) -> str:
    """Return the finish reason, shortened for a message."""
    return shorten(str(reply.finish_reason))


def _step_without_reasoning(step: Message) -> Message:
    """Return one of an agent's steps without its <think> tags, which it did not say."""
    text, thoughts = _without_reasoning(step.text) if step.role == "assistant" else ("", [])
    return dataclasses.replace(step, parts=(text,)) if thoughts else step


def _without_reasoning(text: str) -> tuple[str, list[str]]:
    """Split a text into the answer and what stood in <think> tags, in one pass."""
    if "think" not in text.lower():
        return text, []
    kept: list[str] = []
    thoughts: list[str] = []
    position = 0
    # Some chat templates put the opening tag in the prompt, so the reply has only the closing one.
    closing = _MEANT_CLOSING.search(text)
    if closing and not _OPENING.search(text, 0, closing.start()):
        thoughts.append(text[: closing.start()])
        position = closing.end()
    while opening := _MEANT_OPENING.search(text, position):
        before = text[position : opening.start()]
        closing = _CLOSING.search(text, opening.end())
        if not closing:
            if not "".join([*kept, before]).strip():  # cut off while it was thinking
                thoughts.append(text[opening.end() :])
                position = len(text)
            break
        kept.append(before)
        thoughts.append(text[opening.end() : closing.start()])
        position = closing.end()
    if not thoughts:
        return text, []
    return ("".join(kept) + text[position:]).strip(), thoughts
