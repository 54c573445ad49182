"""The `tool_call` check, and what it shares with `tool_calls`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from ...core.errors import CallError
from ...core.model.checks import Check, CheckSetup, CheckType, Exchange, Feedback, Verdict
from ...core.model.messages import ToolCall
from ...core.registry import ANY_MAPPING, FLAG, TEXT, described, mapping
from ...core.text import shorten
from ...core.tools.arguments import Matching, call_as_text
from ...core.tools.trajectory import all_said

CALL = mapping({"name": TEXT, "arguments": ANY_MAPPING, "exact": FLAG}, required=["name"], also=["string"])
CALLS_UNKNOWN = (
    "the target does not report tool calls. Give a model `tools`. A Python target returns `tool_calls` "
    "(an empty list for none) or `messages`, or has `traces: true`. An HTTP target needs a `tool_calls` path."
)
# How Hermes and Qwen, Mistral, Llama and Claude open a call, and a call as bare JSON.
_WRITTEN_CALL = re.compile(
    r"<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|<function=|<function_calls>"
    r"""|["']name["']\s*:\s*["'][\w.-]{1,128}["']\s*,\s*["'](?:arguments|parameters)["']"""
    r"""|["']arguments["']\s*:\s*\{[^{}]*\}\s*,\s*["']name["']"""
)


@dataclass(frozen=True, slots=True)
class CallPattern:
    """A tool call as a check describes it."""

    name: str  # `*` stands for any characters
    arguments: dict[str, Any]
    exact: bool = False

    @classmethod
    def of(cls, written: str | dict[str, Any]) -> CallPattern:
        """Build a pattern from a name, or from a mapping with `name`, `arguments` and `exact`."""
        if isinstance(written, str):
            return cls(written.strip(), {})
        return cls(written["name"].strip(), written.get("arguments", {}), written.get("exact", False))

    def names(self, name: str) -> bool:
        """Tell whether the pattern's name matches a tool's name."""
        return fnmatchcase(name, self.name)

    def difference(self, call: ToolCall) -> str | None:
        """Describe how a call's arguments differ from the pattern's. Return None if they match."""
        if call.arguments is None:
            return "the arguments were not recorded" if self.arguments or self.exact else None
        return Matching(self.exact).difference(self.arguments, call.arguments)

    def matches(self, call: ToolCall) -> bool:
        """Tell whether the call has the pattern's name and arguments."""
        return self.names(call.name) and self.difference(call) is None

    def may_match(self, call: ToolCall) -> bool:
        """Match a forbidden call loosely: another case, another type or unreadable arguments still match."""
        if not fnmatchcase(call.name.strip().casefold(), self.name.casefold()):
            return False
        if not isinstance(call.arguments, dict):
            return True
        return Matching(self.exact, loose=True).difference(self.arguments, call.arguments) is None

    def __str__(self) -> str:
        return self.as_text()

    def as_text(self, limit: int = 200) -> str:
        """Format the pattern, with at most `limit` characters of its arguments."""
        return call_as_text(self.name, self.arguments, limit) if self.arguments else self.name


class ForbiddenPattern(CallPattern):
    """A call that is listed under `not`. It matches loosely, because a missed call would pass."""

    __slots__ = ()

    def matches(self, call: ToolCall) -> bool:
        """Tell whether the call may be the forbidden one."""
        return self.may_match(call)


def calls_of(exchange: Exchange) -> Sequence[ToolCall]:
    """Return the reply's calls. Raise CallError if the target does not report calls at all."""
    if not exchange.reply.reports_tools:
        raise CallError(CALLS_UNKNOWN)
    return exchange.reply.tool_calls


def refuse_unread_call(exchange: Exchange) -> None:
    """Raise CallError if the reply was cut off, or may hold a call that was not reported as one.

    Use it before a check passes because a call is missing. A server that cannot parse a call returns it as text.
    """
    reply = exchange.reply
    if reply.cut_off:
        raise CallError(
            "the reply was cut off by the token limit, so it is not known which calls would have followed. "
            "Raise `max_tokens`."
        )
    ends_with_calls = reply.tool_calls and not reply.steps
    if reply.finish_reason in ("tool_calls", "tool_use", "function_call") and not ends_with_calls:
        raise CallError(
            f"the reply ended with `{reply.finish_reason}`, but no call was reported. "
            "Set the server to parse this model's tool calls."
        )
    if written := _WRITTEN_CALL.search(all_said(reply)):
        excerpt = shorten(written.string[written.start() :], 100)
        raise CallError(
            f"the reply's text holds what looks like a tool call, which was not reported as one: {excerpt}. "
            "Set the server to parse this model's tool calls."
        )


def describe_call(call: ToolCall, limit: int = 200) -> str:
    """Format a call for a reason, and mark it if it failed."""
    text = call_as_text(call.name, call.arguments, limit)
    return text if call.error is None else f"{text} [failed]"


def _tool_call(value: Any, setup: CheckSetup) -> Check:
    """Build the `tool_call` check."""
    pattern = CallPattern.of(value)
    expectation = f"{pattern} must not be called" if setup.negated else f"expected {pattern}"

    def check(exchange: Exchange) -> Verdict:
        calls = calls_of(exchange)
        was_called = any(map(pattern.may_match if setup.negated else pattern.matches, calls))
        if setup.negated and not was_called:
            refuse_unread_call(exchange)
        reason = f"called {', '.join(map(describe_call, calls)) or 'no tool'}; {expectation}"
        namesake = next((call for call in calls if pattern.names(call.name)), None)
        if namesake and not was_called and not setup.negated:
            reason += f": {pattern.difference(namesake)}"
        return Verdict(was_called, reason)

    return check


CHECKS = (
    CheckType(
        "tool_call",
        _tool_call,
        described(CALL, "The model called this tool"),
        per_conversation=True,
        feedback=Feedback(hint="Call the right tool with the right arguments."),
    ),
)
