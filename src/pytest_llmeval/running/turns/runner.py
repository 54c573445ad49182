"""Ask, check and record a turn. Rows, YAML cases, fixtures and reprompting all go through this module."""

from __future__ import annotations

import asyncio
import dataclasses
import functools
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ...calls.dispatcher import CountingCaller, Dispatcher
from ...calls.target_settings import mode_for
from ...checks.runner import BoundCheck, run_checks
from ...core.errors import CallError, SetupError
from ...core.model.checks import Exchange, Rival
from ...core.model.messages import ChatState, Message, Part, Reply, Request, ToolCall
from ...core.model.records import CheckRecord, Outcome, Record, TurnRecord, Usage
from ...core.model.targets import TargetSpec
from ..jobs.base import keep_error
from .mocks import Mocks, NoAnswer, ToolLoop

if TYPE_CHECKING:
    from ...reprompting.loop import RepromptLoop
    from ...reprompting.result import RepromptHistory

Comparisons = Callable[[], Awaitable[Mapping[str, Reply]]]
# Gives a rival's reply to the same turn, or None for the target's own. Uncounted calls are added to the Usage.
ReplyOf = Callable[[Rival, Usage], Awaitable[Reply | None]]


@dataclass(frozen=True, slots=True)
class Question:
    """The request for one turn, with its mocks and its reprompting loop."""

    request: Request
    evidence: str | None = None  # only the checks see it
    mocks: Mocks | None = None
    reprompting: RepromptLoop | None = None
    comparisons: Comparisons | None = None
    reply_of: ReplyOf | None = None
    occurrence: str = ""  # see Exchange


@dataclass(slots=True)
class PlayedTurn:
    """A question that was asked, with its reply or its error."""

    question: Question
    dispatcher: Dispatcher
    sample_key: str
    history: tuple[Message, ...] = ()
    earlier_calls: tuple[ToolCall, ...] = ()
    reply: Reply | None = None
    error: CallError | None = None
    no_answer: NoAnswer | None = None  # the model's own tool calls ended the turn
    reprompts: RepromptHistory | None = None  # a turn that went through reprompting is checked already
    usage: Usage = field(default_factory=Usage)
    judge_usage: Usage = field(default_factory=Usage)  # the judge's usage during reprompting

    @property
    def breaks_off(self) -> bool:
        """Tell whether the conversation must stop here, because there is no reply."""
        return self.reply is None

    def reply_to_compare(self) -> Reply:
        """Return the reply, for a check on another target's. Raise CallError if there is none."""
        if self.reply is None:
            raise CallError(f"there is no answer to compare with. {self.error or self.no_answer}")
        return self.reply

    def exchange(self, reply: Reply, judge_usage: Usage) -> Exchange:
        """Build what a check sees. The model calls that the check makes are added to `judge_usage`."""
        request, reply_of = self.question.request, self.question.reply_of
        return Exchange(
            reply=reply,
            caller=CountingCaller(self.dispatcher, judge_usage, self.sample_key),
            prompt=request.prompt,
            system=request.system,
            context=request.context,
            evidence=self.question.evidence,
            vars=request.vars,
            history=self.history,
            earlier_calls=self.earlier_calls,
            occurrence=self.question.occurrence,
            comparisons=self.question.comparisons,
            reply_of=reply_of and (lambda rival: reply_of(rival, judge_usage)),
        )

    def keep(self, record: Record, turn: TurnRecord) -> None:
        """Write what happened into `turn`, and add the calls to the record's totals."""
        record.usage.add(self.usage)
        record.judge_usage.add(self.judge_usage)
        if self.error:
            keep_error(record, turn, self.error)
        if self.no_answer:
            turn.keep(self.no_answer.so_far)
            if not record.compare_only:
                turn.checks.append(CheckRecord("tools", Outcome.FAIL, str(self.no_answer)))
        if self.reprompts:
            _keep_reprompts(record, turn, self.reprompts)
        if self.reply:
            turn.keep(self.reply)

    async def check(self, record: Record, turn: TurnRecord, checks: Sequence[BoundCheck]) -> list[CheckRecord]:
        """Run the checks on the reply, and add their results to `turn`."""
        assert self.reply is not None
        results = await run_checks(checks, self.exchange(self.reply, record.judge_usage))
        turn.checks += results
        return results


class TurnRunner:
    """Asks one target for one sample. In a chat, each turn is sent with those before it."""

    def __init__(
        self,
        dispatcher: Dispatcher,
        target: TargetSpec,
        sample_key: str,
        *,
        is_chat: bool = False,
        history: tuple[Message, ...] = (),
    ) -> None:
        self._dispatcher = dispatcher
        self._target = target
        self._sample_key = sample_key
        self._chat = ChatState() if is_chat else None
        self.history = history
        self.calls: tuple[ToolCall, ...] = ()
        self._given_history = history
        self._replaying = asyncio.Lock()
        self._asked: tuple[Question, ...] = ()

    async def ask(self, question: Question) -> PlayedTurn:
        """Ask one question. A failed call becomes the turn's `error`, and is not raised."""
        asked = (*self._asked, question)
        if self._chat:
            self._asked = asked
        if question.reply_of is None:
            question = dataclasses.replace(question, reply_of=functools.partial(self._reply_of, asked, {}))
        played = PlayedTurn(question, self._dispatcher, self._sample_key, self.history, self.calls)
        try:
            played.reply = await self._best_reply(played)
        except CallError as error:
            played.error = error
        except NoAnswer as fault:
            played.no_answer = fault
        except SetupError as error:
            played.error = CallError(str(error))
        else:
            self._remember(question.request, played.reply)
        return played

    async def close(self) -> None:
        """End the chat, and release what the target holds for it."""
        if self._chat:
            self._dispatcher.open_chats.discard(self._chat)
            await self._chat.close()

    async def _reply_of(
        self, questions: Sequence[Question], known: dict[TargetSpec, Reply], rival: Rival, usage: Usage
    ) -> Reply | None:
        """Return a rival's reply where no script gives it: in a Python test, or with a simulated user."""
        if rival.variant or rival.target is None:
            raise CallError("only a case whose turns are written in a suite can be compared with a variant.")
        if rival.target is self._target:
            return None
        async with self._replaying:  # two checks on one reply get the same answer
            if rival.target not in known:
                known[rival.target] = await self._replay(questions, rival.target, usage)
        return known[rival.target]

    async def _replay(self, questions: Sequence[Question], target: TargetSpec, usage: Usage) -> Reply:
        """Ask another target the questions in a chat of its own, and return its last reply."""
        is_chat = self._chat is not None
        runner = TurnRunner(self._dispatcher, target, self._sample_key, is_chat=is_chat, history=self._given_history)
        try:
            for question in questions:
                request = dataclasses.replace(question.request, mode=mode_for(target, {}))
                played = await runner.ask(Question(request, mocks=question.mocks))
                usage.add(played.usage)
                reply = played.reply_to_compare()
        finally:
            await runner.close()
        return reply

    async def _best_reply(self, played: PlayedTurn) -> Reply:
        """Return the reply, or under reprompting the best of several."""
        request, loop = played.question.request, played.question.reprompting
        if loop is None:
            return await self._send(played, request)

        def ask_again(prompt: str, number: int) -> Awaitable[Reply]:
            # The first try is the request as it would be without reprompting, so both find it in the cache.
            sample_key = request.sample_key if number == 1 else f"{request.sample_key};iteration={number}"
            parts: tuple[Part, ...] = (prompt, *request.message.images, *request.message.attachments)
            return self._send(played, dataclasses.replace(request, parts=parts, sample_key=sample_key))

        exchange_of = functools.partial(played.exchange, judge_usage=played.judge_usage)
        played.reprompts = await loop.run(request.prompt, ask_again, exchange_of)
        return played.reprompts.best.reply

    async def _send(self, played: PlayedTurn, request: Request) -> Reply:
        """Send the request with the chat's history, and play its tools if it has mocks."""
        if self._chat:
            self._dispatcher.open_chats.add(self._chat)
        if self._chat or self.history:
            request = dataclasses.replace(request, history=self.history, chat=self._chat)
        caller = CountingCaller(self._dispatcher, played.usage, self._sample_key)
        if mocks := played.question.mocks:
            with self._dispatcher.capturing("a mock", caller):
                return await ToolLoop(functools.partial(caller.ask, self._target), request, mocks).run()
        reply = await caller.ask(self._target, request)
        if not request.tools or self._dispatcher.is_free(self._target):
            return reply
        # A model that was offered tools reports every call, and makes them all in one step.
        calls = tuple(dataclasses.replace(call, step=call.step or 1) for call in reply.tool_calls)
        return dataclasses.replace(reply, tool_calls=calls)

    def _remember(self, request: Request, reply: Reply) -> None:
        """Add a finished turn to the chat's history."""
        if self._chat:
            said = reply.text or ", ".join(f"[called {call.name}]" for call in reply.tool_calls)
            answer = Message("assistant", (said,), provider_state=reply.provider_state)
            self.history += (request.message, *reply.steps, answer)
            self.calls += reply.tool_calls


def _keep_reprompts(record: Record, turn: TurnRecord, history: RepromptHistory) -> None:
    """Record the reprompting steps of a turn.

    A failure after the first reply is an ERROR among the checks, because the turn does have a complete reply.
    """
    turn.checks = [finding.check for finding in history.best.findings]
    if history.error and not history.best.unmeasured:
        keep_error(record, turn, history.error)  # for its screenshot
        turn.error = None
        turn.checks.append(CheckRecord("reprompt", Outcome.ERROR, str(history.error)))
    turn.reprompt = history.as_record()
