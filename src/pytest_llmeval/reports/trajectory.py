"""A turn's tool calls as compact text, for the terminal, JUnit and sheets."""

from __future__ import annotations

import json

from ..core.details import CallDetails, CallRow
from ..core.records import CheckRecord, TurnRecord
from ..core.text import shorten

_LONGEST_ANSWER = 200
_COLUMN = 56


def trajectory(turn: TurnRecord) -> list[str]:
    """One numbered line for each call."""
    return [f"{number}. {call_line(call)}" for number, call in enumerate(turn.tool_calls, 1)]


def call_line(call: CallDetails) -> str:
    line = f"{call['name']}({json.dumps(call['arguments'], ensure_ascii=False)})"
    if "error" in call:
        return f"{line} failed: {shorten(call['error'], _LONGEST_ANSWER)}"
    if "result" in call:
        result = call["result"]
        text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
        return f"{line} -> {shorten(text, _LONGEST_ANSWER)}"
    return line


def side_by_side(check: CheckRecord) -> list[str]:
    """Expected calls beside actual ones, with `>` where they first part. Empty for any other check."""
    if not check.name.endswith("tool_calls") or not check.data:
        return []
    header: CallRow = {"expected": "expected", "actual": "actual", "parts": False}
    rows: list[CallRow] = [header, *check.data.get("calls", ())]
    expected = [shorten(row["expected"], _COLUMN) or "-" for row in rows]
    width = max(map(len, expected))
    return [
        f"{'>' if row['parts'] else ' '} {left:<{width}}  {row['actual'] or '-'}"
        for left, row in zip(expected, rows, strict=True)
    ]
