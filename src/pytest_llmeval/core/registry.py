"""Hold the checks and target types that one run knows, and provide pieces for their schemas."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .model.checks import CheckType
from .model.targets import TargetType

Schema = Mapping[str, Any]

TEXT: Schema = {"type": "string", "pattern": r"\S"}
TEXTS: Schema = {"type": ["string", "array"], "pattern": r"\S", "items": TEXT, "minItems": 1}
FLAG: Schema = {"type": "boolean"}
COUNT: Schema = {"type": "integer", "minimum": 1}
AMOUNT: Schema = {"type": "number", "minimum": 0}
FRACTION: Schema = {"type": "number", "minimum": 0, "maximum": 1}
ANY_MAPPING: Schema = {"type": "object"}
EXPECT: Schema = {"$ref": "#/$defs/expect"}
CHECKS: Schema = {"$ref": "#/$defs/checks"}


@dataclass(frozen=True, slots=True)
class Registry:
    """The checks and the target types that a suite may name."""

    checks: Mapping[str, CheckType]
    targets: Mapping[str, TargetType]


def is_built_in(build: object) -> bool:
    """Tell whether a check's or a target's `build` function belongs to this package."""
    function = build.func if isinstance(build, functools.partial) else build
    return getattr(function, "__module__", "").startswith("pytest_llmeval.")


def mapping(properties: Schema, *, required: Sequence[str] = (), also: Sequence[str] = ()) -> dict[str, Any]:
    """Return the schema of a mapping with just these keys. `also` lists the JSON types of its short forms."""
    schema = {
        "type": [*also, "object"] if also else "object",
        "properties": dict(properties),
        "additionalProperties": False,
    }
    if required:
        schema["required"] = list(required)
    if "string" in also:
        schema["pattern"] = TEXT["pattern"]
    return schema


def mapping_of(values: Schema) -> dict[str, Any]:
    """Return the schema of a mapping with any keys."""
    return {"type": "object", "additionalProperties": values}


def described(schema: Schema, description: str) -> dict[str, Any]:
    """Add a description to a schema."""
    return {**schema, "description": description}


def as_list(value: Any) -> list[Any]:
    """Return a list, for a value that may be one item or several."""
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]
