"""Make a workbook of a log's conversations, with each logged reply as the one to compare with."""

from __future__ import annotations

import io
import itertools
import random
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ...core.errors import SetupError
from ...core.model.cells import cell_text, was_cut
from ...core.places import Place
from ...core.text import is_blank, normalise, plural
from ...suites.sheets.speakers import BOT, USER
from ..output import Imported
from .privacy import Masker
from .reading import Conversation, LogReader, if_test_cases

_WIDTHS = {
    "Conversation": 16,
    "System Prompt": 40,
    "Prompt": 60,
    "Same Meaning": 70,
    "Times Seen": 12,
    "In the Log": 14,
}


class _Exchange(NamedTuple):
    """What the user said, and what the bot replied."""

    prompt: str
    reply: str
    place: Place


@dataclass(slots=True)
class _Chat:
    """A conversation as the sheet will have it."""

    system: str
    exchanges: list[_Exchange]
    masker: Masker
    times_seen: int = 1


@dataclass(frozen=True, slots=True, kw_only=True)
class LogOptions:
    """How to import a log."""

    columns: Mapping[str, str]
    bots: Sequence[str]
    sample: int | None
    seed: int
    keep_personal_data: bool


def import_log(path: Path, out: Path, options: LogOptions) -> Imported:
    """Convert a chat log to a workbook at `out`."""
    reader = LogReader(options.columns, options.bots)
    found = [_chat(one, reader.left_out, mask=not options.keep_personal_data) for one in reader.read(path)]
    distinct: dict[object, _Chat] = {}
    for chat in (chat for chat in found if chat.exchanges):
        first = distinct.setdefault((chat.system, *(normalise(one.prompt) for one in chat.exchanges)), chat)
        first.times_seen += first is not chat
    if not distinct:
        raise SetupError(
            f"{Place(path)}: no message of a user has a reply from the bot, so there is nothing to test. "
            + if_test_cases(path)
        )
    chats, lines = list(distinct.values()), reader.notes
    if merged := sum(chat.times_seen - 1 for chat in chats):
        lines.append(f"Merged {plural(merged, 'duplicate conversation')}. The replies of the first one are kept.")
    if options.sample and options.sample < len(chats):
        lines.append(
            f"Took a sample of {options.sample:,} from {len(chats):,} conversations, with seed {options.seed}."
        )
        chats = [
            chats[index] for index in sorted(random.Random(options.seed).sample(range(len(chats)), options.sample))
        ]
    lines += [f"Left out {plural(count, 'message')} {reason}." for reason, count in reader.left_out.items() if count]
    lines += _privacy_lines(chats, masked=not options.keep_personal_data)
    lines.append(
        f"{plural(len(chats), 'conversation')} in {plural(sum(len(chat.exchanges) for chat in chats), 'row')}. "
        "Each new reply must mean the same as the logged one, so correct any logged reply that was wrong. "
        "A reworded reply needs a judge (--llm-judge), or else your review."
    )
    return Imported({out: _workbook(chats)}, lines)


def _chat(conversation: Conversation, left_out: Counter[str], *, mask: bool) -> _Chat:
    """Pair each message of the user with the bot's reply, for as long as the chat can be played again."""
    runs = deque(list(run) for _, run in itertools.groupby(conversation.lines, lambda line: line.speaker))
    if runs and runs[0][0].speaker == BOT:
        left_out["in which the bot spoke first"] += len(runs.popleft())
    chat = _Chat(conversation.system or "", [], Masker())
    reason = "that the bot did not answer"
    while len(runs) > 1 and (runs[0][0].speaker, runs[1][0].speaker) == (USER, BOT):
        prompt, reply = ("\n".join(line.text for line in run) for run in (runs[0], runs[1]))
        if was_cut(cell_text(prompt)) or was_cut(cell_text(reply)):
            reason = "from the first one that is too long for a cell"
            break
        if not (is_blank(prompt) or is_blank(reply)):
            prompt, reply = (chat.masker.prompt(prompt), chat.masker.reply(reply)) if mask else (prompt, reply)
            chat.exchanges.append(_Exchange(prompt, reply, runs[0][0].place))
        else:
            left_out["with no prompt or no reply beside them"] += not (is_blank(prompt) and is_blank(reply))
        runs.popleft()
        runs.popleft()
    if any(run[0].speaker not in (USER, BOT) for run in itertools.islice(runs, 2)):
        reason = "from the point where somebody other than the user or the bot joined"
    left_out[reason] += sum(map(len, runs))
    chat.system = chat.masker.prompt(chat.system) if mask else chat.system
    return chat


def _privacy_lines(chats: Sequence[_Chat], *, masked: bool) -> list[str]:
    """Say what was replaced, and what may remain."""
    if not masked:
        return ["Personal data was kept. Read the sheet before you share it, commit it or send it to a model."]
    counts = sum((chat.masker.counts for chat in chats), Counter[str]())
    replaced = [plural(count, kind, f"{kind}es" if kind.endswith("s") else None) for kind, count in counts.items()]
    lines = [
        f"Replaced {', '.join(replaced) or 'nothing, since no e-mail address, card or phone number was found'}. "
        "Names, street addresses and other personal data may remain, so read the sheet before you share it."
    ]
    if gaps := sum(chat.masker.only_in_replies for chat in chats):
        lines.append(
            f"In the bot's replies, {plural(gaps, 'value')} became a gap such as [phone number]. If that was your own "
            "helpline or address, write it back in."
        )
    return lines


def _workbook(chats: Sequence[_Chat]) -> bytes:
    """Return the sheet. It is a workbook, because a CSV cannot keep text such as `=1+1` from being a formula."""
    import openpyxl
    from openpyxl.styles import Alignment, Font

    headers = [header for header in _WIDTHS if header != "System Prompt" or any(chat.system for chat in chats)]
    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    sheet.title, sheet.freeze_panes = "Conversations", "A2"
    for column, header in enumerate(headers, 1):
        cell = sheet.cell(1, column, header)
        cell.font = Font(bold=True)
        sheet.column_dimensions[cell.column_letter].width = _WIDTHS[header]
    rows = ((number, chat, one) for number, chat in enumerate(chats, 1) for one in chat.exchanges)
    wrapped = Alignment(wrap_text=True, vertical="top")
    for row, (number, chat, one) in enumerate(rows, 2):
        # The log's own name for a conversation is often a phone number or an address, so it is not copied.
        values = (f"chat-{number}", chat.system, one.prompt, one.reply, str(chat.times_seen), one.place.within_file)
        by_header = dict(zip(_WIDTHS, values, strict=True))
        for column, header in enumerate(headers, 1):
            cell = sheet.cell(row, column, cell_text(by_header[header]))
            cell.data_type, cell.alignment = "s", wrapped
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()
