"""Read JSON Lines: one object on each line."""

from __future__ import annotations

import io
import json
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import SetupError
from ..core.places import Place
from ..core.text import shorten
from .encodings import decode
from .grid import MAX_COLUMNS, SizeLimit
from .reading import file_bytes

_MAX_DEPTH = 50
_FORM = 'Each line holds one whole object, such as {"prompt": "Hello"}.'


class JsonLines(NamedTuple):
    """The objects of one file."""

    objects: dict[int, dict[str, Any]]  # by line, without the blank ones
    keys: list[str]  # of all of them, in the order in which they first occur
    warnings: list[str]


def read_json_lines(path: Path, encoding: str | None = None) -> JsonLines:
    """Read the objects of a file, within the limits."""
    data = file_bytes(path)
    objects: dict[int, dict[str, Any]] = {}
    keys: dict[str, None] = {}
    limit, number = SizeLimit(), None
    try:
        text, _, warning = decode(data, encoding, saved_as="UTF-8")
        # Not `splitlines`, which also breaks at characters that JSON allows in a string.
        for number, written in enumerate(io.StringIO(text.removesuffix("\x1a"), newline=None), 1):
            if line := written.lstrip("\ufeff").strip():  # files that were joined keep their marks
                objects[number] = _object(line)
                keys.update(dict.fromkeys(objects[number]))
                limit.count(1, len(keys))
                if len(keys) > MAX_COLUMNS:
                    raise SetupError(f"the lines have more than {MAX_COLUMNS:,} different keys. Nest the unused ones.")
    except SetupError as error:
        raise SetupError(f"{Place(path, line=number)}: {error}") from None
    return JsonLines(objects, list(keys), [f"{Place(path)}: {warning}"] if warning else [])


def _object(line: str) -> dict[str, Any]:
    """Parse one line as an object."""
    too_deep = f"it is nested more than {_MAX_DEPTH} levels deep. Flatten it."
    try:
        value = _DECODER.decode(line)
    except json.JSONDecodeError as error:
        raise SetupError(f"this is no JSON ({error.msg}: column {error.colno}). {_FORM}") from None
    except ValueError:
        raise SetupError("a number here has too many digits. Put quotes around it.") from None
    except RecursionError:
        raise SetupError(too_deep) from None
    if not isinstance(value, dict):
        raise SetupError(f"`{shorten(line, 40)}` is no object. {_FORM}")
    if line.count("{") + line.count("[") > _MAX_DEPTH and _depth(value) > _MAX_DEPTH:
        raise SetupError(too_deep)
    return value


def _depth(value: Any) -> int:
    """Return how many levels of lists and objects a value has."""
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = [inner for item in level for inner in (item.values() if isinstance(item, dict) else item)]
    return depth


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build an object, refusing a repeated key. The json module would keep the last, and so lose a check."""
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise SetupError(f"the key `{shorten(key)}` is there twice. Keep one.")
    return mapping


def _constant(name: str) -> None:
    """Read NaN, which Python writes for a missing value, as null. Refuse Infinity."""
    if name != "NaN":
        raise SetupError(f"{name} is no JSON. Write a number, or null.")


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, parse_constant=_constant)
