"""Validate a YAML file, and keep the line of each value for messages."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...core.errors import SetupError
from ...core.model.cases import CheckSpec
from ...core.places import Place
from ...core.registry import Schema
from ..schema.validation import problems
from .nodes import Node, parse
from .values import to_value

Keys = Sequence[str | int]
_PROBLEMS_SHOWN = 10


class Document:
    """A YAML file that fits its schema, and knows the line of each key."""

    def __init__(self, path: Path, schema: Schema) -> None:
        self.path = path
        self.warnings: list[str] = []
        self._root = parse(path, self.warnings)
        self.data: dict[str, Any] = to_value(self._root, schema, schema)
        found = sorted((self.place(p.keys).line or 0, p.message) for p in problems(self.data, schema, schema))
        if found:
            lines = [f"{Place(path, line=line)}: {message}" for line, message in found[:_PROBLEMS_SHOWN]]
            raise SetupError("\n".join(dict.fromkeys(lines)))

    def place(self, keys: Keys) -> Place:
        """Return the place of the value that these keys lead to."""
        node: Node = self._root
        for key in keys:
            node = node.value[key]  # type: ignore[index, assignment]
        return Place(self.path, line=node.line)

    def error(self, keys: Keys, message: str) -> SetupError:
        """Return an error that names the line of these keys."""
        return SetupError(f"{self.place(keys)}: {message}")

    def checks(self, holder: dict[str, Any], keys: Keys, key: str = "expect") -> tuple[CheckSpec, ...]:
        """Return the checks under `expect` or `overall` in the mapping at `keys`."""
        expect = holder.get(key, {})
        groups = [((i,), group) for i, group in enumerate(expect)] if isinstance(expect, list) else [((), expect)]
        return tuple(
            CheckSpec(name, value, place=self.place((*keys, key, *index, name)))
            for index, group in groups
            for name, value in group.items()
        )
