"""A cell → the value of its column's check."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from ...core.checks import CheckSpec
from ...core.errors import SetupError
from ...core.text import shorten
from ...core.vocabulary import CHECKS, Schema, as_list
from ...tables.grid import trimmed
from ..arguments import validated
from ..config import Configs
from ..values import resolve, scalar, to_value
from ..yaml_nodes import Node

_SEPARATORS = ",;\n，；、"
_WORD_LISTS = ("keywords", "any_keyword", "forbidden", "sources")
DOUBLE_QUOTED = '"((?:[^"]|"")*)"'
_QUOTED = f"{DOUBLE_QUOTED}|“([^”]*)”|「([^」]*)」|‘([^’]*)’|'([^']*)'"
_FALSE_SEPARATOR = re.compile(r"\|| / |／|(?<=[\u3400-\u9fff])[ \u3000/](?=[\u3400-\u9fff])")
_BULLET = re.compile(r"(?m)^[ \t]*(?:[•·・▪●◦][ \t]*|(?:[-*–]|\d{1,2}[.)])[ \t]+)")
_THOUSANDS = re.compile(r"(?<![\d,])[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?(?!\d)")


def split_items(cell: str, separators: str = _SEPARATORS, quoted: str = _QUOTED) -> list[str]:
    """Quotes around an item protect the separators in it. A quote anywhere else is text, as in 27" screen."""
    pattern = rf"[^\S\n]*(?:(?:{quoted})[^\S\n]*(?=[{separators}]|\Z)|([^{separators}]*))[{separators}]?"
    items = (
        found[1].replace('""', '"') if found[1] else found[found.lastindex or 0] for found in re.finditer(pattern, cell)
    )
    return [item for item in map(trimmed, items) if item]


def _listed(cell: str, separators: str) -> list[str]:
    if re.fullmatch(r"""(?s)\[\s*["'].*["']\s*,?\s*\]""", cell):  # as pandas writes a list
        items = _structure(cell, {"items": {"type": "string"}}, {})
        if all(isinstance(item, str) for item in items):
            return [item for item in map(trimmed, items) if item]
    if re.fullmatch(r"\[[^][]*,[^][]*\]", cell):
        cell = cell[1:-1]
    return split_items(_BULLET.sub("", cell) if "\n" in cell or cell[0] in "•·・▪●◦" else cell, separators)


def doubts(name: str, cell: str) -> Iterator[str]:
    """Where a list may not have been split as its writer meant."""
    if name in _WORD_LISTS and (_THOUSANDS.search(cell) or _FALSE_SEPARATOR.search(cell)):
        bare = re.sub(_QUOTED, "", cell)
        if number := _THOUSANDS.search(bare):
            yield f'{number[0]} is split at its comma. If it is one number, write "{number[0]}" with the quotes.'
        if mark := _FALSE_SEPARATOR.search(bare):
            yield f"{mark[0]!r} is read as part of a keyword. Put commas between keywords, or quotes around one."


def cell_check(name: str, cell: str, configs: Configs) -> CheckSpec | None:
    """None for a `no` under a check that is only switched on or off."""
    schema = configs.vocabulary.checks[name].schema
    types = as_list(schema.get("type"))
    if name in _WORD_LISTS or name == "mentions":
        # A point is a sentence, which keeps its commas.
        items = _listed(cell, ";\n；" if name == "mentions" else _SEPARATORS)
        if not items:
            raise SetupError(f"`{shorten(cell)}` holds nothing to look for. Fill the cell in, or empty it.")
        if name == "forbidden" and "," in cell:  # its pieces are never found as whole words, so it would always pass
            items += _THOUSANDS.findall(re.sub(_QUOTED, "", cell))
        return CheckSpec(name, items)
    is_structure = cell.startswith("{") and (not types or "object" in types) and name not in ("answer", "rubric")
    if "string" in types and not is_structure and (scalar(cell, types) == cell or name in ("answer", "rubric")):
        return CheckSpec(name, cell)
    value = _structure(cell, resolve(schema, configs.schema), configs.schema)
    if value is False:
        return None
    return CheckSpec(name, validated({name: value}, CHECKS, configs.schema)[name])


def _structure(cell: str, schema: Schema, root: Schema) -> Any:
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
    return _structure(cell, {}, {})


def _node(node: Any) -> Node:
    if node.id == "mapping":
        return Node({key.value: _node(value) for key, value in node.value}, 0)
    if node.id == "sequence":
        return Node([_node(item) for item in node.value], 0)
    return Node(node.value, 0, plain=not node.style)
