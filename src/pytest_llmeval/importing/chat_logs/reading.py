"""Read a chat log as conversations. A row may be a message, an exchange or a whole conversation."""

from __future__ import annotations

import itertools
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import SetupError
from ...core.history import role_and_text
from ...core.model.cells import header_key
from ...core.places import Place, shown_path
from ...core.text import is_blank, plural, shorten, suggest
from ...suites.readers import JSON_LINES, reader_of
from ...suites.sheets import names
from ...suites.sheets.messages import listed_messages
from ...suites.sheets.speakers import AGENT, BOT, SYSTEM, USER, names_speakers, senders, speaker_of
from ...tables.csv_file import undefused
from ...tables.grid import trimmed
from ...tables.jsonl_file import read_json_objects
from ...tables.layout import headers_of, unique_names
from ...tables.reading import file_bytes, parse_table

# For each role, the patterns of its headers, the best first.
_HEADERS = {
    "conversation": (
        r"(conversation|conv|session|chat|thread|dialog(ue)?|ticket)(id|uuid|key|no|number)?|(对话|對話|会话|會話|会話)(id)?",
        r"(user|customer|visitor|contact)id",
    ),
    "time": (r"(message)?(timestamp|datetime|time|ts|(created|sent)(at|on|time|date)?)(utc)?|时间|時間|日時", "date"),
    "text": (r"(message|msg)?(text|content|body)|message|msg|utterance|nachricht|mensaje|消息|内容|內容|メッセージ",),
    "prompt": (r"(user|customer|human|visitor)(message|msg|text|input|says|said)|request", "user|customer|human"),
    "reply": (
        r"(bot|chatbot|assistant|ai|agent|model|actual)(response|reply|answer|message|msg|text|output|says|said)",
        r"response|reply|answer|output|completion|bot|chatbot|assistant|antwort|respuesta|reponse|回答|回复|回覆",
    ),
}
ROLES = (*_HEADERS, "sender")


class Line(NamedTuple):
    """One message of a log."""

    speaker: str  # USER, BOT, or AGENT for anybody else
    text: str
    place: Place


@dataclass(slots=True)
class Conversation:
    """The messages of one chat, in order."""

    lines: list[Line] = field(default_factory=list)
    system: str | None = None


class _Rows(NamedTuple):
    """One sheet of a log, or its JSON objects."""

    place: Place
    headers: list[str]
    rows: list[tuple[Place, Mapping[str, Any]]]


class LogReader:
    """Reads one file. `columns` gives the headers for some of ROLES, and `bots` names the bot among the senders."""

    def __init__(self, columns: Mapping[str, str], bots: Sequence[str]) -> None:
        self._named, self._bots = columns, {header_key(name) for name in bots}
        self.notes: list[str] = []
        self.left_out: Counter[str] = Counter()  # messages, by the reason

    def read(self, path: Path) -> list[Conversation]:
        """Return the conversations of each sheet that is a log."""
        conversations: list[Conversation] = []
        errors = []
        for table in self._tables(path):
            try:
                conversations += self._conversations(table)
            except SetupError as error:
                errors.append(str(error))
        if not conversations:
            raise SetupError(errors[0] if errors else f"{Place(path)}: it holds no messages.")
        self.notes += [f"Left out {error}" for error in errors]
        return conversations

    def _tables(self, path: Path) -> Iterator[_Rows]:
        """Yield the rows of each visible sheet, by header."""
        if reader_of(path) is JSON_LINES:
            objects, keys, notes = read_json_objects(path)
            self.notes += notes
            yield _Rows(Place(path), keys, [(Place(path, line=line), values) for line, values in objects])
            return
        table = parse_table(path, file_bytes(path), score=self._header_score)
        self.notes += table.warnings
        for grid in (grid for grid in table.grids if grid.rows and not grid.hidden):
            top = max(list(grid.rows)[:20], key=lambda number: self._header_score(grid.rows[number]))
            headers = unique_names(headers_of(grid, top))
            rows: list[tuple[Place, Mapping[str, Any]]] = []
            for number, cells in grid.rows.items():
                place = Place(path, grid.name, number)
                if table.dialect and number > top and any(cells[len(grid.rows[top]) :]):
                    raise SetupError(f"{place}: it has more cells than the header. Put double quotes around a message.")
                if number > top and cells != grid.rows[top] and any(map(trimmed, cells)):
                    rows.append((place, dict(zip(headers, map(undefused, cells), strict=False))))
            yield _Rows(Place(path, grid.name), headers, rows)

    def _header_score(self, cells: Sequence[str]) -> int:
        """Return how many roles the cells name, if they are a header."""
        short = [trimmed(cell) for cell in cells if len(cell) < 60]
        return sum(self._header_for(role, short, strict=False) is not None for role in _HEADERS) * (len(cells) > 1)

    def _header_for(self, role: str, headers: Sequence[str], *, strict: bool = True) -> str | None:
        """Return the header of the column with this role."""
        if role in self._named:
            found = next((header for header in headers if header_key(header) == header_key(self._named[role])), None)
            if strict and found is None:
                raise SetupError(f"there is no column `{self._named[role]}`. {suggest(self._named[role], headers)}")
            return found
        free = [header for header in headers if header not in self._named.values()]
        patterns = _HEADERS.get(role, ())
        found = next((h for pattern in patterns for h in free if re.fullmatch(pattern, header_key(h))), None)
        if role == "prompt":  # `User` may be a name, if the message has a column of its own
            ranked = [(rank, header) for header in free if (rank := names.prompt_rank(header)) is not None]
            return min(ranked)[1] if ranked else found or self._header_for("text", free, strict=False)
        return found

    def _conversations(self, table: _Rows) -> list[Conversation]:
        """Return the conversations of one sheet."""
        if not table.rows:
            raise SetupError(f"{table.place}: it holds no messages.")
        try:
            found = {role: self._header_for(role, table.headers) for role in ROLES}
        except SetupError as error:
            raise SetupError(f"{table.place}: {error}") from None
        if listing := _listing(table):
            return self._listed(table, listing, found["reply"])
        sender = found["sender"] or next((header for header in table.headers if self._names_bot(table, header)), None)
        if sender and (text := found["text"] or found["prompt"]):
            used = {"sender": sender, "text": text}
        elif found["prompt"] and found["reply"] and found["prompt"] != found["reply"]:
            used = {"prompt": found["prompt"], "reply": found["reply"]}
        else:
            shown = ", ".join(f"`{shorten(header, 30)}`" for header in table.headers[:20])
            raise SetupError(
                f"{table.place}: no chat was found among {shown}. "
                "If each row is a message, add --column sender=HEADER --column text=HEADER. "
                "If each row has a question and its reply, add --column prompt=HEADER --column reply=HEADER. "
                + if_test_cases(table.place.path)
            )
        used |= {role: header for role in ("conversation", "time") if (header := found[role])}
        self.notes.append(f"{table.place}: {'; '.join(f'`{header}` as {role}' for role, header in used.items())}.")
        return self._grouped(table, used)

    def _names_bot(self, table: _Rows, header: str) -> bool:
        """Return whether a column says who wrote each message."""
        cells = [_text(row, header) for _, row in table.rows]
        return names_speakers(header, cells) or not self._bots.isdisjoint(map(header_key, set(cells)))

    def _listed(self, table: _Rows, listing: str, reply: str | None) -> list[Conversation]:
        """Return the conversations of a sheet in which each row lists its messages, and name the other rows."""
        self.notes.append(f"{table.place}: each row is a conversation, under `{listing}`.")
        conversations, unread = [], []
        for place, row in table.rows:
            if messages := listed_messages(row.get(listing)):
                conversations.append(self._whole(place, messages, row.get(reply or "")))
            else:
                unread.append(place)
        if unread:
            self.notes.append(
                f"Left out {plural(len(unread), 'row')} with no readable list of messages under `{listing}`. "
                f"The first is {unread[0]}."
            )
        return conversations

    def _whole(self, place: Place, messages: Sequence[Any], reply: object) -> Conversation:
        """Return the conversation of a row that lists its messages, and may have the last reply beside them."""
        conversation = Conversation()
        for message in messages:
            role, text = role_and_text(message)
            speaker = speaker_of(role or (_text(message, "role") if text else SYSTEM)) or AGENT
            if role == "system" and not conversation.lines:
                conversation.system = "\n\n".join(filter(None, (conversation.system, text)))
            elif speaker != SYSTEM and text:
                conversation.lines.append(Line(speaker, text, place))
            else:
                self.left_out["from a tool or the system, or empty"] += 1
        if isinstance(reply, str) and conversation.lines and conversation.lines[-1].speaker == USER:
            conversation.lines.append(Line(BOT, trimmed(reply), place))
        return conversation

    def _grouped(self, table: _Rows, used: Mapping[str, str]) -> list[Conversation]:
        """Sort rows of messages or exchanges into their conversations."""
        speakers = self._speakers(table, used["sender"]) if "sender" in used else []
        conversations: dict[object, Conversation] = {}
        key: object = None
        last = BOT
        for index in self._order(table, used.get("time")):
            place, row = table.rows[index]
            if speakers:
                lines = [Line(speakers[index], _text(row, used["text"]), place)]
            else:
                lines = [Line(USER, _text(row, used["prompt"]), place), Line(BOT, _text(row, used["reply"]), place)]
            if speakers and (speakers[index] == SYSTEM or is_blank(lines[0].text)):
                self.left_out["from a tool or the system, or empty"] += 1
                continue
            name = _text(row, used.get("conversation"))
            if name or (lines[0].speaker == USER and last != USER and (not speakers or "conversation" not in used)):
                key = name or index  # a message with an empty name belongs to the conversation above it
            conversations.setdefault(key, Conversation()).lines += lines
            last = lines[-1].speaker
        if "conversation" not in used:
            self.notes.append("No column names the conversation, so each exchange stands alone. See --column.")
        return list(conversations.values())

    def _speakers(self, table: _Rows, header: str) -> list[str]:
        """Return who wrote each row: USER, BOT, SYSTEM, or AGENT for anybody else."""
        cells = senders(header, [_text(row, header) for _, row in table.rows])
        known = {name: BOT if header_key(name) in self._bots else speaker_of(name) for name in dict.fromkeys(cells)}
        if BOT not in known.values():
            known = {name: BOT if speaker == AGENT else speaker for name, speaker in known.items()}
        if BOT not in known.values():
            shown = ", ".join(f"`{shorten(name, 30)}`" for name in list(known)[:5])
            raise SetupError(f"{table.place}: which sender is the bot? Add --bot NAME. `{header}` has {shown}.")
        # Where users go by their names, an unknown sender is one of them. Where they do not, it is somebody else.
        unknown = AGENT if USER in known.values() else USER
        return [known[name] or (unknown if name else SYSTEM) for name in cells]

    def _order(self, table: _Rows, header: str | None) -> list[int]:
        """Return the indexes of the rows from the earliest to the latest. Many exports put the newest first."""
        import pandas

        order = list(range(len(table.rows)))
        if header is None:
            return order
        day = next(
            (other for other in table.headers if (header_key(other), header_key(header)) == ("date", "time")), None
        )
        cells = pandas.Series(
            [f"{_text(row, day)} {_text(row, header)}".strip() or None for _, row in table.rows], dtype=object
        )
        with warnings.catch_warnings(action="ignore"):  # pandas warns when it has to guess a format
            readings = [
                pandas.to_numeric(cells, errors="coerce"),
                pandas.to_datetime(cells, errors="coerce", utc=True, format="ISO8601"),
                *(pandas.to_datetime(cells, errors="coerce", utc=True, dayfirst=first) for first in (False, True)),
            ]
            # pandas takes its format from the first cell, and `May` does not show whether months are shortened.
            if not any(times.notna().all() for times in readings) and cells.str.contains("May", case=False).any():
                readings.append(pandas.to_datetime(cells, errors="coerce", utc=True, format="mixed"))
        # 01/06 has two readings. The right one is that under which the rows are most nearly in order.
        if complete := [list(times) for times in readings if times.notna().all()]:
            times = max(complete, key=lambda times: abs(_direction(times)))
            if _direction(times) < 0:
                order.reverse()  # so that messages with the same time come out right too
            return sorted(order, key=times.__getitem__)
        self.notes.append(f"Not every `{header}` is a time, so the {plural(len(order), 'row')} keep their order.")
        return order


def if_test_cases(path: Path) -> str:
    """Return the advice for a file that may be no log at all."""
    return f"A file of test cases needs no import. Run: pytest {shown_path(path)} --llm-model YOUR_BOT"


def _listing(table: _Rows) -> str | None:
    """Return the header under which the rows list their messages. One user who pastes such a list makes none."""
    rows = [row for _, row in table.rows[:20]]
    counts = Counter(header for row in rows for header, value in row.items() if listed_messages(value))
    return next((header for header, count in counts.items() if 2 * count >= len(rows)), None)


def _direction(times: Sequence[Any]) -> int:
    """Return how many more steps from row to row go forwards in time than backwards."""
    return sum((a < b) - (a > b) for a, b in itertools.pairwise(times))


def _text(row: Mapping[str, Any], header: str | None) -> str:
    """Return a cell's text."""
    value = row.get(header or "")
    return "" if value is None else trimmed(str(value))
