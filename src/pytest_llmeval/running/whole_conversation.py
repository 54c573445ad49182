"""What a check under `overall` sees."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence

from ..core.checks import Exchange
from ..core.messages import NOT_REPORTED, Message, Reply, ToolCall
from ..core.records import Usage
from .turns import PlayedTurn


def whole_conversation(played: Sequence[PlayedTurn], judge_usage: Usage) -> Exchange:
    """The bot's replies as one, and the transcript for a judge. Every turn must have a reply."""
    replies = [turn.reply for turn in played if turn.reply]
    transcript: list[Message] = []
    for turn, reply in zip(played, replies, strict=True):
        transcript += [turn.question.request.message, Message("assistant", (reply.text,), reply.tool_calls)]
    exchange = played[-1].exchange(_as_one(replies), judge_usage)
    return dataclasses.replace(
        exchange,
        prompt="\n\n".join(turn.question.request.prompt for turn in played),
        context="\n\n".join(_distinct(turn.question.request.context for turn in played)) or None,
        evidence="\n\n".join(_distinct(turn.question.evidence for turn in played)) or None,
        history=(),
        earlier_calls=(),
        transcript=transcript,
        comparisons=None,
    )


def _as_one(replies: Sequence[Reply]) -> Reply:
    usage = Usage()
    for reply in replies:
        usage.add(reply)
    return Reply(
        text="\n\n".join(reply.text for reply in replies if reply.text),
        tool_calls=_all_calls(replies),
        context=_joined([reply.context for reply in replies]),
        sources=_joined([reply.sources for reply in replies]),
        finish_reason="length" if any(reply.cut_off for reply in replies) else None,
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cost=usage.cost,
        latency_ms=usage.latency_ms,
    )


def _all_calls(replies: Sequence[Reply]) -> tuple[ToolCall, ...]:
    """One turn that is silent about tools leaves the whole unknown. Steps are numbered through all the turns."""
    if not all(reply.reports_tools for reply in replies):
        return NOT_REPORTED
    calls: list[ToolCall] = []
    for reply in replies:
        before = max((call.step or 0 for call in calls), default=0)
        calls += (dataclasses.replace(call, step=call.step and call.step + before) for call in reply.tool_calls)
    return tuple(calls)


def _joined(lists: Sequence[tuple[str, ...] | None]) -> tuple[str, ...] | None:
    if all(texts is None for texts in lists):
        return None
    return tuple(_distinct(text for texts in lists for text in texts or ()))


def _distinct(texts: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(text for text in texts if text))
