"""Read what a Python target's function returns, and give its messages back to it in later turns."""

from __future__ import annotations

import copy
import dataclasses
from collections import Counter
from collections.abc import Callable, Iterator, KeysView, Mapping, ValuesView
from typing import Any

from ...core.errors import CallError
from ...core.model.messages import NOT_REPORTED, Attachment, Message, Part, Reply, Request, ToolCall
from ...core.registry import as_list
from ...core.text import shorten, suggest
from ...core.tools.agent_messages import AgentTurn, read_turn
from ...core.tools.reading import read_tool_calls
from ...core.user_code import Pieces
from .objects import as_text

_KEYS = ("text", "context", "sources", "cost", "tool_calls", "messages", "input_tokens", "output_tokens")
# In a reply's `provider_state`: its turn in the function's own format, and how many of our steps that stands for.
_OWN_MESSAGES, _STEP_COUNT = "agent_messages", "step_count"


def reply_from(result: Any, request: Request, notify: Callable[[str], None]) -> Reply:
    """Build a reply from what the function returned or yielded. Raise CallError for what cannot be read."""
    result = _joined(result) if isinstance(result, Pieces) else as_text(result)
    if isinstance(result, Mapping) and "text" in result:
        result = {**result, "text": as_text(result["text"])}
    if isinstance(result, str):
        return Reply(result)
    if isinstance(result, Reply):
        if not result.reports_tools:
            return result
        return dataclasses.replace(result, tool_calls=read_tool_calls(result.tool_calls, notify))
    if not isinstance(result, Mapping) or not _has_an_answer(result):
        raise CallError(
            f"the function returned {shorten(repr(result))}. "
            "It must return text, a mapping with `text`, or a Pydantic model or dataclass of your own."
        )
    for key in result:
        if key not in _KEYS:
            notify(
                f"the function returns the key `{shorten(str(key))}`, which is unknown and is ignored. "
                f"{suggest(str(key), _KEYS)}"
            )
    agent = AgentTurn() if result.get("messages") is None else read_turn(result["messages"], request)
    calls = tuple(agent.calls) if agent.steps or agent.answer else NOT_REPORTED
    if result.get("tool_calls") is not None:
        calls = _with_unlisted(read_tool_calls(result["tool_calls"], notify), agent.calls)
    text = agent.answer if result.get("text") is None else result["text"]
    return Reply(
        text,
        reasoning="\n\n".join(filter(None, agent.thoughts)),
        tool_calls=calls,
        steps=tuple(agent.steps),
        finish_reason=agent.finish_reason,
        provider_state={_OWN_MESSAGES: _ending_in(text, agent), _STEP_COUNT: len(agent.steps)}
        if agent.messages
        else None,
        context=_texts(result.get("context")),
        sources=_texts(result.get("sources")),
        cost=_cost(result.get("cost")),
        input_tokens=_tokens(result, "input_tokens", notify),
        output_tokens=_tokens(result, "output_tokens", notify),
    )


def with_steps_from_traces(reply: Reply, steps: tuple[Message, ...]) -> Reply:
    """Return the reply with these steps, which the checks see and later turns do not."""
    own = (reply.provider_state or {}).get(_OWN_MESSAGES) or [{"role": "assistant", "content": reply.text}]
    return dataclasses.replace(reply, steps=steps, provider_state={_OWN_MESSAGES: own, _STEP_COUNT: len(steps)})


def chat_messages(request: Request) -> list[dict[str, Any]]:
    """Return the whole chat for the function. The turns that it returned as `messages` go back as it returned them.

    Its model may need their reasoning, and may refuse calls in another provider's format.
    """
    history = tuple(dataclasses.replace(one, parts=_without_files(one.parts)) for one in request.history)
    chat = dataclasses.replace(request, parts=_without_files(request.parts), history=history).as_openai()
    end = len(chat) - 1  # the new message stays as it is
    index = len(request.history)
    while index > 0:  # from the end, so that a replacement does not move what is still to come
        state = request.history[index - 1].provider_state or {}
        length = 1 + state.get(_STEP_COUNT, 0)
        if _OWN_MESSAGES in state:
            chat[end - length : end] = copy.deepcopy(state[_OWN_MESSAGES])
        index, end = index - length, end - length
    return chat


def _without_files(parts: tuple[Part, ...]) -> tuple[Part, ...]:
    """Return a message's parts without its attachments, which a function gets as a parameter."""
    return tuple(part for part in parts if not isinstance(part, Attachment))


def _joined(pieces: Pieces) -> dict[str, Any]:
    """Join the pieces of a streamed reply: texts, and mappings with what else a function may return."""
    texts: list[str] = []
    others: dict[str, Any] = {}
    for piece in pieces:
        if isinstance(piece, str | None):  # a stream's first and last chunks have no content
            texts.append(piece or "")
        elif isinstance(piece, Mapping) and piece.keys() <= set(_KEYS) - {"text"} - others.keys():
            others |= piece
        else:
            raise CallError(
                f"the function yielded {shorten(repr(piece))}. Yield pieces of text. To add keys such as `sources` or "
                "`tool_calls`, yield a mapping, and give each key only once."
            )
    return {"text": "".join(texts) or (None if others.get("messages") else ""), **others}


def _ending_in(text: str, agent: AgentTurn) -> list[dict[str, Any]]:
    """Return the agent's messages, with `text` as their answer if they have none or a plain one."""
    if text == agent.answer:
        return agent.messages
    if agent.answer and not isinstance(agent.messages[-1].get("content"), str):
        return agent.messages
    return [*(agent.messages[:-1] if agent.answer else agent.messages), {"role": "assistant", "content": text}]


def _with_unlisted(listed: tuple[ToolCall, ...], in_messages: list[ToolCall]) -> tuple[ToolCall, ...]:
    """Return the calls of `tool_calls`, and after them those that only `messages` has."""
    left = Counter(call.name for call in listed)
    unlisted = []
    for call in in_messages:
        left[call.name] -= 1
        if left[call.name] < 0:
            unlisted.append(call)
    return (*listed, *unlisted)


def _has_an_answer(result: Mapping[str, Any]) -> bool:
    """Tell whether a mapping has a text, or else messages or calls."""
    if result.get("text") is None:
        return bool(result.get("messages") or result.get("tool_calls"))
    return isinstance(result["text"], str)


def _cost(cost: Any) -> float | None:
    """Return the cost if it is unknown or a number of dollars."""
    if cost is None or (isinstance(cost, int | float) and cost >= 0):
        return cost
    raise CallError(f"the function returned the cost {cost!r}. It must be a number of US dollars.")


def _tokens(result: Mapping[str, Any], key: str, notify: Callable[[str], None]) -> int | None:
    """Return a count of tokens, or None if it is not a whole number."""
    count = result.get(key)
    if count is None or (isinstance(count, int) and not isinstance(count, bool) and count >= 0):
        return count
    notify(f"the function's `{key}` is not a whole number, so it counts as unknown.")
    return None


def _texts(value: Any) -> tuple[str, ...] | None:
    """Return passages or sources as texts, from any kind of collection."""
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    elif isinstance(value, Iterator | KeysView | ValuesView):
        value = list(value)
    elif hasattr(value, "tolist"):  # a vector index returns an array
        value = value.tolist()
    return None if value is None else tuple(map(str, as_list(value)))
