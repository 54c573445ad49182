"""Checks on what came with the reply: its latency, its cost and its sources."""

from __future__ import annotations

from typing import Any

from ..core.checks import Check, CheckSetup, CheckType, Exchange, Verdict
from ..core.errors import CallError
from ..core.text import quoted
from ..core.vocabulary import AMOUNT, TEXTS, as_list, described


def _max_latency(limit: float, setup: CheckSetup) -> Check:
    def check(exchange: Exchange) -> Verdict:
        latency = exchange.reply.latency_ms
        if latency is None:
            raise CallError("the latency is unknown, because no call was made for this reply.")
        return Verdict(latency <= limit, f"took {latency:,.0f} ms; the limit is {limit:,} ms")

    return check


def _max_cost(limit: float, setup: CheckSetup) -> Check:
    def check(exchange: Exchange) -> Verdict:
        cost = exchange.reply.cost
        if cost is None:
            raise CallError("the cost is unknown. Set the target's `price`, or have its function return `cost`.")
        return Verdict(cost <= limit, f"cost ${cost:.6f}; the limit is ${limit:.6f}")

    return check


def _sources(value: Any, setup: CheckSetup) -> Check:
    wanted = as_list(value)

    def check(exchange: Exchange) -> Verdict:
        sources = exchange.reply.sources
        if sources is None:
            raise CallError("the target reported no sources. Have it return `sources` with its text.")
        missing = [source for source in wanted if source not in sources]
        retrieved = f"retrieved {quoted(sources) or 'nothing'}"
        return Verdict(not missing, f"missing {quoted(missing)}; {retrieved}" if missing else retrieved)

    return check


CHECKS = (
    CheckType("max_latency_ms", _max_latency, described(AMOUNT, "The call took at most this long")),
    CheckType("max_cost", _max_cost, described(AMOUNT, "The call cost at most this many US dollars")),
    CheckType("sources", _sources, described(TEXTS, "These ids are among the sources that the bot retrieved")),
)
