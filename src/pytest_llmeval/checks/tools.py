"""`tool_call`."""

from __future__ import annotations

import json
from typing import Any

from ..core.checks import Check, CheckSetup, CheckType, Exchange, Verdict
from ..core.text import shorten
from ..core.vocabulary import ANY_MAPPING, TEXT, described, mapping


def _same(expected: Any, given: Any) -> bool:
    """Equality as JSON has it: in Python, True equals 1."""
    if isinstance(expected, dict) and isinstance(given, dict):
        return expected.keys() == given.keys() and all(_same(v, given[k]) for k, v in expected.items())
    if isinstance(expected, list) and isinstance(given, list):
        return len(expected) == len(given) and all(map(_same, expected, given))
    return bool(expected == given) and isinstance(expected, bool) == isinstance(given, bool)


def _shown(name: str, arguments: Any) -> str:
    return f"{name}({shorten(json.dumps(arguments, ensure_ascii=False), 200) if arguments else ''})"


def _tool_call(value: Any, setup: CheckSetup) -> Check:
    name, wanted = (value, {}) if isinstance(value, str) else (value["name"], value.get("arguments", {}))

    def has_wanted(arguments: Any) -> bool:
        return isinstance(arguments, dict) and all(k in arguments and _same(v, arguments[k]) for k, v in wanted.items())

    def check(exchange: Exchange) -> Verdict:
        calls = exchange.reply.tool_calls
        passed = any(call.name == name and has_wanted(call.arguments) for call in calls)
        called = ", ".join(_shown(call.name, call.arguments) for call in calls) or "no tool"
        return Verdict(passed, f"called {called}; expected {_shown(name, wanted)}")

    return check


_SCHEMA = mapping({"name": TEXT, "arguments": ANY_MAPPING}, required=["name"], also=["string"])
CHECKS = (CheckType("tool_call", _tool_call, described(_SCHEMA, "The model called this tool")),)
