"""Plays written turns once, however many items need their replies."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Mapping
from dataclasses import dataclass, field

from ..core.cases import Case, Turn
from ..core.errors import CallError, SetupError
from ..core.messages import Reply, Request
from ..core.targets import TargetSpec
from .file_setup import FileSetup
from .questions import question_of
from .turns import PlayedTurn, Question, TurnRunner


@dataclass(slots=True, eq=False)
class Script:
    """One case's turns, or those of all the rows that share a conversation."""

    setup: FileSetup
    is_shared: bool = False
    turns: list[tuple[Case, Turn]] = field(default_factory=list)
    _playbacks: dict[tuple[TargetSpec, str], Playback] | None = None

    def playback(self, target: TargetSpec, sample_key: str) -> Playback:
        """A playback is kept only where another item will need it."""
        if not (self.is_shared or target.compare_only):
            return Playback(self, target, sample_key)
        if self._playbacks is None:
            self._playbacks = {}
        if (target, sample_key) not in self._playbacks:
            self._playbacks[target, sample_key] = Playback(self, target, sample_key)
        return self._playbacks[target, sample_key]

    async def comparisons(self, position: int, sample_key: str) -> Mapping[str, Reply]:
        """The `compare_only` targets' replies to the turn at `position`, by name."""
        replies = {}
        for target in self.setup.comparisons:
            last = (await self.playback(target, sample_key).through(position))[-1]
            if last.reply is None:
                raise CallError(f"there is no answer to compare with. {last.error or last.no_answer}")
            replies[target.name] = last.reply
        return replies


class Playback:
    """One sample of a script on one target, played as far as it has been needed."""

    def __init__(self, script: Script, target: TargetSpec, sample_key: str) -> None:
        self._script = script
        self._target = target
        self._sample_key = sample_key
        self._dispatcher = script.setup.dispatcher
        self._runner = TurnRunner(self._dispatcher, target, sample_key, is_chat=len(script.turns) > 1)
        self._played: list[PlayedTurn] = []
        self._lock = asyncio.Lock()

    async def through(self, last: int) -> list[PlayedTurn]:
        """The turns up to and including `last`, or up to the first that broke the conversation off."""
        async with self._lock, self._dispatcher.one_chat(self._target):
            while len(self._played) <= last and not self._is_over:
                self._played.append(await self._play(len(self._played)))
            if self._is_over:
                await self._runner.close()
        return self._played[: last + 1]

    @property
    def _is_over(self) -> bool:
        if self._played and self._played[-1].breaks_off:
            return True
        return len(self._played) == len(self._script.turns)

    async def _play(self, position: int) -> PlayedTurn:
        script = self._script
        case, turn = script.turns[position]
        comparisons = None
        if script.setup.comparisons:
            comparisons = functools.partial(script.comparisons, position, self._sample_key)
        try:
            question = question_of(case, turn, self._target, script.setup, comparisons)
        except (CallError, SetupError) as error:  # such as an image that has gone since collection
            unsent = Question(Request(parts=(turn.prompt,)))
            return PlayedTurn(unsent, self._dispatcher, self._sample_key, error=CallError(str(error)))
        return await self._runner.ask(question)
