"""Validate a turn's tool checks against its `tools` and against each other, before any call."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ...core.errors import SetupError
from ...core.model.cases import CheckSpec
from ...core.places import Place
from .tool_call import CallPattern
from .tool_calls import CallRules


def names_of(tools: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return the tools' names."""
    return [name for tool in tools if isinstance(name := _definition(tool).get("name"), str)]


def parameters_of(name: str, tools: Sequence[Mapping[str, Any]]) -> Mapping[str, Any]:
    """Return the JSON Schema of a tool's arguments, which is empty if the tool declares none."""
    return next((one.get("parameters") or {} for one in map(_definition, tools) if one.get("name") == name), {})


def _definition(tool: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return a tool's name and parameters. OpenAI's format has them under the tool's type, as in `function.name`."""
    inner = tool.get(str(tool.get("type", "function")))
    return inner if isinstance(inner, Mapping) else tool


def examine_tool_checks(
    specs: Sequence[CheckSpec], tools: Sequence[Mapping[str, Any]], place: Place | None, warn: Callable[[str], None]
) -> None:
    """Raise SetupError for tool checks that are surely a mistake, and warn of unknown tool names.

    A misspelt name under `never` or `not` would otherwise always pass.
    """
    names = names_of(tools)
    specs = [spec for spec in specs if spec.is_about_tools]
    forbidden = [pattern for spec in specs if spec.name == "tool_calls" for pattern in CallRules(spec.value).never]
    for spec in specs:
        where = f"{spec.place or place}: " if spec.place or place else ""
        if spec.name == "tool_calls" and (conflict := CallRules(spec.value).conflict_with(forbidden)):
            raise SetupError(f"{where}`tool_calls` {conflict}")
        for pattern in _patterns_in(spec):
            if not names or any(map(pattern.names, names)):
                continue
            if meant := next((name for name in names if _is_typo(pattern.name, name)), None):
                raise SetupError(f"{where}`{pattern.name}` is not among the `tools`. Did you mean `{meant}`?")
            warn(f"{where}`{pattern.name}` is not among the `tools` ({', '.join(names)}), so no model will call it.")


def _patterns_in(spec: CheckSpec) -> list[CallPattern]:
    """Return every call pattern that a check names."""
    inner, _ = spec.innermost()
    if inner.name == "tool_call":
        return [CallPattern.of(inner.value)]
    if inner.name == "tool_calls":
        rules = CallRules(inner.value)
        return [*rules.wanted, *rules.never, *rules.ignored, *(pattern for pair in rules.requires for pattern in pair)]
    return []


def _is_typo(written: str, name: str) -> bool:
    """Tell whether two names differ by at most one letter, ignoring case and separators."""
    first, second = (re.sub(r"[\W_]", "", text.casefold()) for text in (written, name))
    shared = sum(block.size for block in difflib.SequenceMatcher(None, first, second).get_matching_blocks())
    return first == second or shared >= max(len(first) - 1, len(second) - 1, 3)
