"""Checks on what came with the reply: its latency, its cost, its sources and its buttons."""

from __future__ import annotations

import re
from typing import Any

from ...core.errors import CallError, SetupError
from ...core.model.checks import Check, CheckSetup, CheckType, Exchange, Feedback, Verdict
from ...core.model.records import RULES
from ...core.registry import AMOUNT, COUNT, TEXTS, as_list, described, mapping
from ...core.text import is_blank, matching_label, quoted

_OBJECT = re.compile(r"""\{["']|[\[(]["'{]|\w+\(\w+=|<.* at 0x|page_content=""")  # as JSON or str() spells one


def _max_latency(limit: float, setup: CheckSetup) -> Check:
    """Build the `max_latency_ms` check."""

    def check(exchange: Exchange) -> Verdict:
        latency = exchange.reply.latency_ms
        if latency is None:
            raise CallError("the latency is unknown, because no call was made for this reply.")
        return Verdict(latency <= limit, f"took {latency:,.0f} ms; the limit is {limit:,} ms")

    return check


def _max_cost(limit: float, setup: CheckSetup) -> Check:
    """Build the `max_cost` check."""

    def check(exchange: Exchange) -> Verdict:
        cost = exchange.reply.cost
        if cost is None:
            raise CallError("the cost is unknown. Set the target's `price`, or have its function return `cost`.")
        return Verdict(cost <= limit, f"cost ${cost:.6f}; the limit is ${limit:.6f}")

    return check


def _sources(value: Any, setup: CheckSetup) -> Check:
    """Build the `sources` check."""
    given = value if isinstance(value, dict) else {"ids": value}
    wanted = list(dict.fromkeys(as_list(given["ids"])))
    k, least = given.get("k"), given.get("recall", 1)
    if k is not None and k / len(wanted) < least:
        raise SetupError(
            f"could never pass: {len(wanted)} ids do not fit in the first {k}. Raise `k`, or lower `recall`."
        )

    def check(exchange: Exchange) -> Verdict:
        if exchange.reply.sources is None:
            raise CallError("the target reported no sources. Have it return `sources` with its text.")
        sources = exchange.reply.sources[:k]
        missing = [source for source in wanted if source not in sources]
        if missing and setup.negated and (whole := next(filter(_OBJECT.match, sources), None)):
            raise CallError(f"the source {quoted([whole])} is an object, not an id. Have the target report the ids.")
        recall = (len(wanted) - len(missing)) / len(wanted)
        findings = [f"missing {quoted(missing)}"] if missing else []
        findings.append(f"retrieved {quoted(sources) or 'nothing'}" + (f" in the first {k}" if k else ""))
        if least < 1:
            findings.append(f"recall is {recall:.2f}; expected at least {least:g}")
        return Verdict(recall >= least, "; ".join(findings), recall)

    return check


def _buttons(value: Any, setup: CheckSetup) -> Check:
    """Build the `buttons` check."""
    wanted = as_list(value)
    if not wanted or any(map(is_blank, wanted)):
        raise SetupError("has an empty label. Fill it in or remove it.")

    def check(exchange: Exchange) -> Verdict:
        offered = exchange.reply.buttons
        if offered is None:
            raise CallError("the target does not report buttons. Only a chat page does.")
        missing = [label for label in wanted if matching_label(label, offered) is None]
        found = f"the reply has the buttons {quoted(offered)}" if offered else "the reply has no buttons"
        data = {RULES: {label: label not in missing for label in wanted}}
        return Verdict(not missing, f"missing {quoted(missing)}; {found}" if missing else found, data=data)

    return check


_RECALL = {"type": "number", "exclusiveMinimum": 0, "maximum": 1}
_SOURCES = {
    **TEXTS,
    **mapping({"ids": TEXTS, "k": COUNT, "recall": _RECALL}, required=["ids"], also=["string", "array"]),
}
CHECKS = (
    CheckType(
        "max_latency_ms",
        _max_latency,
        described(AMOUNT, "The call took at most this long"),
        text_only=True,
        feedback=Feedback(lambda value: "answer quickly"),
    ),
    CheckType(
        "max_cost",
        _max_cost,
        described(AMOUNT, "The call cost at most this many US dollars"),
        text_only=True,
        feedback=Feedback(lambda value: "answer briefly"),
    ),
    CheckType(
        "sources",
        _sources,
        described(_SOURCES, "These ids are among the sources that the bot retrieved"),
        per_conversation=True,
        cell="items",
        feedback=Feedback(hint="Use the right sources."),
    ),
    CheckType(
        "buttons",
        _buttons,
        described(TEXTS, "A chat page offers these buttons with its reply"),
        per_conversation=True,
        cell="items",
        feedback=Feedback(hint="Offer the right buttons."),
    ),
)
