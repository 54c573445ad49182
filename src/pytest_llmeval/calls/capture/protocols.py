"""Recognises a call to a model among HTTP requests, and reads the usage and the text of its response."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from ...core.model.records import Usage
from ...targets.http.streams import server_sent
from ...targets.litellm.prices import cost_of

# OpenAI's and Anthropic's protocols name the model in the body. Azure, Google and Bedrock name it in the path.
_ENDPOINT = re.compile(r"/(completions|responses|embeddings|moderations|messages|messages/count_tokens)$")
_MODEL_IN_PATH = re.compile(
    r"/deployments/([^/]+)/(?:chat/completions|completions|embeddings)$|/model/([^/]+)/invoke$"
    r"|/models/([^/:]+):(?:(?:stream)?(?:generateContent|rawPredict)|(?:batch)?embedContents?|countTokens|predict)$",
    re.IGNORECASE,
)
_TEXT_KEYS = ("content", "text", "delta", "name", "arguments", "partial_json")


class ModelRequest(NamedTuple):
    """A request to a model, with no header and no credential."""

    url: str
    model: str
    body: Mapping[str, Any]


def model_request(method: str, url: str, content: bytes) -> ModelRequest | None:
    """Return a request as a call to a model, or None if it is other traffic."""
    address = urlsplit(url)
    in_path = _MODEL_IN_PATH.search(address.path)
    if method != "POST" or not (in_path or _ENDPOINT.search(address.path)):
        return None
    body = _json_of(content)
    if not isinstance(body, dict):
        return None
    model = in_path[in_path.lastindex or 0] if in_path else body.get("model")
    if not isinstance(model, str):
        return None
    query = urlencode([(name, value) for name, value in parse_qsl(address.query) if "key" not in name.lower()])
    return ModelRequest(address._replace(netloc=address.netloc.rpartition("@")[2], query=query).geturl(), model, body)


class ModelResponse(NamedTuple):
    """The body of a response with a status of success."""

    text: str
    is_stream: bool  # of server-sent events

    @property
    def events(self) -> list[Mapping[str, Any]]:
        """Return the JSON objects in it: one, or each event of a stream."""
        parsed = (
            [_json_of(event.data or "") for event in server_sent(self.text)] if self.is_stream else _json_of(self.text)
        )
        return [event for event in (parsed if isinstance(parsed, list) else [parsed]) if isinstance(event, dict)]

    @property
    def is_answer(self) -> bool:
        """Return whether it is JSON that reports no error. A stream can fail after its status was sent."""
        events = self.events
        failed = (_inner(event).get("error") or event.get("type") == "error" for event in events)
        return bool(events) and not any(failed)

    def usage(self, model: str, price: Mapping[str, float] | None) -> Usage:
        """Return its tokens, and their cost at the target's own `price` or else by litellm's table."""
        counts: dict[str, Any] = {}
        for event in map(_inner, self.events):  # a stream tells them in parts, and the last word counts
            told = event.get("usage") or event.get("usageMetadata")
            counts |= (
                {name: value for name, value in told.items() if value is not None} if isinstance(told, dict) else {}
            )
        usage = _as_openai_usage(counts)
        read, written = usage.get("prompt_tokens"), usage.get("completion_tokens", 0)
        if not (isinstance(read, int) and isinstance(written, int)):
            return Usage(calls=1, input_tokens=None, output_tokens=None, cost=None)
        cost = cost_of(model, {"usage": usage | {"completion_tokens": written}})
        if price:
            cost = (read * price["input"] + written * price["output"]) / 1e6
        return Usage(calls=1, input_tokens=read, output_tokens=written, cost=cost)

    @property
    def said(self) -> str:
        """Return what the model wrote, for a person to read. Tool calls are part of it."""
        events = self.events
        if events and isinstance(events[-1].get("response"), dict):  # the Responses API repeats it all at the end
            return "\n".join(_texts_in(events[-1]["response"].get("output")))
        parts = (event.get("output", event) for event in events)
        return ("" if self.is_stream else "\n").join(text for part in parts for text in _texts_in(part))


def _json_of(text: str | bytes) -> Any:
    """Parse JSON, or return None if it is none."""
    try:
        return json.loads(text)
    except ValueError:
        return None


def _inner(event: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the response or the message that a stream's event wraps, or else the event."""
    inner = event.get("response") or event.get("message")
    return inner if isinstance(inner, dict) else event


def _as_openai_usage(counts: dict[str, Any]) -> dict[str, Any]:
    """Return any provider's token counts under the names of OpenAI's chat protocol."""
    if "promptTokenCount" in counts:  # Google counts the thinking apart from the answer
        read, cached = counts["promptTokenCount"], {"cached_tokens": counts.get("cachedContentTokenCount")}
        written = counts.get("candidatesTokenCount", 0) + counts.get("thoughtsTokenCount", 0)
    elif "input_tokens" in counts:  # Anthropic counts cached input apart from the rest, and the Responses API does not
        apart = {
            "cached_tokens": counts.get("cache_read_input_tokens", 0),
            "cache_write_tokens": counts.get("cache_creation_input_tokens", 0),
        }
        read, cached = counts["input_tokens"] + sum(apart.values()), counts.get("input_tokens_details", apart)
        written = counts.get("output_tokens")
    else:
        return counts
    return counts | {"prompt_tokens": read, "completion_tokens": written, "prompt_tokens_details": cached}


def _texts_in(value: object) -> Iterator[str]:
    """Yield the texts, tool names and arguments in a response, in order."""
    if isinstance(value, list):
        for item in value:
            yield from _texts_in(item)
    elif isinstance(value, dict):
        for name, item in value.items():
            if name in _TEXT_KEYS and isinstance(item, str):
                yield item
            elif name in ("input", "args"):  # a tool call's arguments, as data
                yield json.dumps(item, ensure_ascii=False) if item else ""
            elif name not in ("logprobs", "data"):
                yield from _texts_in(item)
