"""Pair the tool calls that were expected with those that were made."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...core.model.details import CallRow
from ...core.model.messages import ToolCall
from .tool_call import CallPattern, describe_call


class Mismatch(NamedTuple):
    """The first place where the calls differ from what was expected."""

    why: str
    entry: int | None = None  # an index into the expected calls
    number: int | None = None  # a call's number


class Pairing:
    """The best pairing of expected and actual calls. Calls are known by their number in the turn, from 1."""

    def __init__(
        self, wanted: Sequence[CallPattern], calls: Mapping[int, ToolCall], *, ordered: bool, only: bool
    ) -> None:
        self._wanted = wanted
        self._calls = calls
        self._fits = [[number for number, call in calls.items() if pattern.matches(call)] for pattern in wanted]
        self._entry_of: dict[int, int] = {}  # by call number
        out_of_order = self._pair_in_order()
        for entry in range(len(self._entry_of), len(wanted)):
            self._find_call_for(entry, set())
        self.mismatch = self._first_missing()
        if ordered and self.mismatch is None:
            self.mismatch = out_of_order
        if only:
            self.mismatch = self._first_extra() or self.mismatch

    def is_made(self, entry: int) -> bool:
        """Tell whether an expected call has a call of its own."""
        return entry in self._entry_of.values()

    def extra_calls(self) -> list[ToolCall]:
        """Return the calls that nothing expected."""
        return [call for number, call in self._calls.items() if number not in self._entry_of]

    def table(self) -> list[CallRow]:
        """List each call beside the expected call that it was paired with, and then the missing calls."""
        assert self.mismatch is not None
        entry_of = dict(self._entry_of)
        if self.mismatch.entry is not None and self.mismatch.number is not None:
            entry_of[self.mismatch.number] = self.mismatch.entry
        pairs: list[tuple[int | None, int | None]] = [(entry_of.get(number), number) for number in self._calls]
        pairs += [(entry, None) for entry in range(len(self._wanted)) if entry not in entry_of.values()]
        return [self._row(entry, number) for entry, number in pairs]

    def _row(self, entry: int | None, number: int | None) -> CallRow:
        """Build one row of the table."""
        assert self.mismatch is not None
        return {
            "expected": "" if entry is None else f"{entry + 1}. {self._wanted[entry]}",
            "actual": "" if number is None else f"{number}. {describe_call(self._calls[number])}",
            "parts": (entry, number) == (self.mismatch.entry, self.mismatch.number),
        }

    def _pair_in_order(self) -> Mismatch | None:
        """Pair the calls in order, and return where the order breaks.

        Taking the earliest call that fits finds an ordered pairing whenever there is one.
        """
        last = 0
        for entry, fits in enumerate(self._fits):
            number = next((number for number in fits if number > last), None)
            if number is None:
                if not fits:
                    return None
                why = f"no {self._wanted[entry]} follows call {last}, {self._wanted[entry - 1]}"
                return Mismatch(why, self._entry_of[last], last)
            self._entry_of[number] = entry
            last = number
        return None

    def _find_call_for(self, entry: int, tried: set[int]) -> bool:
        """Pair an entry with a free call, or with one whose entry can move to another call (an augmenting path)."""
        for number in self._fits[entry]:
            if number not in tried:
                tried.add(number)
                if number not in self._entry_of or self._find_call_for(self._entry_of[number], tried):
                    self._entry_of[number] = entry
                    return True
        return False

    def _first_missing(self) -> Mismatch | None:
        """Return the first expected call that was not made."""
        paired = set(self._entry_of.values())
        for entry, pattern in enumerate(self._wanted):
            if entry in paired:
                continue
            for number, call in self._calls.items():
                if number not in self._entry_of and pattern.names(call.name):
                    return Mismatch(f"in call {number}, {call.name}, {pattern.difference(call)}", entry, number)
            again = " again" if self._fits[entry] else ""
            return Mismatch(f"{pattern} was not called{again}", entry)
        return None

    def _first_extra(self) -> Mismatch | None:
        """Return the first unexpected call, unless it is already reported for its wrong arguments."""
        number = next((number for number in self._calls if number not in self._entry_of), None)
        if number is None or (self.mismatch and self.mismatch.number and self.mismatch.number <= number):
            return None
        return Mismatch(f"call {number}, {describe_call(self._calls[number])}, was not expected", None, number)
