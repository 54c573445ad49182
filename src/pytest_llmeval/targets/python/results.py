"""What a Python target's function returned → a reply."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, KeysView, Mapping, ValuesView
from typing import Any

from ...core.errors import CallError
from ...core.model.messages import NOT_REPORTED, Reply, Request
from ...core.registry import as_list
from ...core.text import shorten, suggest
from ...core.tools.reading import AgentSteps, read_messages, read_tool_calls

_KEYS = ("text", "context", "sources", "cost", "tool_calls", "messages", "input_tokens", "output_tokens")


def reply_from(result: Any, request: Request, notify: Callable[[str], None]) -> Reply:
    if isinstance(result, str):
        return Reply(result)
    if isinstance(result, Reply):
        if not result.reports_tools:
            return result
        return dataclasses.replace(result, tool_calls=read_tool_calls(result.tool_calls, notify))
    if not isinstance(result, Mapping) or not _has_an_answer(result):
        raise CallError(
            f"the function returned {shorten(repr(result))}. It must return text, or a mapping with `text`."
        )
    for key in result:
        if key not in _KEYS:
            notify(f"the function returns the key `{shorten(str(key))}`, which is not read. {suggest(str(key), _KEYS)}")
    agent, calls = AgentSteps(), NOT_REPORTED
    if result.get("messages") is not None:
        agent = _agent_steps(result, request, notify)
        calls = tuple(agent.calls) if agent.steps or agent.answer else NOT_REPORTED
    if result.get("tool_calls") or (result.get("tool_calls") is not None and not calls):
        calls = read_tool_calls(result["tool_calls"], notify)
    return Reply(
        agent.answer if result.get("text") is None else result["text"],
        tool_calls=calls,
        steps=tuple(agent.steps),
        context=_texts(result.get("context")),
        sources=_texts(result.get("sources")),
        cost=_cost(result.get("cost")),
        input_tokens=_tokens(result, "input_tokens", notify),
        output_tokens=_tokens(result, "output_tokens", notify),
    )


def _has_an_answer(result: Mapping[str, Any]) -> bool:
    if result.get("text") is None:
        return bool(result.get("messages") or result.get("tool_calls"))
    return isinstance(result["text"], str)


def _agent_steps(result: Mapping[str, Any], request: Request, notify: Callable[[str], None]) -> AgentSteps:
    """Where `tool_calls` is given too, it is the one that counts."""
    if result.get("tool_calls") and result.get("text") is not None:
        return AgentSteps()
    prompts = (request.prompt, request.message.text)
    try:
        return read_messages(result["messages"], prompts, has_history=bool(request.history))
    except CallError as error:
        if result.get("text") is None:
            raise
        # The text can still be judged. With no calls reported, any check on tools is an ERROR.
        notify(f"the function's `messages` are not read: {error}")
        return AgentSteps()


def _cost(cost: Any) -> float | None:
    if cost is None or (isinstance(cost, int | float) and cost >= 0):
        return cost
    raise CallError(f"the function returned the cost {cost!r}. It must be a number of US dollars.")


def _tokens(result: Mapping[str, Any], key: str, notify: Callable[[str], None]) -> int | None:
    count = result.get(key)
    if count is None or (isinstance(count, int) and not isinstance(count, bool) and count >= 0):
        return count
    notify(f"the function's `{key}` is not a whole number, so it counts as unknown.")
    return None


def _texts(value: Any) -> tuple[str, ...] | None:
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    elif isinstance(value, Iterator | KeysView | ValuesView):
        value = list(value)
    elif hasattr(value, "tolist"):  # a vector index returns an array
        value = value.tolist()
    return None if value is None else tuple(map(str, as_list(value)))
