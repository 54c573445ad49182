"""A model that plays the user of a conversation."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..core.cases import SimulatedUser
from ..core.errors import CallError
from ..core.messages import Request
from ..core.records import TurnRecord
from ..core.targets import Caller, TargetSpec

_END = re.compile(r"[*`\"']{0,3}\[END\][*`\"'.]{0,4}", re.IGNORECASE)
_LABEL = re.compile(r"\A(?:you|user)\s*:\s*", re.IGNORECASE)
_RULES = """\
You play a person who is writing to an assistant in a chat. You are that person, and never the assistant.

Your goal: {goal}
{persona}
Write only your next message, briefly and in your own words. Make up no fact that is not given here. When your goal \
is reached, or it is plain that it will not be, write [END] and nothing else."""


class UserMessage(NamedTuple):
    """What the simulated user does next."""

    text: str  # empty if it has nothing more to say
    is_last: bool


class UserModel:
    """Writes the user's messages. It is shown the chat as a person would see it: no system prompt, no tool calls."""

    def __init__(self, user: SimulatedUser, target: TargetSpec, caller: Caller) -> None:
        self._target = target
        self._caller = caller
        persona = f"Who you are: {user.persona}\n" if user.persona else ""
        self._rules = _RULES.format(goal=user.goal, persona=persona)

    async def next_message(self, turns: Sequence[TurnRecord]) -> UserMessage:
        """Raises CallError if the model fails, or ends before the conversation has begun."""
        request = Request(parts=(_chat_so_far(turns),), system=self._rules, fold_system=True)
        try:
            reply = await self._caller.ask(self._target, request)
        except CallError as error:
            raise CallError(f"the simulated user failed. {error}") from error
        if reply.cut_off or not reply.text.strip():
            raise CallError(f"the simulated user, {self._target.name}, wrote no whole message. Raise its `max_tokens`.")
        text, ends = _END.subn("", reply.text)
        text = _LABEL.sub("", text.strip())
        if ends and not re.search(r"\w", text):
            text = ""
        if not text and not (turns and ends):
            raise CallError(f"the simulated user, {self._target.name}, ended without saying anything.")
        return UserMessage(text, is_last=bool(ends))


def _chat_so_far(turns: Sequence[TurnRecord]) -> str:
    if not turns:
        return "The chat has just opened. Write your first message."
    lines = ["The chat so far:"]
    for turn in turns:
        lines += [f"You: {_indented(turn.prompt)}", f"Assistant: {_indented(turn.reply or '(no text)')}"]
    return "\n\n".join([*lines, "Write your next message, or [END] if you are done."])


def _indented(text: str) -> str:
    """So that a line of a reply cannot pose as a message of its own."""
    return "\n  ".join(text.splitlines())
