"""Play a conversation once, however many items need its replies, and join its turns for `overall`."""

from __future__ import annotations

import asyncio
import dataclasses
import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ...core.errors import CallError, SetupError
from ...core.model.cases import Case, Turn
from ...core.model.checks import Exchange, Rival
from ...core.model.messages import NOT_REPORTED, Message, Reply, Request, ToolCall
from ...core.model.records import Usage
from ...core.model.targets import TargetSpec
from ...core.tools.trajectory import asides_of
from ..file_context import FileContext
from .questions import question_of, reprompting_config
from .runner import PlayedTurn, Question, TurnRunner


def whole_conversation(played: Sequence[PlayedTurn], judge_usage: Usage) -> Exchange:
    """Return the bot's replies as one, with the transcript for a judge. Every turn must have a reply."""
    replies = [turn.reply for turn in played if turn.reply]
    transcript: list[Message] = []
    for turn, reply in zip(played, replies, strict=True):
        transcript += [turn.question.request.message, Message("assistant", (reply.text,), reply.tool_calls)]
    exchange = played[-1].exchange(_as_one(replies), judge_usage)
    return dataclasses.replace(
        exchange,
        prompt="\n\n".join(turn.question.request.prompt for turn in played),
        context="\n\n".join(_distinct(turn.question.request.context for turn in played)) or None,
        evidence="\n\n".join(_distinct(turn.question.evidence for turn in played)) or None,
        history=(),
        earlier_calls=(),
        transcript=transcript,
        comparisons=None,
        reply_of=None,
    )


def _as_one(replies: Sequence[Reply]) -> Reply:
    """Join the replies of a conversation into one."""
    usage = Usage()
    for reply in replies:
        usage.add(reply)
    return Reply(
        text="\n\n".join(reply.text for reply in replies if reply.text),
        tool_calls=_all_calls(replies),
        steps=tuple(Message("assistant", (text,)) for reply in replies for text in asides_of(reply)),
        buttons=_joined([reply.buttons for reply in replies]),
        context=_joined([reply.context for reply in replies]),
        sources=_joined([reply.sources for reply in replies]),
        finish_reason="length" if any(reply.cut_off for reply in replies) else None,
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cost=usage.cost,
        latency_ms=usage.latency_ms,
    )


def _all_calls(replies: Sequence[Reply]) -> tuple[ToolCall, ...]:
    """Return the calls of all turns, with continuous step numbers. They are unknown if one turn did not report any."""
    if not all(reply.reports_tools for reply in replies):
        return NOT_REPORTED
    calls: list[ToolCall] = []
    for reply in replies:
        before = max((call.step or 0 for call in calls), default=0)
        calls += (dataclasses.replace(call, step=call.step and call.step + before) for call in reply.tool_calls)
    return tuple(calls)


def _joined(lists: Sequence[tuple[str, ...] | None]) -> tuple[str, ...] | None:
    """Join lists of texts without repeats. Return None if no reply had such a list."""
    if all(texts is None for texts in lists):
        return None
    return tuple(_distinct(text for texts in lists for text in texts or ()))


def _distinct(texts: Iterable[str | None]) -> list[str]:
    """Return the texts that are not empty, each once."""
    return list(dict.fromkeys(text for text in texts if text))


@dataclass(slots=True, eq=False)
class Script:
    """One case's turns, or those of all the rows that share a conversation."""

    setup: FileContext
    is_shared: bool = False
    turns: list[tuple[Case, Turn]] = field(default_factory=list)
    variants: Mapping[str, Script] = field(default_factory=dict)  # the same turns under each variant, by its name
    _playbacks: dict[tuple[TargetSpec, str], Playback] | None = None

    def playback(self, target: TargetSpec, sample_key: str) -> Playback:
        """Return the playback of one sample on a target. It is kept only if another item will need it."""
        rivals = self.setup.rivals
        if not (self.is_shared or target.compare_only or target in rivals or None in rivals):
            return Playback(self, target, sample_key)
        if self._playbacks is None:
            self._playbacks = {}
        if (target, sample_key) not in self._playbacks:
            self._playbacks[target, sample_key] = Playback(self, target, sample_key)
        return self._playbacks[target, sample_key]

    def question(self, position: int, target: TargetSpec, sample_key: str) -> Question:
        """Build the question that a target is asked in the turn at `position`."""
        case, turn = self.turns[position]
        comparisons = functools.partial(self.comparisons, position, sample_key) if self.setup.comparisons else None
        reply_of = functools.partial(self.reply_of, target, position, sample_key)
        return dataclasses.replace(question_of(case, turn, target, self.setup, comparisons), reply_of=reply_of)

    async def comparisons(self, position: int, sample_key: str) -> Mapping[str, Reply]:
        """Return the `compare_only` targets' replies to the turn at `position`, by name."""
        replies = {}
        for target in self.setup.comparisons:
            replies[target.name] = (await self.playback(target, sample_key).through(position))[-1].reply_to_compare()
        return replies

    async def reply_of(
        self, own: TargetSpec, position: int, sample_key: str, rival: Rival, uncounted: Usage
    ) -> Reply | None:
        """Return a rival's reply to the turn at `position`, or None if the rival is `own` under this variant."""
        target = rival.target or own
        script = self.variants.get(rival.variant.name, self) if rival.variant else self
        if target is own and script is self:
            return None
        if reprompting_config(self.turns[position][0]):  # each of the two could wait for the other's checks
            raise CallError("a case with `reprompt` cannot be compared with another target or variant.")
        played = await script.playback(target, sample_key).through(position)
        # the rival has no item of its own that would count its calls
        for turn in played if rival.target and target not in self.setup.models else ():
            uncounted.add(turn.usage)
            turn.usage = Usage()
        return played[-1].reply_to_compare()


class Playback:
    """One sample of a script on one target, played as far as it has been needed."""

    def __init__(self, script: Script, target: TargetSpec, sample_key: str) -> None:
        self._script = script
        self._target = target
        self._sample_key = sample_key
        self._dispatcher = script.setup.dispatcher
        opener, _ = script.turns[0]
        self._runner = TurnRunner(
            self._dispatcher, target, sample_key, is_chat=len(script.turns) > 1, history=opener.history
        )
        self._played: list[PlayedTurn] = []
        self._lock = asyncio.Lock()

    async def through(self, last: int) -> list[PlayedTurn]:
        """Return the turns up to and including `last`, or up to the first that broke the conversation off."""
        async with self._lock, self._dispatcher.one_chat(self._target):
            while len(self._played) <= last and not self._is_over:
                self._played.append(await self._play(len(self._played)))
            if self._is_over:
                await self._runner.close()
        return self._played[: last + 1]

    @property
    def _is_over(self) -> bool:
        """Tell whether every turn has been played, or the conversation has broken off."""
        if self._played and self._played[-1].breaks_off:
            return True
        return len(self._played) == len(self._script.turns)

    async def _play(self, position: int) -> PlayedTurn:
        """Play one turn."""
        _, turn = self._script.turns[position]
        try:
            question = self._script.question(position, self._target, self._sample_key)
        except (CallError, SetupError) as error:  # such as an image that has gone since collection
            unsent = Question(Request(parts=(turn.prompt,)))
            return PlayedTurn(unsent, self._dispatcher, self._sample_key, error=CallError(str(error)))
        return await self._runner.ask(question)
