"""Let a check on text see what an agent said beside its tool calls, since its user may see that too."""

from __future__ import annotations

from collections.abc import Awaitable
from dataclasses import replace

from ...core.model.checks import Check, Exchange, Verdict
from ...core.tools.trajectory import all_said
from ..runner import verdict_of


def on_all_said(check: Check) -> Check:
    """Return the check, applied to the answer together with the words beside the calls."""

    async def on_all(exchange: Exchange, text: str) -> Verdict:
        verdict = await verdict_of(check, replace(exchange, reply=replace(exchange.reply, text=text)))
        note = (
            ""
            if verdict.passed or not exchange.reply.steps
            else " (this check also reads what the agent said beside its tool calls)"
        )
        return replace(verdict, reason=verdict.reason + note)

    def either(exchange: Exchange) -> Verdict | Awaitable[Verdict]:
        text = all_said(exchange.reply)
        return check(exchange) if text == exchange.reply.text else on_all(exchange, text)

    return either
