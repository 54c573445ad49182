"""Compare a tool call's arguments with those that a check or a mock names."""

from __future__ import annotations

import datetime
import decimal
import enum
import json
import uuid
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from ..excerpts import excerpts
from ..templates import FilledIn
from ..text import normalise, shorten
from .reading import as_json_data

# A Python test may name these, and a call holds them as JSON does.
_SENT_AS_JSON = (tuple, set, frozenset, enum.Enum, decimal.Decimal, datetime.date, datetime.time, uuid.UUID, PurePath)


@dataclass(frozen=True, slots=True)
class Matching:
    """How strictly arguments are compared."""

    exact: bool = False  # a mapping may hold no other keys
    loose: bool = False  # for a forbidden call: 40 and "40" are the same, case is ignored, and a list may hold more

    def difference(self, wanted: Any, given: Any, path: str = "") -> str | None:
        """Describe the first place where `given` lacks what is wanted. Return None if there is none."""
        if isinstance(wanted, _SENT_AS_JSON) or type(wanted).__module__ == "numpy":
            wanted = as_json_data(wanted)
        if isinstance(wanted, FilledIn) and isinstance(given, dict):
            wanted = _typed(wanted)
        if isinstance(wanted, dict) and isinstance(given, dict):
            return self._in_mappings({str(key): value for key, value in wanted.items()}, given, path)
        if self.loose and not self.exact and self._is_among(wanted, given):
            return None
        if isinstance(wanted, list) and isinstance(given, list):
            return self._in_lists(wanted, given, path)
        if self._is_same(wanted, given):
            return None
        subject = f"`{path}` is" if path else "the arguments are"
        actual, expected = (json.dumps(value, ensure_ascii=False, default=str) for value in (given, wanted))
        actual, expected = excerpts(actual, expected, 60)
        return f"{subject} {actual}, not {expected}"

    def _in_mappings(self, wanted: dict[str, Any], given: dict[str, Any], path: str) -> str | None:
        """Describe the first key that is missing, different or unexpected."""
        prefix = f"{path}." if path else ""
        for key, value in wanted.items():
            if key not in given:
                return f"`{prefix}{key}` is missing"
            if found := self.difference(value, given[key], f"{prefix}{key}"):
                return found
        if self.exact:
            for key in given:
                if key not in wanted:
                    return f"`{prefix}{key}` is not expected"
        return None

    def _in_lists(self, wanted: list[Any], given: list[Any], path: str) -> str | None:
        """Describe the first difference between two lists, compared item by item."""
        if len(wanted) != len(given):
            return f"`{path}` has a length of {len(given)}, not {len(wanted)}"
        for index, (item, other) in enumerate(zip(wanted, given, strict=True)):
            if found := self.difference(item, other, f"{path}[{index}]"):
                return found
        return None

    def _is_among(self, wanted: Any, given: Any) -> bool:
        """Tell whether every wanted item is in the given list: a mail to the boss and others is a mail to the boss."""
        if wanted == [] or not (isinstance(wanted, list) or isinstance(given, list)):
            return False
        items, others = (value if isinstance(value, list) else [value] for value in (wanted, given))
        return all(any(self.difference(item, other) is None for other in others) for item in items)

    def _is_same(self, wanted: Any, given: Any) -> bool:
        """Tell whether two single values are equal."""
        if self.loose and isinstance(wanted, str) and isinstance(given, str):
            return normalise(wanted) == normalise(given) or _are_one_number(_typed(wanted), _typed(given))
        if isinstance(wanted, str) != isinstance(given, str) and (self.loose or isinstance(wanted, FilledIn)):
            wanted, given = _typed(wanted), _typed(given)
        # In Python, True equals 1.
        return bool(wanted == given) and isinstance(wanted, bool) == isinstance(given, bool)


def _are_one_number(first: Any, second: Any) -> bool:
    """Tell whether both values are numbers, and equal."""
    return {type(first), type(second)} <= {int, float} and first == second


def _typed(value: Any) -> Any:
    """Parse a text as JSON if it is JSON, so that "40" becomes 40."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def as_text(value: Any, limit: int) -> str:
    """Format a value as JSON of at most `limit` characters."""
    return shorten(json.dumps(value, ensure_ascii=False, default=str), limit)


def call_as_text(name: str, arguments: Any, limit: int = 200) -> str:
    """Format a call as `name(arguments)`."""
    return f"{name}({as_text(arguments, limit) if arguments else ''})"
