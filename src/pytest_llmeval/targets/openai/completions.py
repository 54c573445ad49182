"""Build and read the OpenAI chat format, which `direct`, `litellm` and `local` share."""

from __future__ import annotations

import abc
import contextlib
import dataclasses
import json
import re
from collections.abc import Mapping
from typing import Any

from ...core.errors import CallError, Fault, SetupError
from ...core.model.endings import Ending, ending_of
from ...core.model.messages import Message, Reply, Request, ToolCall
from ...core.model.targets import Target
from ...core.registry import ANY_MAPPING, TEXT, described, mapping_of
from ...core.text import shorten
from ..transport.faults import reported_error, says_something

PARAMS = described(ANY_MAPPING, "Parameters that are sent unchanged with every call: temperature, max_tokens, ...")
API_SETTINGS = {"model": TEXT, "base_url": TEXT, "api_key": TEXT, "headers": mapping_of(TEXT), "params": PARAMS}
_OPENAI_REASONER = re.compile(r"(ft:)?(o\d(-|$)|gpt-[5-9](?!.*chat))")
_ASKS_FOR_RENAMING = re.compile(r"(?i)use \W*max_completion_tokens")
_CHOOSE_THE_SERVER = {"api_base", "base_url", "api_key", "custom_llm_provider"}  # as litellm names them
# Where servers put reasoning and signatures that they want back: DeepSeek and vLLM, OpenRouter, Gemini, and litellm.
_REASONING_FIELDS = (
    *("reasoning_content", "reasoning", "reasoning_details", "extra_content"),
    *("thinking_blocks", "reasoning_items", "provider_specific_fields"),
)


def checked_params(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the target's `params`, or raise SetupError if they would change the form of the response."""
    params = dict(settings.get("params", {}))
    if params.get("stream") or params.get("n", 1) != 1 or "messages" in params:
        raise SetupError("`params` cannot set `stream`, `messages` or `n`. For several samples use `repeat`.")
    return params


class ChatTarget(Target):
    """A model behind an API, which takes its request in this format."""

    accepts = frozenset({"system", "history", "images", "attachments", "tools", "params"})

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.model: str = settings["model"]
        self.params = checked_params(settings)
        # OpenAI's reasoning models refuse `max_tokens`, and many other servers know nothing else.
        self._renames_limit = bool(_OPENAI_REASONER.match(self.model))

    async def send(self, request: Request) -> Reply:
        """Send the request, with the token limit under the name that the model accepts."""
        # The key was chosen for the target's own address, and would go to the variant's.
        if request.params and (names := request.params.keys() & _CHOOSE_THE_SERVER):
            raise CallError(f"a variant's `params` cannot set `{min(names)}`. Describe that server under `targets:`.")
        arguments = completion_arguments(self.model, self.params, request)
        if "max_tokens" not in arguments:
            return await self.complete(arguments)
        if not self._renames_limit:
            try:
                return await self.complete(arguments)
            except CallError as error:  # behind a gateway or on Azure, such a model can have any name
                if error.fault is not Fault.PERMANENT or not _ASKS_FOR_RENAMING.search(str(error)):
                    raise
                self._renames_limit = True
        limit = arguments.pop("max_tokens")
        return await self.complete({"max_completion_tokens": limit, **arguments})

    @abc.abstractmethod
    async def complete(self, arguments: dict[str, Any]) -> Reply:
        """Make one request with these arguments."""


def completion_arguments(model: str, params: Mapping[str, Any], request: Request) -> dict[str, Any]:
    """Return the body of a chat completion request."""
    params = {name: value for name, value in {**params, **request.params}.items() if value is not None}
    system = [{"role": "system", "content": request.system}] if request.system else []
    chat = [_with_reasoning(message, model) for message in (*request.history, request.message, *request.steps)]
    arguments = {"model": model, **params, "messages": system + chat}
    if request.tools:
        arguments["tools"] = list(request.tools)
    if request.max_tokens:
        named = "max_completion_tokens" if "max_completion_tokens" in params else "max_tokens"
        arguments[named] = request.max_tokens
    return arguments


def _with_reasoning(message: Message, model: str) -> dict[str, Any]:
    """Return the message in OpenAI's format, with the reasoning and signatures that this model sent with it."""
    plain = message.as_openai()
    original: dict[str, Any] = (message.provider_state or {}).get(_state_key(model), {})
    if not original:
        return plain
    calls = original.get("tool_calls", ())
    if len(calls) != len(message.tool_calls):  # they got no results, so the history only mentions them
        return plain | {name: original[name] for name in ("reasoning_content",) if name in original}
    if calls:
        ours = plain["tool_calls"]
        return plain | original | {"tool_calls": [own | call for own, call in zip(ours, calls, strict=True)]}
    return plain | original


def provider_state_of(message: Mapping[str, Any], model: str) -> dict[str, Any] | None:
    """Return the parts of a model's message that hold its reasoning and signatures, or None if it has none."""
    original = _reasoning_fields(message)
    calls = [_reasoning_fields(call) for call in message.get("tool_calls") or ()]
    content = message.get("content")
    # Mistral has thinking parts in its content, and some models need their <think> text back beside a call.
    if _split_content(content)[1] or (calls and isinstance(content, str) and "</think>" in content):
        original["content"] = content
    if not original and not any(calls):
        return None
    return {_state_key(model): original | ({"tool_calls": calls} if calls else {})}


def _reasoning_fields(part: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields of a message or a tool call that can hold reasoning. DeepSeek wants an empty one back too."""
    fields = {name: part.get(name) for name in _REASONING_FIELDS}
    if not any((fields["provider_specific_fields"] or {}).values()):
        del fields["provider_specific_fields"]
    return {name: value for name, value in fields.items() if value is not None}


def _state_key(model: str) -> str:
    """Return the key of this model's `provider_state`. Another model's signatures would be refused."""
    return f"completions:{model.removeprefix('openai/')}"


def read_completion(completion: Any, model: str, cost: float | None) -> Reply:
    """Return the reply in a chat completion, or raise CallError if it holds an error or is malformed."""
    try:
        # Routers such as OpenRouter send 200 before the model has answered, so a failure can only be in the body.
        if says_something(completion.get("error")):
            raise reported_error(completion["error"])
        choice = completion["choices"][0]
        error = _field(choice, "error") or _field(choice.get("message") or {}, "error")
        if says_something(error):
            raise reported_error(error, partial=_reply(completion, model, cost) if choice.get("message") else None)
        return _reply(completion, model, cost)
    except (LookupError, TypeError, AttributeError):
        raise not_a_completion(json.dumps(completion, default=str, ensure_ascii=False)) from None


def not_a_completion(body: str) -> CallError:
    """Return the error for a response of the wrong form."""
    return CallError(f"the response is not a chat completion: {shorten(body, 300)}")


def _reply(completion: Mapping[str, Any], model: str, cost: float | None) -> Reply:
    """Build a reply from the completion's first choice and its usage."""
    choice = completion["choices"][0]
    message = choice["message"]
    text, reasoning = _split_content(message.get("content"))
    refusal = _refusal(message)
    broke_off_to_refuse = bool(text.strip() and refusal.strip()) and text.strip() != refusal.strip()
    reply = Reply(
        text=text or refusal,
        reasoning=_thought(message.get("reasoning_content") or message.get("reasoning")) or reasoning,
        tool_calls=_tool_calls(message),
        sources=_sources(completion),
        finish_reason="refusal" if broke_off_to_refuse else _finish_reason(choice),
        provider_state=provider_state_of(message, model),
    )
    usage = completion.get("usage") or {}
    read, written = _count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens"))
    if not (read or written):  # litellm fills in zeros where the server sent no usage
        return reply
    return dataclasses.replace(reply, input_tokens=read, output_tokens=written, cost=cost)


def _count(tokens: Any) -> int | None:
    """Return a number of tokens, or None if it cannot be read.

    A reply is not lost over its usage, which some gateways write as text.
    """
    try:
        return int(tokens)
    except (TypeError, ValueError, OverflowError):
        return None


def _refusal(message: Mapping[str, Any]) -> str:
    """Return the model's refusal, from either of the two places that OpenAI's format has for it."""
    content = message.get("content")
    parts = content if isinstance(content, list) else []
    return str(_field(message, "refusal") or "".join(part.get("refusal") or "" for part in parts))


def _field(part: Mapping[str, Any], name: str) -> Any:
    """Return a field, also if litellm has moved it to `provider_specific_fields`."""
    return part.get(name) or (part.get("provider_specific_fields") or {}).get(name)


def _finish_reason(choice: Mapping[str, Any]) -> str | None:
    """Return the most serious of a choice's finish reasons.

    litellm and OpenRouter turn many reasons into "stop", such as "error", and keep the provider's beside it.
    """
    reasons = [
        str(reason) for reason in (choice.get("finish_reason"), _field(choice, "native_finish_reason")) if reason
    ]
    by_ending = {ending_of(reason): reason for reason in reasons}
    for ending in (Ending.FILTERED, Ending.BROKEN):
        if ending in by_ending:
            return by_ending[ending]
    if Ending.CUT_OFF in by_ending:
        return "length"
    return by_ending.get(Ending.UNKNOWN) or next(iter(reasons), None)


def _split_content(content: Any) -> tuple[str, str]:
    """Split a message's content into its text and its reasoning."""
    if content is None or isinstance(content, str):
        return content or "", ""
    text = "".join(part["text"] for part in content if part.get("type") == "text")
    return text, "".join(_thought(part["thinking"]) for part in content if "thinking" in part)


def _thought(thinking: Any) -> str:
    """Return reasoning as text.

    Mistral nests a list of text blocks where others have text.
    """
    if isinstance(thinking, list):
        return "".join(map(_thought, thinking))
    if isinstance(thinking, Mapping):
        return _thought(thinking.get("text") or thinking.get("thinking") or thinking.get("content"))
    return str(thinking or "")


def _tool_calls(message: Mapping[str, Any]) -> tuple[ToolCall, ...]:
    """Return a message's tool calls, or its older `function_call`."""
    calls = message.get("tool_calls") or []
    if not calls and message.get("function_call"):
        calls = [{"function": message["function_call"]}]
    return tuple(map(_tool_call, calls))


def _tool_call(call: Mapping[str, Any]) -> ToolCall:
    """Read one tool call. Arguments that are not JSON are kept as text."""
    call_id = call.get("id") or ""
    if custom := call.get("custom"):  # a custom tool takes free text
        return ToolCall(custom["name"], custom.get("input") or "", id=call_id)
    arguments: Any = call["function"].get("arguments") or {}
    with contextlib.suppress(ValueError, TypeError):
        arguments = json.loads(arguments)
    return ToolCall(call["function"]["name"], arguments, id=call_id)


def _sources(completion: Mapping[str, Any]) -> tuple[str, ...] | None:
    """Return the addresses that a searching model, such as Perplexity's, lists beside its choices."""
    lists = [found for name in ("citations", "search_results") if isinstance(found := completion.get(name), list)]
    if not lists:
        return None
    addresses = (item.get("url") if isinstance(item, Mapping) else item for found in lists for item in found)
    return tuple(dict.fromkeys(address for address in addresses if isinstance(address, str)))
