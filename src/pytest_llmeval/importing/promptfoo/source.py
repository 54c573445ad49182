"""Read a promptfoo config and the files that it names, keeping the line of each value."""

from __future__ import annotations

import contextlib
import functools
import glob
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...core.errors import SetupError
from ...core.places import Place, shown_path
from ...core.text import shorten
from ...suites.yaml.nodes import Node, parse
from ...suites.yaml.values import scalar
from ...tables.reading import file_bytes

FILE = "file://"
SCRIPT = re.compile(r"(?:file://|python:)?(.+\.(py|[cm]?[jt]s|rb|go))(?::([\w.]+))?")  # the file, language, function
# The types of YAML 1.2's core schema. Anything else is text.
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", re.ASCII)
_OTHER_BASE = re.compile(r"0o[0-7]{1,20}|0x[0-9a-fA-F]{1,20}")
_WORDS = re.compile(r"|~|null|Null|NULL|true|True|TRUE|false|False|FALSE")


class NotImported(Exception):
    """Something in the config has no equal here. The message says what."""


class Findings:
    """What could not be carried over, each with its place."""

    def __init__(self) -> None:
        self.problems: list[str] = []

    def add(self, place: Place, problem: str) -> None:
        """Record a problem once."""
        if f"{place}: {problem}" not in self.problems:
            self.problems.append(f"{place}: {problem}")

    @contextlib.contextmanager
    def at(self, place: Place) -> Iterator[None]:
        """Record the problem that stops the enclosed conversion, and go on after it."""
        try:
            yield
        except (NotImported, SetupError) as error:
            self.add(place, str(error))
        except (AttributeError, LookupError, TypeError, ValueError):
            self.add(place, "this does not have the form that promptfoo documents.")


class Fields(dict[str, Any]):
    """A mapping that knows where it and its keys are written."""

    def __init__(self, values: dict[str, Any], place: Place, places: dict[str, Place] | None = None) -> None:
        super().__init__(values)
        self.place, self._places = place, places or {}

    def place_of(self, key: str) -> Place:
        """Return the place of a key."""
        return self._places.get(key, self.place)

    def entries(self, key: str) -> list[tuple[Any, Place]]:
        """Return the one or many values under a key, each with its place."""
        value = self.get(key)
        if not isinstance(value, list):
            return [] if value is None else [(value, self.place_of(key))]
        return list(zip(value, getattr(value, "places", [self.place] * len(value)), strict=True))

    def over(self, defaults: Fields) -> Fields:
        """Return these fields laid over the defaults."""
        places = {key: holder.place_of(key) for holder in (defaults, self) for key in holder}
        return Fields({**defaults, **self}, self.place, places)


class _Items(list[Any]):
    """A list that knows where its items are written."""

    places: list[Place]


def read_data(path: Path) -> Any:
    """Read a YAML or JSON file, with `$ref`s within it resolved."""
    try:
        root = parse(path, [])
    except SetupError:
        with contextlib.suppress(ValueError):  # YAML cannot read JSON that is indented with tabs
            return located(json.loads(read_text(path)), Place(path))
        raise
    return _value(root, root, path, 0)


def read_text(path: Path) -> str:
    """Read a text file in UTF-8."""
    try:
        return file_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise NotImported(f"{shown_path(path)} is not text in UTF-8.") from None


def located(value: Any, place: Place) -> Any:
    """Give each mapping in plain data this place."""
    if isinstance(value, dict):
        return Fields({str(key): located(item, place) for key, item in value.items()}, place)
    return [located(item, place) for item in value] if isinstance(value, list | tuple) else value


def matching_files(folder: Path, reference: str) -> list[Path]:
    """Return the files that a path or a glob names."""
    name = reference.removeprefix(FILE)
    if (folder / name).is_file():
        return [folder / name]
    found = [folder / match for match in sorted(glob.glob(name, root_dir=folder, recursive=True))]  # noqa: PTH207
    if not any(path.is_file() for path in found):
        raise NotImported(f"there is no file `{shorten(name)}`.")
    return [path for path in found if path.is_file()]


def with_files_read(value: Any, folder: Path) -> Any:
    """Replace each `file://` in nested data with what that file holds."""
    if isinstance(value, dict):
        return {key: with_files_read(item, folder) for key, item in value.items()}
    if isinstance(value, list):
        return [with_files_read(item, folder) for item in value]
    if not (isinstance(value, str) and value.startswith(FILE)):
        return value
    if SCRIPT.fullmatch(value):
        raise NotImported(f"`{value}` is a script, which cannot be used here.")
    path, *_ = matching_files(folder, value)
    return read_data(path) if path.suffix in (".json", ".yaml", ".yml") else read_text(path)


def _value(node: Node, root: Node, path: Path, depth: int) -> Any:
    """Convert a node to data with YAML 1.2's types, as promptfoo reads it."""
    place = Place(path, line=node.line)
    if isinstance(node.value, str):
        return _unquoted(node.value) if node.plain else node.value
    if isinstance(node.value, list):
        items = _Items(_value(item, root, path, depth) for item in node.value)
        items.places = [Place(path, line=item.line) for item in node.value]
        return items
    pointer = node.value["$ref"].value if "$ref" in node.value else None
    if isinstance(pointer, str) and pointer.startswith("#/") and depth < 3:
        with contextlib.suppress(LookupError, TypeError, ValueError):  # or it belongs to a JSON Schema
            return _value(functools.reduce(_child, pointer[2:].split("/"), root), root, path, depth + 1)
    values = {key: _value(item, root, path, depth) for key, item in node.value.items()}
    return Fields(values, place, {key: Place(path, line=item.line) for key, item in node.value.items()})


def _unquoted(text: str) -> Any:
    """Return the value of a scalar that has no quotes."""
    if _NUMBER.fullmatch(text):
        return scalar(text, ["number"])
    if _OTHER_BASE.fullmatch(text):
        return int(text, 0)
    return scalar(text, []) if _WORDS.fullmatch(text) else text


def _child(node: Node, key: str) -> Any:
    """Return the child that one step of a JSON pointer names."""
    return node.value[int(key)] if isinstance(node.value, list) else node.value[key]  # type: ignore[index]
