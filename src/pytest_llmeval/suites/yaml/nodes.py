"""Parse YAML into nodes that keep their text as typed and their line, within limits of size and depth."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import yaml

from ...core.errors import SetupError
from ...core.places import Place
from ...core.text import shorten

MAX_BYTES = 100_000_000
MAX_DEPTH = 50
MAX_ALIASED_NODES = 2_000_000
MAX_ALIASED_CHARACTERS = 500_000_000
_HASH_IN_TEXT = re.compile(r" (#[^\s#]+)")
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass(slots=True)
class Node:
    """A piece of a YAML file, with its text as written and its line."""

    value: str | list[Node] | dict[str, Node]
    line: int  # in a mapping, the line of its key
    plain: bool = False  # an unquoted scalar, which may stand for a number, a boolean or nothing


def parse(path: Path, warnings: list[str]) -> Node:
    """Return the root node of a YAML file, and append any warnings to `warnings`."""
    text = _read(path)
    try:
        events = yaml.parse(text, _LOADER)
        return _Composer(
            path, _warning_of_comments(events, text, path, warnings) if " #" in text else events
        ).document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        advice = _advice(text.split("\n")[max(0, line - 2) : line] if line else [])
        raise SetupError(f"{Place(path, line=line)}: this is not valid YAML ({error.problem}). {advice}") from None
    except yaml.reader.ReaderError as error:
        raise SetupError(f"{Place(path)}: {error.reason}. Remove character {error.position:,}.") from None


def _warning_of_comments(events: Iterator[Any], text: str, path: Path, warnings: list[str]) -> Iterator[Any]:
    """Yield the events unchanged, and warn where a `#` cuts text short.

    In `prompt: Where is order #12?` the number is a comment. A real comment has a space after its #.
    """
    lines = re.split("\r\n|[\r\n\x85\u2028\u2029]", text)
    for event in events:
        end = event.end_mark
        is_bare_text = isinstance(event, yaml.ScalarEvent) and event.value and not event.style
        if is_bare_text and (cut := _HASH_IN_TEXT.match(lines[end.line], end.column)):
            warnings.append(
                f"{Place(path, line=end.line + 1)}: YAML reads `{shorten(cut[1], 20)}` as the start of a comment. "
                "If it is text, put quotes around the value. If not, put a space after the #."
            )
        yield event


def _advice(lines: list[str]) -> str:
    """Suggest a fix for a syntax error, from the line at fault and the one before it."""
    if any(line.lstrip().startswith("```") for line in lines):
        return "Remove the ``` lines around the YAML."
    if any("\t" in line for line in lines):
        return "Indent with spaces, not tabs."
    if any("\u00a0" in line for line in lines):
        return "The line has a no-break space. Replace it with an ordinary space."
    return "Check the indentation, and put quotes around text that contains `: ` or starts with a symbol."


def _read(path: Path) -> str:
    """Return the file's text."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise SetupError(f"{Place(path)}: the limit for a YAML file is {MAX_BYTES:,} bytes. Split the file.")
        data = path.read_bytes()
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return data.decode("utf-16" if is_wide else "utf-8-sig")
    except OSError as error:
        raise SetupError(f"{Place(path)}: the file cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SetupError(f"{Place(path, line=line)}: this is not UTF-8. Save the file as UTF-8.") from None


class _Composer:
    """Builds nodes from parser events.

    PyYAML's own composer has no limits, and its C version crashes on deep nesting.
    """

    def __init__(self, path: Path, events: Iterator[Any]) -> None:
        self._path, self._events = path, events
        self._anchors: dict[str, tuple[Node, int, int, int]] = {}  # with its nodes, characters and height
        self._nodes = self._characters = self._deepest = 0  # as if every alias were written out
        self._aliased_nodes = self._aliased_characters = 0

    def document(self) -> Node:
        """Return the root of the file's only document."""
        documents = []
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent) and (node := self._node(next(self._events), 0)).value:
                documents.append(node)
        if len(documents) > 1:
            self._fail(documents[1].line, "a second YAML document starts here. Remove the `---` above it.")
        return documents[0] if documents else Node({}, 1)

    def _node(self, event: Any, depth: int) -> Node:
        """Build the node that starts with this event."""
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), line, depth)
        nodes, characters, deepest = self._nodes, self._characters, self._deepest
        self._nodes += 1
        self._reach(depth, line, fresh=True)
        if event.tag and not event.tag.startswith("tag:yaml.org,2002:"):
            self._fail(line, f"text that starts with `{event.tag}` needs quotes around it.")
        if isinstance(event, yaml.ScalarEvent):
            self._characters += len(event.value)
            node = Node(event.value, line, not event.style and event.tag != "tag:yaml.org,2002:str")
        elif isinstance(event, yaml.SequenceStartEvent):
            node = Node(list(self._children(depth)), line)
        else:
            node = Node(self._mapping(depth), line)
        if event.anchor:
            size = (self._nodes - nodes, self._characters - characters, self._deepest - depth)
            self._anchors[event.anchor] = (node, *size)
        self._deepest = max(deepest, self._deepest)
        return node

    def _children(self, depth: int) -> Iterator[Node]:
        """Yield the nodes of the list or mapping that is open."""
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield self._node(event, depth + 1)

    def _mapping(self, depth: int) -> dict[str, Node]:
        """Build a mapping, refusing repeated keys and applying `<<` merges."""
        own: dict[str, Node] = {}
        children = self._children(depth)
        for key, value in zip(children, children, strict=True):
            if not isinstance(key.value, str):
                self._fail(key.line, "text that starts with `{` or `[` needs quotes around it.")
            if key.value in own:
                first = own[key.value].line
                self._fail(
                    key.line, f"the key `{key.value}` is repeated from line {first}. Merge the two, or remove one."
                )
            own[key.value] = Node(value.value, key.line, value.plain)
        if (merged := own.pop("<<", None)) is not None:
            for base in merged.value if isinstance(merged.value, list) else [merged]:
                if not isinstance(base.value, dict):
                    self._fail(merged.line, "`<<` can only merge mappings.")
                own = base.value | own
        return own

    def _alias(self, name: str, line: int, depth: int) -> Node:
        """Return the node that an alias names, and count its size against the limits."""
        if name not in self._anchors:
            self._fail(
                line, f"no anchor `&{name}` is defined above this line. If `*{name}` is text, put quotes around it."
            )
        node, nodes, characters, height = self._anchors[name]
        self._reach(depth + height, line)
        self._nodes += nodes
        self._characters += characters
        self._aliased_nodes += nodes
        self._aliased_characters += characters
        if self._aliased_nodes > MAX_ALIASED_NODES or self._aliased_characters > MAX_ALIASED_CHARACTERS:
            self._fail(
                line,
                f"aliases expand beyond the limit of {MAX_ALIASED_NODES:,} values or "
                f"{MAX_ALIASED_CHARACTERS:,} characters. Use the suite's defaults instead.",
            )
        return node

    def _reach(self, depth: int, line: int, *, fresh: bool = False) -> None:
        """Record how deep the nesting is, and refuse it beyond the limit."""
        if depth > MAX_DEPTH:
            self._fail(line, f"this is nested beyond the limit of {MAX_DEPTH} levels. Use fewer levels.")
        self._deepest = depth if fresh else max(self._deepest, depth)

    def _fail(self, line: int, message: str) -> NoReturn:
        """Raise a SetupError that names the line."""
        raise SetupError(f"{Place(self._path, line=line)}: {message}")
