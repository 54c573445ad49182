"""Define the requests that are sent to a target, and the replies that come back."""

from __future__ import annotations

import base64
import contextlib
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .endings import Ending, ending_of


@dataclass(frozen=True, slots=True)
class Image:
    """A picture, encoded and ready to send."""

    data: bytes = field(repr=False)
    media_type: str

    @property
    def data_url(self) -> str:
        """Return the image as a `data:` URL."""
        return f"data:{self.media_type};base64,{base64.b64encode(self.data).decode()}"


@dataclass(frozen=True, slots=True)
class Attachment:
    """A file that goes with a prompt."""

    path: Path
    data: bytes = field(repr=False)
    media_type: str

    @property
    def name(self) -> str:
        """Return the file's name, without its folder."""
        return self.path.name

    def for_model(self) -> Part:
        """Return the file as text or as an image if it is one, because models accept those only in that form."""
        if self.media_type in ("image/png", "image/jpeg", "image/gif", "image/webp"):
            return Image(self.data, self.media_type)
        if self.media_type != "application/pdf" and b"\0" not in self.data:
            with contextlib.suppress(UnicodeDecodeError):
                return (
                    f"<file name={json.dumps(self.name, ensure_ascii=False)}>\n{self.data.decode('utf-8-sig')}\n</file>"
                )
        return self


Part = str | Image | Attachment


@dataclass(frozen=True, slots=True)
class ToolCall:
    """One call of a tool. It has a `result` or an `error` once the tool has answered."""

    name: str
    arguments: Any = field(default_factory=dict)  # parsed JSON, the raw text if it is not JSON, or None if unknown
    result: Any = None
    error: str | None = None
    id: str = field(default="", compare=False)  # the provider's id for the call, which the tool's answer must quote
    step: int | None = field(default=None, compare=False)  # the model call that made it, from 1

    def as_openai(self) -> dict[str, Any]:
        """Return the call in OpenAI's chat format."""
        arguments = self.arguments
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments, ensure_ascii=False, default=str)
        return {"id": self.id, "type": "function", "function": {"name": self.name, "arguments": arguments}}


class _NotReported(tuple[ToolCall, ...]):
    """An empty tuple that means "unknown". Compare by identity to distinguish it from "no call"."""


NOT_REPORTED: tuple[ToolCall, ...] = _NotReported()


@dataclass(frozen=True, slots=True)
class Message:
    """One message of a chat."""

    role: str  # "user", "assistant" or "tool"
    parts: tuple[Part, ...]
    tool_calls: tuple[ToolCall, ...] = ()  # those that an assistant's message makes
    call_id: str | None = None  # the call that a tool's message answers
    provider_state: Mapping[str, Any] | None = field(default=None, repr=False, compare=False)  # copied from its Reply
    # it was written in a `history`, and did not come from this run
    is_given: bool = field(default=False, compare=False, repr=False)
    is_press: bool = False  # the user pressed the button that has this text

    @property
    def text(self) -> str:
        """Return the text parts, joined by blank lines."""
        return "\n\n".join(part for part in self.parts if isinstance(part, str))

    @property
    def images(self) -> list[Image]:
        """Return the parts that are images."""
        return [part for part in self.parts if isinstance(part, Image)]

    @property
    def attachments(self) -> list[Attachment]:
        """Return the parts that are attached files."""
        return [part for part in self.parts if isinstance(part, Attachment)]

    @property
    def parts_for_model(self) -> list[Part]:
        """Return the parts, with each attachment in the form that a model takes."""
        return [part.for_model() if isinstance(part, Attachment) else part for part in self.parts]

    def as_openai(self) -> dict[str, Any]:
        """Return the message in OpenAI's chat format."""
        message: dict[str, Any] = {"role": self.role, "content": self.text}
        if self.images or self.attachments:
            message["content"] = [_part_as_openai(part) for part in self.parts_for_model]
        if self.tool_calls:
            message["content"] = self.text or None
            message["tool_calls"] = [call.as_openai() for call in self.tool_calls]
        if self.call_id is not None:
            message["tool_call_id"] = self.call_id
        return message


def _part_as_openai(part: Part) -> dict[str, Any]:
    """Return a text, an image or a file as a content part of OpenAI's chat format."""
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if isinstance(part, Attachment):
        data_url = f"data:{part.media_type};base64,{base64.b64encode(part.data).decode()}"
        return {"type": "file", "file": {"filename": part.name, "file_data": data_url}}
    return {"type": "image_url", "image_url": {"url": part.data_url}}


@dataclass(eq=False, slots=True)
class ChatState:
    """The state that a target keeps between the turns of one conversation, such as a page or an id."""

    values: dict[str, Any] = field(default_factory=dict)
    on_close: list[Callable[[], Awaitable[object]]] = field(default_factory=list)

    async def close(self) -> None:
        """Run the `on_close` callbacks, newest first."""
        while self.on_close:
            await self.on_close.pop()()


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    """One call to a target: a user's message, with all that comes before and after it."""

    parts: tuple[Part, ...]  # the new user message, without its context
    history: tuple[Message, ...] = ()
    steps: tuple[Message, ...] = ()  # the tool calls and results that have followed the new message
    system: str | None = None
    context: str | None = None
    tools: Sequence[Mapping[str, Any]] = ()  # in OpenAI's format
    mode: str | None = None
    max_tokens: int | None = None
    params: Mapping[str, Any] = field(default_factory=dict)  # a variant's parameters, which override the target's own
    vars: Mapping[str, Any] = field(default_factory=dict)  # a case's `vars`, or its row's cells by header
    sample_key: str = ""  # requests that differ only here are independent samples: they never share a cached reply
    chat: ChatState | None = None  # None for a single question
    fold_system: bool = False  # a target that takes no system prompt gets it at the top of the message
    is_press: bool = False  # the message is the label of a button to press
    may_be_empty: bool = False  # an empty reply is an answer too

    @property
    def prompt(self) -> str:
        """Return the text of the new user message, without its context."""
        return Message("user", self.parts).text

    @property
    def message(self) -> Message:
        """Return the new user message, with the context in front."""
        return Message("user", (self.context, *self.parts) if self.context else self.parts, is_press=self.is_press)

    def as_openai(self) -> list[dict[str, Any]]:
        """Return the whole chat as a list of messages in OpenAI's format."""
        system = [{"role": "system", "content": self.system}] if self.system else []
        return [*system, *(message.as_openai() for message in (*self.history, self.message, *self.steps))]


@dataclass(frozen=True, slots=True)
class Reply:
    """One answer. A figure that is None is unknown."""

    text: str
    reasoning: str = ""
    tool_calls: tuple[ToolCall, ...] = NOT_REPORTED
    context: tuple[str, ...] | None = None  # the passages that the bot says it retrieved
    sources: tuple[str, ...] | None = None
    finish_reason: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None  # US dollars
    latency_ms: float | None = None
    cached: bool = False
    steps: tuple[Message, ...] = ()  # the messages between the user's and this one, where an agent took several
    # The reasoning and signatures that the provider wants back in later calls. Only the client that wrote it reads it.
    provider_state: Mapping[str, Any] | None = field(default=None, repr=False, compare=False)
    buttons: tuple[str, ...] | None = None  # the labels of the quick replies that a chat page offers with it

    @property
    def reports_tools(self) -> bool:
        """Return whether the target reported on tools. If not, an empty `tool_calls` proves nothing."""
        return self.tool_calls is not NOT_REPORTED

    @property
    def cut_off(self) -> bool:
        """Return whether a token limit ended the reply."""
        return ending_of(self.finish_reason) is Ending.CUT_OFF

    def __str__(self) -> str:
        return self.text
