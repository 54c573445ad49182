"""Validate checks and target settings that are given in Python against the schema for YAML."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from ...core.errors import SetupError
from ...core.model.cases import CheckSpec
from ...core.registry import EXPECT, Schema, as_list
from .validation import problems

Expect = Mapping[str, Any] | Sequence[Mapping[str, Any]]


def check_specs(expect: Expect, schema: Schema) -> list[CheckSpec]:
    """Validate an `expect` mapping, or a list of them, and return its checks."""
    if not expect:
        raise SetupError("no check was given. Name one, such as keywords=[...].")
    groups = validated(expect, EXPECT, schema)
    return [CheckSpec(name, value) for group in as_list(groups) for name, value in group.items()]


def validated(value: Any, part: Schema, schema: Schema) -> Any:
    """Return the value as plain data, or raise SetupError if it does not fit this part of the schema."""
    plain = _plain(value)
    for problem in problems(plain, part, schema):
        raise SetupError(problem.message)
    return plain


def _plain(value: Any) -> Any:
    """Convert tuples, sets and paths to the types that JSON has."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, PurePath) else value
