"""Validate what a Python test passes beside a prompt, by the same rules as in YAML."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from ..core.errors import SetupError
from ..core.model.cases import MockSpec
from ..core.model.messages import Reply
from ..core.registry import as_list, mapping
from ..core.text import shorten
from ..running.file_context import FileContext
from ..running.turns.mocks import Mocks, require_known_tools
from ..suites.schema.arguments import validated
from ..suites.schema.keys import MAX_STEPS, MOCKS


def one_text(name: str, given: object) -> str | None:
    """Return an argument as one text: passages are joined, and other data is written as JSON."""
    __tracebackhide__ = True
    if given is None or isinstance(given, str):
        return given
    if isinstance(given, Reply):
        return given.text
    if isinstance(given, Mapping) and given.keys() == {"file"}:
        raise SetupError(f"`{name}` must be text, not {shorten(repr(given))}. For a file, use Path(...).read_text().")
    if isinstance(given, list | tuple) and all(isinstance(passage, str) for passage in given):
        return "\n\n".join(given)
    return json.dumps(given, ensure_ascii=False, default=str)


def require_sendable(extras: Mapping[str, Any]) -> None:
    """Refuse a `system` or `tools` in a form that only YAML has, such as {file: ...}."""
    __tracebackhide__ = True
    system, tools = extras.get("system"), extras.get("tools") or ()
    if not isinstance(system, str | list | None):  # a list is a provider's own blocks
        raise SetupError(f"`system` must be text, not {shorten(repr(system))}. For a file, use Path(...).read_text().")
    if isinstance(tools, str | Mapping) or any(isinstance(tool, str) or callable(tool) for tool in tools):
        raise SetupError(f"`tools` must be a list of mappings in OpenAI's format, not {shorten(repr(tools))}.")


_ARGUMENTS = mapping({"mocks": MOCKS, "max_steps": MAX_STEPS})


def mocks_from(
    given: object, max_steps: int | None, tools: Sequence[Mapping[str, Any]] | None, setup: FileContext
) -> Mocks | None:
    """Validate and build a test's `mocks`. A function may stand for a whole mock, or under `function`."""
    if given is None:
        return None
    if not isinstance(given, Mapping):
        raise SetupError(f"`mocks` must be a mapping from each tool's name to its mock, not {given!r}.")
    entries = {name: [_as_entry(entry) for entry in as_list(mock)] for name, mock in given.items()}
    written: dict[str, Any] = {"mocks": {name: list(map(_as_in_yaml, mock)) for name, mock in entries.items()}}
    if max_steps is not None:
        written["max_steps"] = max_steps
    validated(written, _ARGUMENTS, setup.run_context.configs.schema)
    specs = {name: MockSpec(mock) for name, mock in entries.items()}
    require_known_tools(specs, tools or ())
    return Mocks(specs, max_steps, setup.folder, setup.options.timeout)


def _as_entry(entry: Any) -> Any:
    """Expand a bare function to a mock's entry."""
    return {"function": entry} if callable(entry) else entry


def _as_in_yaml(entry: Any) -> Any:
    """Return an entry with a text in place of its function, so that the schema can validate it."""
    if isinstance(entry, Mapping) and callable(entry.get("function")):
        return {**entry, "function": "a function"}
    return entry
