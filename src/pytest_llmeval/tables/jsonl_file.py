"""Read the objects of a JSON array, or of JSON Lines."""

from __future__ import annotations

import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import SetupError
from ..core.places import Place
from ..core.text import shorten
from .encodings import decode
from .grid import MAX_COLUMNS, SizeLimit
from .reading import file_bytes

_MAX_DEPTH = 50
_FORM = (
    'Write one complete object on each line, such as {"prompt": "Hello"}. A .json file may also contain a list '
    "of such objects."
)
_BLANK, _COMMA, _END_OF_ARRAY = re.compile(r"\s*"), re.compile(r"\s*,\s*"), re.compile(r"\s*\]\s*\Z")


class JsonObjects(NamedTuple):
    """The objects of one file."""

    objects: list[tuple[int, dict[str, Any]]]  # each with the line that it starts on
    keys: list[str]  # the keys of all objects, in the order in which they first occur
    warnings: list[str]


def read_json_objects(path: Path, encoding: str | None = None) -> JsonObjects:
    """Read the objects of a JSON array or of JSON Lines, within the limits."""
    data = file_bytes(path)
    objects: list[tuple[int, dict[str, Any]]] = []
    keys: dict[str, None] = {}
    limit, scanner = SizeLimit(), _Scanner()
    try:
        text, _, warning = decode(data, encoding, saved_as="UTF-8")
        text = text.removesuffix("\x1a")
        is_array = path.suffix.lower() == ".json" and text.lstrip("\ufeff \t\r\n").startswith("[")
        for found in scanner.array(text) if is_array else scanner.lines(text):
            objects.append((scanner.line or 1, found))
            keys.update(dict.fromkeys(found))
            limit.count(1, len(keys))
            if len(keys) > MAX_COLUMNS:
                raise SetupError(
                    f"the objects have more than {MAX_COLUMNS:,} different keys. Move the keys that you do not use "
                    "into one nested object."
                )
    except SetupError as error:
        raise SetupError(f"{Place(path, line=scanner.line)}: {error}") from None
    return JsonObjects(objects, list(keys), [f"{Place(path)}: {warning}"] if warning else [])


class _Scanner:
    """Yields a file's objects one at a time, and knows the line that it has reached."""

    def __init__(self) -> None:
        self.line: int | None = None

    def lines(self, text: str) -> Iterator[dict[str, Any]]:
        """Yield the object on each line."""
        # Not `splitlines`, which also breaks at characters that JSON allows in a string.
        for self.line, written in enumerate(io.StringIO(text, newline=None), 1):
            # a file that was joined from several has a byte-order mark for each
            if line := written.lstrip("\ufeff").strip():
                found, end = self._object(line, 0)
                if end < len(line):
                    raise SetupError(f"this is not valid JSON: `{shorten(line[end:], 40)}` follows the object. {_FORM}")
                yield found

    def array(self, text: str) -> Iterator[dict[str, Any]]:
        """Yield each object of the array. `json.loads` would not say on which line one stands."""
        text = io.StringIO(text, newline=None).read()
        self.line, start, end = 1, 0, text.index("[") + 1
        while not _END_OF_ARRAY.match(text, end):
            gap = (_COMMA if start else _BLANK).match(text, end)
            self.line += text.count("\n", start, gap.end() if gap else end)
            if not gap:
                raise SetupError(f"this object must be followed by a comma, or by the `]` that ends the file. {_FORM}")
            start = gap.end()
            found, end = self._object(text, start)
            yield found

    def _object(self, text: str, start: int) -> tuple[dict[str, Any], int]:
        """Parse the object at `start`, and return it with the position of its end."""
        too_deep = f"this object is nested more than {_MAX_DEPTH} levels deep. Use fewer levels."
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            self.line = (self.line or 1) + text.count("\n", start, error.pos)
            raise SetupError(f"this is not valid JSON ({error.msg}: column {error.colno}). {_advice(error)}") from None
        except ValueError:
            raise SetupError("a number here has too many digits. Put quotes around it.") from None
        except RecursionError:
            raise SetupError(too_deep) from None
        if not isinstance(value, dict):
            raise SetupError(f"`{shorten(text[start:end], 40)}` is not a JSON object. {_FORM}")
        if text.count("{", start, end) + text.count("[", start, end) > _MAX_DEPTH and _depth(value) > _MAX_DEPTH:
            raise SetupError(too_deep)
        return value, end


def _advice(error: json.JSONDecodeError) -> str:
    """Suggest a fix for a syntax error, from the text around it."""
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    # Python 3.13 points at the comma, and earlier versions at the bracket.
    if closing := re.match(r"\s*([\]}])" if before.endswith(",") else r",\s*([\]}])", after):
        return f"Remove the comma in front of `{closing[1]}`."
    if after.startswith("```"):
        return "Remove the ``` lines around the JSON."
    return "JSON has no comments, so remove this one." if after.startswith(("//", "/*", "#")) else _FORM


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
        raise SetupError(f"the key `{shorten(key)}` appears twice. Remove one of them.")
    return mapping


def _constant(name: str) -> None:
    """Read NaN, which Python writes for a missing value, as null. Refuse Infinity."""
    if name != "NaN":
        raise SetupError(f"{name} is not valid JSON. Write a number, or null.")


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, parse_constant=_constant)
