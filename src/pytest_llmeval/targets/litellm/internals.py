"""Wrap every private part of litellm that we use. Each has a fallback, and a test that fails if litellm moves it."""

from __future__ import annotations

import functools
import importlib.util
import json
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any

_ENTRY_START = b'\n    "'  # the table is indented by four spaces
_ENTRY_END = b"\n    }"


@functools.cache
def table_entry(name: str) -> Mapping[str, Any]:
    """Return a model's entry in the table that litellm ships, or an empty one. Does not import litellm.

    Parsing all its megabytes would take a tenth of a second, so only the one entry is parsed.
    """
    table = _table_file()
    if table is None:
        return {}
    text = table.read_bytes()
    if not text.startswith(b"{" + _ENTRY_START):
        return dict(json.loads(text).get(name, {}))
    key = _ENTRY_START + json.dumps(name).encode()[1:] + b": "
    start = text.rfind(key)
    if start < 0:
        return {}
    end = text.index(_ENTRY_END, start) + len(_ENTRY_END)
    return dict(json.JSONDecoder().raw_decode(text[start + len(key) : end].decode())[0])


@functools.cache
def _table_file() -> Path | None:
    """Return the path of litellm's table of models, without importing litellm."""
    spec = importlib.util.find_spec("litellm")
    if spec is None or spec.origin is None:
        return None
    path = Path(spec.origin).with_name("model_prices_and_context_window_backup.json")
    return path if path.exists() else None


def cost_of(response: Any) -> float | None:
    """Return the cost that litellm worked out for a response, or None if it is unknown."""
    cost = getattr(response, "_hidden_params", {}).get("response_cost")
    return None if cost is None else float(cost)


def message_lengths(completion: Mapping[str, Any]) -> list[tuple[str | None, int]]:
    """Return the phase and length of each message that litellm joined into a reply of the Responses API."""
    try:
        items = completion["choices"][0]["message"]["provider_specific_fields"]["openai_responses_replay"]["items"]
        return [(item.get("phase"), sum(item["parts"])) for item in items if item["type"] == "message"]
    except (LookupError, TypeError):
        return []


def shared_tls_context() -> Any:
    """Return the TLS context that litellm's clients share. Without it they keep to their own roots."""
    try:
        from litellm.llms.custom_httpx.http_handler import get_ssl_configuration
    except ImportError:
        return None
    return get_ssl_configuration()


def watched_client(on_response: Callable[[Any], Awaitable[None]]) -> Any:
    """Return a `client` for `acompletion` that shows each HTTP response to a function.

    Returns None if that cannot be built, and litellm then uses its own.
    """
    try:
        from litellm.llms.custom_httpx.http_handler import AsyncHTTPHandler

        return AsyncHTTPHandler(event_hooks={"response": [on_response]})
    except (ImportError, TypeError):
        return None
