"""Splits a stream into its events: server-sent ones, or JSON lines."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from typing import NamedTuple

_LINE_END = re.compile(r"\r\n|\r|\n")  # str.splitlines would also split at U+2028 inside a reply


class ServerEvent(NamedTuple):
    """One server-sent event."""

    name: str
    data: str | None  # None if it has only a name
    is_cut: bool = False  # the stream ended within its last line


class EventParser:
    """Gathers lines into server-sent events, by the rules of the HTML standard."""

    def __init__(self) -> None:
        self._name = ""
        self._data: list[str] = []

    def take(self, line: str) -> ServerEvent | None:
        """The event that this line ends, if any."""
        field, _, value = line.partition(":")
        if field == "event":
            self._name = value.strip()
        elif field == "data":
            self._data.append(value.removeprefix(" "))
        elif line.startswith('{"error"'):  # a server that fails may write its error with no field's name
            return ServerEvent("error", line)
        elif not line and (self._name or self._data):
            event = ServerEvent(self._name or "message", "\n".join(self._data) if self._data else None)
            self._name, self._data = "", []
            return event
        return None


class LineSplitter:
    """Gives the whole lines of a stream while it arrives."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
        self._unfinished: list[str] = []
        self._after_return = False  # a piece can end between \r and \n

    def take(self, chunk: bytes) -> list[str]:
        text = self._decoder.decode(chunk)
        if self._after_return:
            text = text.removeprefix("\n")
        self._after_return = text.endswith("\r")
        *whole, rest = lines_of(text)
        if whole:
            whole[0] = "".join(self._unfinished) + whole[0]
            self._unfinished = []
        self._unfinished.append(rest)
        return whole


def lines_of(text: str) -> list[str]:
    return _LINE_END.split(text)


def server_sent(body: str) -> Iterator[ServerEvent]:
    """The standard drops a last event that no blank line follows. That would lose text in silence, so it is kept."""
    parser = EventParser()
    lines = lines_of(body)
    yield from filter(None, map(parser.take, lines))
    if last := parser.take(""):
        yield last._replace(is_cut=lines[-1].startswith("data"))
