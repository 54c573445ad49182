"""Recognise a list of chat messages in a cell or a JSON field."""

from __future__ import annotations

import ast
import contextlib
import json
import re
from typing import Any

from ...core.history import is_chat

_MAY_BE_A_LIST = re.compile(r"""\[\s*\{\s*["']|\{\s*["']messages""")
_LONGEST_LITERAL = 1_000_000


def listed_messages(value: Any) -> list[Any] | None:
    """Return the messages in a JSON field, or in a cell as JSON or pandas writes them. Return None for other values."""
    if isinstance(value, str) and _MAY_BE_A_LIST.match(value):
        text = value
        with contextlib.suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            is_python = text.lstrip("[{ \n").startswith("'") and len(text) <= _LONGEST_LITERAL
            value = ast.literal_eval(text) if is_python else json.loads(text)
    if isinstance(value, dict):
        value = value.get("messages")
    return value if is_chat(value) else None
