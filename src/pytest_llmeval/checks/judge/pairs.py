"""Asks a judge about two replies to one prompt: whether they mean the same, and which is better."""

from __future__ import annotations

import asyncio
import dataclasses

from ...core.model.checks import Exchange, Judge, Verdict
from ...core.model.messages import Reply
from .prompt import reply_alone

_SAME_MEANING = (
    "The reply means the same as the reference: no fact, number, name, condition, promise or refusal was changed, "
    "added or dropped. Wording, order, formatting, greetings and offers of more help do not matter."
)


async def means_the_same(judge: Judge, exchange: Exchange, other: str) -> Verdict:
    """Ask whether the exchange's reply means the same as the other text."""
    return await judge.grade(_SAME_MEANING, reply_alone(exchange), reference=other)


async def compete(judge: Judge, exchange: Exchange, other: str, criterion: str | None) -> tuple[str, Verdict]:
    """Return the reply's "win", "tie" or "loss" against the other, with the verdict that explains it.

    The judge is asked in both orders, since many favour one position. If the two answers disagree, it is a tie.
    """
    own = dataclasses.replace(exchange, reply=Reply(exchange.reply.text), transcript=())
    swapped = dataclasses.replace(own, reply=Reply(other))
    answers = await asyncio.gather(
        judge.prefers(own, other, criterion), judge.prefers(swapped, own.reply.text, criterion), return_exceptions=True
    )
    is_better, is_worse = map(_verdict, answers)
    if is_better.passed == is_worse.passed:
        why = "the judge's choice changed with the order" if is_better else "the judge finds neither better"
        return "tie", Verdict(True, why)
    # Only in the first order does the judge's "the reply" mean the reply under test.
    return "win" if is_better else "loss", is_better


def _verdict(answer: Verdict | BaseException) -> Verdict:
    """Return the verdict, or raise the error that came in its place."""
    if isinstance(answer, BaseException):
        raise answer
    return answer
