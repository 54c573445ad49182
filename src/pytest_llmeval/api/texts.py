"""What a Python test passes beside a prompt, which no schema has examined."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from ..core.errors import SetupError
from ..core.messages import DataAsText, Reply
from ..core.text import shorten


def one_text(name: str, given: object) -> str | None:
    """Passages, such as a reply's `context`, are joined. Other data is written as JSON."""
    __tracebackhide__ = True
    if given is None or isinstance(given, str):
        return given
    if isinstance(given, Reply):
        return given.text
    if isinstance(given, Mapping) and given.keys() == {"file"}:
        raise SetupError(f"`{name}` must be text, not {shorten(repr(given))}. For a file, use Path(...).read_text().")
    if isinstance(given, list | tuple) and all(isinstance(passage, str) for passage in given):
        text = DataAsText("\n\n".join(given))
    else:
        text = DataAsText(json.dumps(given, ensure_ascii=False, default=str))
    text.data = given
    return text


def require_sendable(extras: Mapping[str, Any]) -> None:
    """Refuses what only YAML can say, such as {file: ...}."""
    __tracebackhide__ = True
    system, tools = extras.get("system"), extras.get("tools") or ()
    if not isinstance(system, str | list | None):  # a list is a provider's own blocks
        raise SetupError(f"`system` must be text, not {shorten(repr(system))}. For a file, use Path(...).read_text().")
    if isinstance(tools, str | Mapping) or any(isinstance(tool, str) or callable(tool) for tool in tools):
        raise SetupError(f"`tools` must be a list of mappings in OpenAI's format, not {shorten(repr(tools))}.")
