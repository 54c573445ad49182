"""What is sent to a target, and what comes back."""

from __future__ import annotations

import base64
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Image:
    data: bytes = field(repr=False)
    media_type: str

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{base64.b64encode(self.data).decode()}"


@dataclass(frozen=True, slots=True)
class Message:
    role: str  # "user" or "assistant"
    parts: tuple[str | Image, ...]

    @property
    def text(self) -> str:
        return "\n\n".join(part for part in self.parts if isinstance(part, str))

    @property
    def images(self) -> list[Image]:
        return [part for part in self.parts if isinstance(part, Image)]

    def as_openai(self) -> dict[str, Any]:
        if not self.images:
            return {"role": self.role, "content": self.text}
        content = [
            {"type": "text", "text": part}
            if isinstance(part, str)
            else {"type": "image_url", "image_url": {"url": part.data_url}}
            for part in self.parts
        ]
        return {"role": self.role, "content": content}


@dataclass(eq=False, slots=True)
class ChatState:
    """What a stateful target keeps between the turns of one conversation: a page, a conversation id."""

    values: dict[str, Any] = field(default_factory=dict)
    on_close: list[Callable[[], Awaitable[object]]] = field(default_factory=list)

    async def close(self) -> None:
        while self.on_close:
            await self.on_close.pop()()


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    parts: tuple[str | Image, ...]  # the new user message, without its context
    history: tuple[Message, ...] = ()
    system: str | None = None
    context: str | None = None
    tools: Sequence[Mapping[str, Any]] = ()  # in OpenAI's format
    mode: str | None = None
    max_tokens: int | None = None
    vars: Mapping[str, Any] = field(default_factory=dict)  # a case's `vars`, or its row's cells by header
    draw: str = ""  # requests that differ only here are independent samples: they never share a cached reply
    chat: ChatState | None = None  # None for a single question
    fold_system: bool = False  # a target that takes no system prompt gets it at the top of the message

    @property
    def prompt(self) -> str:
        return Message("user", self.parts).text

    @property
    def message(self) -> Message:
        """The new user message, with the context in front."""
        return Message("user", (self.context, *self.parts) if self.context else self.parts)

    def as_openai(self) -> list[dict[str, Any]]:
        system = [{"role": "system", "content": self.system}] if self.system else []
        return [*system, *(message.as_openai() for message in (*self.history, self.message))]


@dataclass(frozen=True, slots=True)
class ToolCall:
    name: str
    arguments: Any  # the parsed JSON, or the raw text if it does not parse


@dataclass(frozen=True, slots=True)
class Reply:
    """One answer. A figure that is None is unknown."""

    text: str
    reasoning: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    context: tuple[str, ...] | None = None  # the passages that the bot says it retrieved
    sources: tuple[str, ...] | None = None
    finish_reason: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None  # US dollars
    latency_ms: float | None = None
    cached: bool = False

    @property
    def cut_off(self) -> bool:
        return self.finish_reason == "length"

    def __str__(self) -> str:
        return self.text
