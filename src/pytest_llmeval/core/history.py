"""Read a chat that the user has written as a list of messages."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .errors import SetupError
from .model.messages import Message, ToolCall
from .text import is_blank, shorten

# OpenAI's names, then those of LangChain and ragas, ShareGPT and Gemini.
_ROLES = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
    "human": "user",
    "ai": "assistant",
    "gpt": "assistant",
    "model": "assistant",
    "bot": "assistant",
}
_ROLE_KEYS = ("role", "from", "type")
_TEXT_KEYS = ("content", "value", "text", "parts")
_FORM = "Write each message as {role: user or assistant, content: TEXT}."


class Chat(NamedTuple):
    """A list of messages, with the system prompt taken from its start."""

    system: str | None
    messages: tuple[Message, ...]


def is_chat(value: object) -> bool:
    """Return whether a value is a list of chat messages, judging by its first item."""
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, Mapping) and _role(first) is not None and any(key in first for key in _TEXT_KEYS)


def read_chat(given: Sequence[object]) -> Chat:
    """Read messages that may start with a system prompt. Raise SetupError for one that cannot be sent as it is."""
    messages = [_message(item, number) for number, item in enumerate(given, 1)]
    start = next((index for index, message in enumerate(messages) if message.role != "system"), len(messages))
    for number, message in enumerate(messages[start:], start + 1):
        if message.role == "system":
            raise SetupError(f"message {number} is a system prompt in the middle of the chat. Move it to the start.")
    return Chat("\n\n".join(message.text for message in messages[:start]) or None, tuple(messages[start:]))


def read_history(given: object) -> tuple[Message, ...]:
    """Read the value of `history`: the messages before the prompt, which are sent as given."""
    if not isinstance(given, list | tuple):
        raise SetupError(f"`history` must be a list. {_FORM}")
    try:
        system, messages = read_chat(given)
    except SetupError as error:
        raise SetupError(f"in `history`, {error}") from None
    if system:
        raise SetupError("`history` starts with a system prompt. Give that text as `system` instead.")
    return messages


def role_and_text(item: object) -> tuple[str | None, str]:
    """Return who wrote a message and its text, ignoring whatever else it holds."""
    if not isinstance(item, Mapping):
        return None, ""
    return _role(item), "\n\n".join(text for text in _parts(item) if isinstance(text, str)).strip()


def _role(item: Mapping[str, Any]) -> str | None:
    """Return who wrote a message, under OpenAI's name for that role."""
    return _ROLES.get(str(next((item[key] for key in _ROLE_KEYS if key in item), "")).lower())


def _message(item: object, number: int) -> Message:
    """Read one message, with any tool calls or tool result in OpenAI's format."""
    if not isinstance(item, Mapping) or (role := _role(item)) is None:
        raise SetupError(f"message {number} has no known `role`: {shorten(repr(item))}. {_FORM}")
    if not all(isinstance(part, str) for part in _parts(item)):
        raise SetupError(f"message {number} contains something other than text, which cannot be sent. {_FORM}")
    text = "\n\n".join(_parts(item))
    calls = tuple(_call(call, number) for call in item.get("tool_calls") or ())
    if is_blank(text) and not calls and role != "tool":
        raise SetupError(f"message {number} is empty. {_FORM}")
    if role == "tool" and not item.get("tool_call_id"):
        raise SetupError(f"message {number} is a tool's result, so it needs a `tool_call_id`.")
    return Message(role, (text,), calls, str(item["tool_call_id"]) if role == "tool" else None, is_given=True)


def _parts(item: Mapping[str, Any]) -> list[Any]:
    """Return the text of each part of a message. Any other part gives something that is not text."""
    content = next((item[key] for key in _TEXT_KEYS if key in item), None)
    parts = content if isinstance(content, list) else ["" if content is None else content]
    return [part.get("text") if isinstance(part, Mapping) else part for part in parts]


def _call(call: Any, number: int) -> ToolCall:
    """Read one tool call in OpenAI's format."""
    try:
        return ToolCall(call["function"]["name"], call["function"].get("arguments", {}), id=str(call["id"]))
    except (KeyError, TypeError):
        raise SetupError(
            f"message {number} has a tool call that is not in OpenAI's format: "
            "{id: ID, function: {name: NAME, arguments: ARGUMENTS}}."
        ) from None
