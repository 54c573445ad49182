"""Convert nodes to values. The schema decides each scalar's type, so `no` and `010` stay text where text belongs."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ...core.registry import Schema, as_list
from .nodes import Node

_NULLS = ("", "~", "null", "Null", "NULL")
_BOOLEANS = {"true": True, "false": False}
_SWITCHES = _BOOLEANS | {"yes": True, "no": False, "on": True, "off": False}
_NUMBER = re.compile(r"[-+]?(\d[\d_]*(?<!_)\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)
_JSON_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d{1,3})?", re.ASCII)


def resolve(schema: Schema, root: Schema) -> Schema:
    """Follow a schema's `$ref` to its definition."""
    while "$ref" in schema:
        schema = root["$defs"][schema["$ref"].rpartition("/")[2]]
    return schema


def to_value(node: Node, schema: Schema, root: Schema) -> Any:
    """Convert a node to the types that the schema asks for."""
    schema = resolve(schema, root)
    if isinstance(node.value, str):
        return scalar(node.value, as_list(schema.get("type")), plain=node.plain)
    if isinstance(node.value, list):
        return [to_value(item, schema.get("items", {}), root) for item in node.value]
    properties = dict(schema.get("properties", {}))
    for branch in schema.get("allOf", ()):  # a target's settings depend on its `type`
        if "type" in node.value and branch.get("if", {}).get("properties") == {
            "type": {"const": node.value["type"].value}
        }:
            properties |= branch["then"]["properties"]
    other = schema.get("additionalProperties")
    default = other if isinstance(other, Mapping) else {}
    return {key: to_value(item, properties.get(key, default), root) for key, item in node.value.items()}


def scalar(text: str, types: list[str], *, plain: bool = True) -> Any:
    """Convert a scalar's text to one of these JSON types. `plain` says that it had no quotes."""
    if not plain and (not types or "string" in types):
        return text
    if text == "" or (text in _NULLS and (not types or "null" in types)):
        return None
    if not types:  # free-form data is read as JSON would be
        return _number(text) if _JSON_NUMBER.fullmatch(text) else _BOOLEANS.get(text.lower(), text)
    if "boolean" in types and text.lower() in _SWITCHES:
        return _SWITCHES[text.lower()]
    if ("number" in types or "integer" in types) and _NUMBER.fullmatch(text):
        number = _number(text)
        return int(number) if "number" not in types and isinstance(number, float) and number.is_integer() else number
    return text


def _number(text: str) -> int | float:
    """Parse a whole or decimal number."""
    digits = text.replace("_", "")
    return int(digits) if digits.lstrip("+-").isdigit() and len(digits) < 1000 else float(digits)
