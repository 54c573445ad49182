"""Recognise the column of a chat log that says who wrote each message."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...core.model.cells import header_key
from ..fields import is_yes

USER, BOT, SYSTEM = "user", "bot", "system"
AGENT = "agent"  # the bot, or in a log that also has a bot, a member of staff

_SPEAKERS = {
    USER: r"(end)?user\d*|human|customer\d*|client|visitor\d*|guest|caller|contact|me|you|in|inbound|incoming"
    r"|usuario|cliente|utente|utilisateur|benutzer|nutzer|kunde|用户|用戶|客户|客戶|ユーザー",
    BOT: r"\w*bot|\w*assistant|ai|model|llm|\w*gpt|(virtual|ai)agent|out|outbound|outgoing"
    r"|asistente|assistente?|机器人|機器人|助手|ボット",
    AGENT: r"(human|live|support)?agente?|operator|support|staff|客服",
    SYSTEM: r"system|tool|function|event",
}
_WHO = re.compile(
    r"(message|msg)?(sender|speaker|author|from|sentby|who|actor|participant|party|direction|side|role|rolle|rol"
    r"|发送者|發送者|角色|送信者|話者)(type|role|name)?"
)
_FLAG = re.compile(r"(?:is|from|isfrom|by)(\w+)|(inbound|incoming|outbound|outgoing)")


def speaker_of(name: str) -> str | None:
    """Return USER, BOT, AGENT or SYSTEM for a usual name of a message's sender."""
    key = header_key(name) if len(name) < 40 else ""
    return next((speaker for speaker, pattern in _SPEAKERS.items() if re.fullmatch(pattern, key)), None)


def senders(header: str, cells: Sequence[str]) -> Sequence[str]:
    """Return the sender in each cell. Under a header such as `Is Bot`, a yes or a no becomes `bot` or `user`."""
    flag = _FLAG.fullmatch(header_key(header))
    meant = flag and speaker_of(flag[1] or flag[2])
    if meant in (USER, BOT, AGENT):
        return [USER if is_yes(cell) == (meant == USER) else BOT for cell in cells]
    return cells


def names_speakers(header: str, cells: Sequence[str]) -> bool:
    """Return whether a column tells the bot's messages from the user's."""
    found = {speaker_of(name) for name in set(senders(header, cells)) if name}
    has_bot = bool(found & {BOT, AGENT})
    if not _WHO.fullmatch(header_key(header)):
        return has_bot and USER in found and None not in found
    # One speaker may have an unusual name. But a `Role` column with user and admin is not a chat.
    return len(found - {SYSTEM}) > 1 and (has_bot or "rol" not in header_key(header))


def is_surely_a_log(header: str, cells: Sequence[str]) -> bool:
    """Return whether a column can only be a log's senders, even in a sheet that has expectations."""
    return bool(_WHO.fullmatch(header_key(header))) and {USER, BOT} <= set(map(speaker_of, set(cells)))
