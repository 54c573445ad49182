"""Read one turn of an agent from the messages that it returns. A call that was made is never lost."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..errors import CallError
from ..model.endings import Ending, ending_of
from ..model.messages import Message, Request, ToolCall
from ..text import shorten
from .message_formats import MESSAGE_FORM, Event, ToolResult, Words, events_of, finish_reason_of, role_of
from .reading import as_json_data, with_result


@dataclass(frozen=True, slots=True)
class _Item:
    """One message as the agent gave it, and what it says."""

    data: dict[str, Any]
    events: list[Event]

    @property
    def calls(self) -> list[ToolCall]:
        """Return the calls that it makes."""
        return [event for event in self.events if isinstance(event, ToolCall)]

    def words_of(self, kind: str) -> str | None:
        """Return the message's text, if it ends with words of this kind of speaker and carries no tool result."""
        last = self.events[-1] if self.events else None
        is_alone = kind == "assistant" or len(self.events) == 1
        return last.text if isinstance(last, Words) and last.kind == kind and is_alone else None


@dataclass(slots=True)
class AgentTurn:
    """The steps that an agent took between the user's message and its answer."""

    messages: list[dict[str, Any]] = field(default_factory=list)  # in the agent's own format, with the answer
    steps: list[Message] = field(default_factory=list)  # in our format, without the answer
    calls: list[ToolCall] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)
    answer: str = ""
    finish_reason: str | None = None  # set only if the last message is incomplete


def read_turn(given: object, request: Request) -> AgentTurn:
    """Read the messages that answer a request. They may start with the whole chat."""
    if not isinstance(given, list | tuple):
        raise CallError(f"`messages` is {shorten(repr(given))}, but it must be a list. {MESSAGE_FORM}")
    items = _without_earlier_turns([_Item(data, events_of(data)) for data in _as_data(given)], request)
    items = [item for item in _without_prompt(items, request.prompt) if role_of(item.data) != "system"]
    turn = _TurnBuilder().build(items)
    reason = next(filter(None, (finish_reason_of(item.data) for item in items[-1:])), None)
    turn.finish_reason = None if ending_of(reason) in (Ending.WHOLE, Ending.UNKNOWN) else reason
    return turn


def _as_data(given: Sequence[Any]) -> list[dict[str, Any]]:
    """Convert messages to JSON data."""
    # In Python mode, since a LangChain tool's artifact may be any object.
    items = [as_json_data(one.model_dump(exclude_none=True) if hasattr(one, "model_dump") else one) for one in given]
    for item in items:
        if not isinstance(item, dict):
            raise CallError(f"the message {shorten(repr(item))} has no known `role`. {MESSAGE_FORM}")
    return items


def _without_earlier_turns(items: list[_Item], request: Request) -> list[_Item]:
    """Drop the longest start of the list that only repeats the chat's history.

    The user's messages cannot mark where a turn starts. An agent may reword them, and a retry, a handoff or a critic
    adds more. So a call counts as an old one only if the history has it.
    """
    history = request.history
    asked = [message.text for message in history if message.role == "user"]
    old_calls = [call for message in history for call in message.tool_calls]
    calls_left, old_ids = Counter(map(_signature, old_calls)), {"", *(call.id for call in old_calls)}
    repeats_left = sum(request.prompt in text for text in asked)
    seen: list[str] = []
    start, answer = 0, None
    for index, item in enumerate(items):
        if (text := item.words_of("user")) is not None:
            is_whole_history = len(seen) == len(asked) and all(map(str.__contains__, seen, asked))
            if history and answer is not None and (answer == history[-1].text or is_whole_history):
                start = index
            seen.append(text)
            repeats_left -= request.prompt in text
        calls_left.subtract(map(_signature, item.calls))
        has_new_call = any(calls_left[_signature(call)] < 0 or call.id not in old_ids for call in item.calls)
        if has_new_call or repeats_left < 0 or len(seen) > len(asked):
            break
        if item.events:
            answer = item.words_of("assistant")
    return items[start:]


def _signature(call: ToolCall) -> str:
    """Return a call's name and arguments as one comparable text."""
    return json.dumps([call.name, call.arguments], sort_keys=True)


def _without_prompt(items: list[_Item], prompt: str) -> list[_Item]:
    """Drop the user's message and the talk before it. Raise CallError if calls before it may be of another chat."""
    asked = {index: text for index, item in enumerate(items) if (text := item.words_of("user")) is not None}
    first_call = next((index for index, item in enumerate(items) if item.calls), len(items))
    same = [index for index, text in asked.items() if prompt in text]
    if not same:  # the agent has reworded it, or returns only its own messages
        first = min(asked, default=len(items))
        return items if any(item.events for item in items[:first]) else items[first + 1 :]
    if same[0] < first_call:
        return items[same[0] + 1 :]
    if min(asked) < first_call:
        raise CallError(
            f"`messages` has a call of `{items[first_call].calls[0].name}` before the prompt, after another user "
            "message. It may be an example or part of another chat. Return only the messages of this turn."
        )
    return items[: same[0]] + items[same[0] + 1 :]


class _TurnBuilder:
    """Gathers events into steps. Calls that were made together, with no result between them, share a step."""

    def __init__(self) -> None:
        self._turn = AgentTurn()
        self._step = 0
        self._unanswered: dict[int, ToolCall] = {}  # by index among the turn's calls

    def build(self, items: Sequence[_Item]) -> AgentTurn:
        """Return the turn that these messages make up."""
        turn = self._turn
        approved = {item.data.get("approval_request_id") for item in items if item.data.get("type") == "mcp_call"}
        for item in items:
            turn.messages.append(item.data)
            if item.data.get("type") == "mcp_approval_request" and item.data.get("id") in approved:
                continue  # the call itself follows
            self._add_item(item)
        if turn.steps and turn.steps[-1].role == "assistant" and not turn.steps[-1].tool_calls:
            turn.answer = turn.steps.pop().text
        return turn

    def _add_item(self, item: _Item) -> None:
        """Add a message's events. In the Responses API, each call of one step is an item of its own."""
        last = self._last_step()
        may_join = role_of(item.data) is None or bool(last and not last.tool_calls and item.calls)
        for event in item.events:
            if isinstance(event, ToolResult):
                self._add_result(event)
            elif isinstance(event, ToolCall):
                self._add_call(event, may_join)
                may_join = True
            elif event.kind == "thought":
                self._turn.thoughts.append(event.text)
            elif event.kind == "user":
                self._turn.steps.append(Message("user", (event.text,)))
            elif event.text:
                self._add_text(event.text, may_join and bool(item.calls))
                may_join = True

    def _last_step(self) -> Message | None:
        """Return the last step if it is the assistant's."""
        steps = self._turn.steps
        return steps[-1] if steps and steps[-1].role == "assistant" else None

    def _add_text(self, text: str, may_join: bool) -> None:
        """Add what the assistant said, to its last step or as a new one."""
        if may_join and (last := self._last_step()):
            self._turn.steps[-1] = replace(last, parts=("\n\n".join(filter(None, (last.text, text))),))
        else:
            self._turn.steps.append(Message("assistant", (text,)))

    def _add_call(self, call: ToolCall, may_join: bool) -> None:
        """Add a call, to the assistant's last step or as a new one."""
        turn = self._turn
        if not (may_join and self._last_step()):
            turn.steps.append(Message("assistant", ("",)))
        last = turn.steps[-1]
        self._step += not last.tool_calls
        call = replace(call, step=self._step)
        self._unanswered[len(turn.calls)] = call
        turn.calls.append(call)
        turn.steps[-1] = replace(last, tool_calls=(*last.tool_calls, call))

    def _add_result(self, result: ToolResult) -> None:
        """Give a result to the earliest call that waits for it. Some providers use an id twice."""
        for index, call in self._unanswered.items():
            if result.call_id == call.id if result.call_id else result.name in (None, call.name):
                error = (result.text or "failed") if result.has_failed else call.error
                self._turn.calls[index] = with_result(replace(call, error=error), result.text)
                self._turn.steps.append(Message("tool", (result.text,), call_id=call.id))
                del self._unanswered[index]
                return
        raise CallError(
            f"the tool's result {shorten(repr(result.text))} does not belong to any earlier call. {MESSAGE_FORM}"
        )
