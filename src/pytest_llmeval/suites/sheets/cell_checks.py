"""Read a cell as the value of its column's check."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ...core.errors import SetupError
from ...core.model.cases import CheckSpec
from ...core.registry import CHECKS, Schema, as_list
from ...core.text import normalise, shorten
from ...tables.grid import trimmed
from ..config import Configs
from ..schema.arguments import validated
from ..yaml.nodes import Node
from ..yaml.values import resolve, scalar, to_value
from .keyword_cells import (
    QUOTED,
    SEPARATORS,
    CellWarning,
    any_keywords,
    forbidden_keywords,
    keyword_warnings,
    required_keywords,
    unquoted,
)
from .names import FORBIDDEN_TOOLS, TOOL_CALLS

_KEYWORD_READERS: Mapping[str, Callable[[str], Sequence[object]]] = {
    "keywords": required_keywords,
    "any_keyword": any_keywords,
    "forbidden": forbidden_keywords,
}
_SETTINGS = {"sources": "ids|k|recall", "same_meaning": "as"}
_BULLET = re.compile(r"(?m)^[ \t]*(?:[•·・▪●◦][ \t]*|(?:[-*–]|\d{1,2}[.)])[ \t]+)")
_ARROW = re.compile("→|[-=]?>")
_TOOL_NAME = re.compile(r"[\w*][\w.:*-]*")
_PLACEHOLDER = re.compile(r"n[/.]?a\.?|nan|nil|tb[cd]|to ?do|not applicable|[-—/?]+|不适用|不適用|待定|无|無|なし")


def split_items(cell: str, separators: str) -> list[str]:
    """Split a cell at the separators.

    Quotes around an item keep the separators in it as text. A quote anywhere else is text, as in 27" screen.
    """
    pattern = rf"[^\S\n]*(?:(?:{QUOTED})[^\S\n]*(?=[{separators}]|\Z)|(?P<bare>[^{separators}]*))[{separators}]?"
    items = (unquoted(found) or found["bare"] or "" for found in re.finditer(pattern, cell))
    return [item for item in map(trimmed, items) if item]


def is_list(name: str, configs: Configs) -> bool:
    """Tell whether a cell under this check holds a list."""
    return _cell_format(name, configs) in ("items", "sentences")


def _cell_format(name: str, configs: Configs) -> str | None:
    """Return how the check wants its cell to be read."""
    kind = configs.registry.checks.get(name)
    return kind.cell if kind else None


def cell_warnings(name: str, cell: str, configs: Configs) -> Iterator[CellWarning]:
    """Yield warnings where a cell may not be read as its writer meant."""
    word = normalise(cell)
    if _PLACEHOLDER.fullmatch(word) or (
        word == "none" and (is_list(name, configs) or name in (TOOL_CALLS, FORBIDDEN_TOOLS))
    ):
        quotes = " If you do mean this text, put quotes around it." if is_list(name, configs) else ""
        yield CellWarning(
            "placeholder", f"`{cell}` is checked as ordinary text. If you want no check, empty the cell.{quotes}"
        )
    elif name in _KEYWORD_READERS and _pandas_list(cell) is None:
        yield from keyword_warnings(name, _without_list_marks(cell))


def has_settings(name: str, cell: str) -> bool:
    """Return whether the cell is the long form of a check that otherwise takes a list or a text."""
    return name in _SETTINGS and bool(re.match(rf'\{{\s*"?({_SETTINGS[name]})"?\s*:', cell))


def cell_check(name: str, cell: str, configs: Configs) -> CheckSpec | None:
    """Return the check that a cell holds, or None for a `no` under a check that is only on or off."""
    if is_list(name, configs) and not has_settings(name, cell):
        items = _listed(name, cell, configs)
        if not items:
            raise SetupError(f"`{shorten(cell)}` contains nothing to look for. Fill the cell in, or empty it.")
        return CheckSpec(name, items)
    if _cell_format(name, configs) == "text" and not has_settings(name, cell):
        return CheckSpec(name, cell)
    if name in (TOOL_CALLS, FORBIDDEN_TOOLS):
        return _tool_check(name, _tools(name, cell, configs), configs)
    schema = configs.registry.checks[name].schema
    types = as_list(schema.get("type"))
    is_structure = cell.startswith("{") and (not types or "object" in types)
    if "string" in types and not is_structure and scalar(cell, types) == cell:
        return CheckSpec(name, cell)
    value = _structure(cell, resolve(schema, configs.schema), configs.schema)
    if value is False and name != "refuses":  # under `refuses`, a no expects a reply that does not refuse
        return None
    return _validated(name, value, configs)


def list_checks(name: str, items: list[Any], configs: Configs) -> list[CheckSpec]:
    """Return the checks for a JSON field that holds a list, which needs no splitting."""
    if name == FORBIDDEN_TOOLS:
        return [_tool_check(name, items, configs)]
    if name == "rubric":
        return [_validated(name, item, configs) for item in items]
    if _cell_format(name, configs):
        items = _numbers_as_text(items)
    return [_validated(name, items, configs)]


def _tool_check(name: str, value: Any, configs: Configs) -> CheckSpec:
    """Return the `tool_calls` check for expected or forbidden tools."""
    return _validated(TOOL_CALLS, {"never": value} if name == FORBIDDEN_TOOLS else value, configs)


def _tools(name: str, cell: str, configs: Configs) -> Any:
    """Read a cell as names of tools, or as what `tool_calls` takes in YAML.

    Anything else is refused, since it would name a tool that is never called.
    """
    if re.match(r"[{\[]|\w+: ", cell):
        schema = configs.registry.checks[TOOL_CALLS].schema
        return _structure(cell, schema["properties"]["never"] if name == FORBIDDEN_TOOLS else schema, configs.schema)
    listed, arrows = _ARROW.subn(",", _without_list_marks(cell))
    tools = [tool.removesuffix("()") for tool in split_items(listed, SEPARATORS)]
    if not tools or not all(map(_TOOL_NAME.fullmatch, tools)) or (arrows and name == FORBIDDEN_TOOLS):
        raise SetupError(
            f"`{shorten(cell)}` is not a list of tools. Write their names with commas between them, or write YAML "
            "such as [lookup, {name: refund, arguments: {amount: 40}}]. If you want no check, empty the cell."
        )
    return {"all": tools, "ordered": True} if arrows else tools


def _validated(name: str, value: Any, configs: Configs) -> CheckSpec:
    """Return the check, or raise SetupError if the value does not fit its schema."""
    return CheckSpec(name, validated({name: value}, CHECKS, configs.schema)[name])


def _numbers_as_text(value: Any) -> Any:
    """Convert the numbers in a list to text."""
    if isinstance(value, list):
        return list(map(_numbers_as_text, value))
    return json.dumps(value) if isinstance(value, int | float) else value


def _listed(name: str, cell: str, configs: Configs) -> Sequence[object]:
    """Split a cell into the items of a check that takes a list."""
    if (items := _pandas_list(cell)) is not None:
        return items
    cell = _without_list_marks(cell)
    if name in _KEYWORD_READERS:
        return _KEYWORD_READERS[name](cell)
    # A point is a sentence, which keeps its commas.
    return split_items(cell, ";\n；" if _cell_format(name, configs) == "sentences" else SEPARATORS)


def _pandas_list(cell: str) -> list[str] | None:
    """Return the items of a list, tuple or set as pandas writes it, or None if the cell is no such thing."""
    if re.fullmatch(r"""[({]'[^']*'(?:, '[^']*'|, "[^"]*")*,?[)}]""", cell):  # a tuple or a set
        cell = f"[{cell[1:-1]}]"
    if re.fullmatch(r"""(?s)\[\s*["'].*["']\s*,?\s*\]""", cell):
        items = _structure(cell, {"items": {"type": "string"}}, {})
        if all(isinstance(item, str) for item in items):
            return [item for item in map(trimmed, items) if item]
    return None


def _without_list_marks(cell: str) -> str:
    """Remove the brackets around a list, or the bullets in front of its lines."""
    if re.fullmatch(r"\[[^][]*,[^][]*\]", cell):
        cell = cell[1:-1]
    if "\n" in cell or cell[0] in "•·・▪●◦":
        return _BULLET.sub("", cell)
    return cell


def _structure(cell: str, schema: Schema, root: Schema) -> Any:
    """Parse a cell as JSON, as YAML or as a scalar, with the types that the schema asks for."""
    import yaml

    if not re.match(r"[{\[]|\w+: ", cell):
        return scalar(cell, as_list(schema.get("type")))
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(cell)
    try:
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(cell, yaml.BaseLoader)):
            raise yaml.YAMLError
        return to_value(_node(yaml.compose(cell, yaml.BaseLoader)), schema, root)
    except (yaml.YAMLError, RecursionError, TypeError):
        raise SetupError(f"`{shorten(cell)}` is neither JSON nor plain YAML, such as {{max: 50}}.") from None


def free_form(cell: str) -> Any:
    """Parse a cell as JSON or YAML, with no schema."""
    return _structure(cell, {}, {})


def _node(node: Any) -> Node:
    """Convert a PyYAML node to one of ours."""
    if node.id == "mapping":
        return Node({key.value: _node(value) for key, value in node.value}, 0)
    if node.id == "sequence":
        return Node([_node(item) for item in node.value], 0)
    return Node(node.value, 0, plain=not node.style)
