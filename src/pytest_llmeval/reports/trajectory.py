"""A turn's tool calls as compact text, for the terminal, JUnit and sheets."""

from __future__ import annotations

from ..core.details import CallRow
from ..core.records import CheckRecord, TurnRecord
from ..core.text import shorten
from ..core.trajectory import call_line

_COLUMN = 56


def trajectory(turn: TurnRecord) -> list[str]:
    """One numbered line for each call."""
    return [f"{number}. {call_line(call)}" for number, call in enumerate(turn.tool_calls, 1)]


def call_rows(check: CheckRecord) -> list[CallRow]:
    """Those that `tool_calls` has kept. An extension's check may have such a name too, and keep anything."""
    rows = (check.data or {}).get("calls")
    if not check.name.endswith("tool_calls") or not isinstance(rows, list):
        return []
    return rows if all(isinstance(row, dict) and row.keys() >= CallRow.__required_keys__ for row in rows) else []


def side_by_side(check: CheckRecord) -> list[str]:
    """Expected calls beside actual ones, with `>` where they first part. Empty for any other check."""
    if not (calls := call_rows(check)):
        return []
    header: CallRow = {"expected": "expected", "actual": "actual", "parts": False}
    rows: list[CallRow] = [header, *calls]
    expected = [shorten(row["expected"], _COLUMN) or "-" for row in rows]
    width = max(map(len, expected))
    return [
        f"{'>' if row['parts'] else ' '} {left:<{width}}  {row['actual'] or '-'}"
        for left, row in zip(expected, rows, strict=True)
    ]
