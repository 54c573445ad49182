"""Finish the checks of a stored sample without asking the bot again."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from ...calls.dispatcher import Dispatcher
from ...checks.runner import BoundCheck, run_checks
from ...core.model.checks import Exchange
from ...core.model.messages import NOT_REPORTED, Message, Reply, ToolCall
from ...core.model.records import Outcome, Sample, TurnRecord
from .runner import PlayedTurn, Question


def as_played(sample: Sample, questions: Sequence[Question], dispatcher: Dispatcher) -> list[PlayedTurn]:
    """Rebuild the turns of a stored sample, as the checks see them."""
    played = []
    history: tuple[Message, ...] = ()
    calls: tuple[ToolCall, ...] = ()
    for turn, question in zip(sample.turns, questions, strict=True):
        history = history or tuple(question.request.history)
        reply = _reply_of(turn)
        played.append(PlayedTurn(question, dispatcher, "", history, calls, reply))
        history += (question.request.message, Message("assistant", (reply.text,)))
        calls += reply.tool_calls
    return played


async def with_errors_rechecked(turn: TurnRecord, checks: Sequence[BoundCheck], exchange: Exchange) -> TurnRecord:
    """Return a copy of a turn in which each of these checks that ended in an ERROR has run again."""
    results, unmatched = [], list(checks)
    for result in turn.checks:
        check = next((check for check in unmatched if check.name == result.name), None)
        if check:
            unmatched.remove(check)
        results += await run_checks([check], exchange) if check and result.outcome is Outcome.ERROR else [result]
    return dataclasses.replace(turn, checks=results)


def _reply_of(turn: TurnRecord) -> Reply:
    """Rebuild a reply. A record does not say whether a target with no tool calls reported on tools at all."""
    calls = tuple(
        ToolCall(call["name"], call["arguments"], call.get("result"), call.get("error"), step=call.get("step"))
        for call in turn.tool_calls
    )
    return Reply(
        turn.reply or "",
        turn.reasoning,
        calls or NOT_REPORTED,
        context=None if turn.passages is None else tuple(turn.passages),
        sources=None if turn.sources is None else tuple(turn.sources),
        finish_reason="length" if turn.cut_off else None,
        latency_ms=turn.latency_ms,
        steps=tuple(Message("assistant", (text,)) for text in turn.asides),
        buttons=None if turn.buttons is None else tuple(turn.buttons),
    )
