"""Holds a turn's tool checks against its `tools` and against each other, before any call."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ...core.errors import SetupError
from ...core.model.cases import CheckSpec
from ...core.places import Place
from ...core.registry import Registry
from .tool_call import CallPattern
from .trajectory import Trajectory


def names_of(tools: Sequence[Mapping[str, Any]]) -> list[str]:
    """OpenAI's format holds the name under the tool's type, as in `function.name`."""
    names = []
    for tool in tools:
        inner = tool.get(str(tool.get("type", "function")))
        name = inner.get("name") if isinstance(inner, Mapping) else tool.get("name")
        if isinstance(name, str):
            names.append(name)
    return names


def examine_tool_checks(
    specs: Sequence[CheckSpec],
    tools: Sequence[Mapping[str, Any]],
    registry: Registry,
    place: Place | None,
    warn: Callable[[str], None],
) -> None:
    """A misspelt name under `never` or `not` would pass for ever. Raises SetupError for what is surely a mistake."""
    names = names_of(tools)
    specs = [spec for spec in specs if spec.is_about_tools and registry.is_ours(spec.innermost()[0].name)]
    forbidden = [pattern for spec in specs if spec.name == "tool_calls" for pattern in Trajectory(spec.value).never]
    for spec in specs:
        where = f"{spec.place or place}: " if spec.place or place else ""
        if spec.name == "tool_calls" and (conflict := Trajectory(spec.value).conflict_with(forbidden)):
            raise SetupError(f"{where}`tool_calls` {conflict}")
        for pattern in _patterns_in(spec):
            if not names or any(map(pattern.names, names)):
                continue
            if meant := next((name for name in names if _is_slip(pattern.name, name)), None):
                raise SetupError(f"{where}`{pattern.name}` is not among the `tools`. Did you mean `{meant}`?")
            warn(f"{where}`{pattern.name}` is not among the `tools` ({', '.join(names)}), so no model will call it.")


def _patterns_in(spec: CheckSpec) -> list[CallPattern]:
    inner, _ = spec.innermost()
    if inner.name == "tool_call":
        return [CallPattern.of(inner.value)]
    if inner.name == "tool_calls":
        rules = Trajectory(inner.value)
        return [*rules.wanted, *rules.never, *rules.ignored, *(pattern for pair in rules.requires for pattern in pair)]
    return []


def _is_slip(written: str, name: str) -> bool:
    """One letter added, lost, changed or moved, leaving case and separators aside."""
    first, second = (re.sub(r"[\W_]", "", text.casefold()) for text in (written, name))
    shared = sum(block.size for block in difflib.SequenceMatcher(None, first, second).get_matching_blocks())
    return first == second or shared >= max(len(first) - 1, len(second) - 1, 3)
