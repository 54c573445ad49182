"""Plays a script of turns once, however many items need its replies."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from ..calls.counting import CountingCaller
from ..calls.dispatcher import Dispatcher
from ..calls.modes import mode_for
from ..core.cases import Case, Turn
from ..core.errors import CallError, SetupError
from ..core.images import load_image
from ..core.messages import Message, Reply, Request
from ..core.records import Usage
from ..core.targets import TargetSpec
from ..reprompting.result import RepromptHistory
from .conversation import Conversation
from .reprompts import Send

# One case's turns, or those of all the rows that share a conversation.
Script = Sequence[tuple[Case, Turn]]


@dataclass(slots=True)
class Played:
    history: tuple[Message, ...]
    usage: Usage = field(default_factory=Usage)
    reply: Reply | None = None
    error: CallError | None = None
    reprompts: RepromptHistory | None = None  # if the turn was reprompted, and so is checked already
    judge_usage: Usage = field(default_factory=Usage)


# Takes a turn through the reprompting loop, given its position in the script. None if it is to be asked just once.
Reprompt = Callable[[int, Request, Send, Played], Awaitable[RepromptHistory | None]]


class Playback:
    def __init__(
        self, dispatcher: Dispatcher, script: Script, target: TargetSpec, sample_key: str, reprompt: Reprompt
    ) -> None:
        self._reprompt = reprompt
        self._dispatcher, self._script, self._target, self._sample_key = dispatcher, script, target, sample_key
        self._conversation = Conversation(dispatcher, target, is_chat=len(script) > 1)
        self._played: list[Played] = []
        self._lock = asyncio.Lock()

    async def through(self, last: int) -> list[Played]:
        """The turns up to and including `last`, or up to the first error."""
        async with self._lock, self._dispatcher.one_chat(self._target):
            while len(self._played) <= last and not self._is_over:
                self._played.append(await self._play(*self._script[len(self._played)]))
            if self._is_over:
                await self._conversation.close()
        return self._played[: last + 1]

    @property
    def _is_over(self) -> bool:
        return len(self._played) == len(self._script) or bool(self._played and self._played[-1].error)

    async def _play(self, case: Case, turn: Turn) -> Played:
        played = Played(self._conversation.history)
        try:
            request = Request(
                parts=(turn.prompt, *map(load_image, turn.images)),
                system=case.system,
                context=turn.context,
                tools=case.tools or (),
                mode=mode_for(self._target, case.modes),
                vars=case.vars,
            )
            send = functools.partial(
                self._conversation.ask, caller=CountingCaller(self._dispatcher, played.usage, self._sample_key)
            )
            played.reprompts = await self._reprompt(len(self._played), request, send, played)
            played.reply = played.reprompts.best.reply if played.reprompts else await send(request)
            self._conversation.remember(request, played.reply)
        except CallError as error:
            played.error = error
        except SetupError as error:
            played.error = CallError(str(error))
        return played
