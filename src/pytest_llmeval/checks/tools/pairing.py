"""Pairs the tool calls that were expected with those that were made."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...core.model.details import CallRow
from ...core.model.messages import ToolCall
from .tool_call import CallPattern, shown


class Parting(NamedTuple):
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
        self.parting = self._first_missing()
        if ordered and self.parting is None:
            self.parting = out_of_order
        if only:
            self.parting = self._first_extra() or self.parting

    def table(self) -> list[CallRow]:
        """Each call beside what it was paired with, and then what was expected and never came."""
        assert self.parting is not None
        entry_of = dict(self._entry_of)
        if self.parting.entry is not None and self.parting.number is not None:
            entry_of[self.parting.number] = self.parting.entry
        pairs: list[tuple[int | None, int | None]] = [(entry_of.get(number), number) for number in self._calls]
        pairs += [(entry, None) for entry in range(len(self._wanted)) if entry not in entry_of.values()]
        return [self._row(entry, number) for entry, number in pairs]

    def _row(self, entry: int | None, number: int | None) -> CallRow:
        assert self.parting is not None
        return {
            "expected": "" if entry is None else f"{entry + 1}. {self._wanted[entry]}",
            "actual": "" if number is None else f"{number}. {shown(self._calls[number])}",
            "parts": (entry, number) == (self.parting.entry, self.parting.number),
        }

    def _pair_in_order(self) -> Parting | None:
        """Taking the earliest call that fits finds an ordered pairing whenever there is one."""
        last = 0
        for entry, fits in enumerate(self._fits):
            number = next((number for number in fits if number > last), None)
            if number is None:
                if not fits:
                    return None
                why = f"no {self._wanted[entry]} follows call {last}, {self._wanted[entry - 1]}"
                return Parting(why, self._entry_of[last], last)
            self._entry_of[number] = entry
            last = number
        return None

    def _find_call_for(self, entry: int, tried: set[int]) -> bool:
        """Takes a free call, or one whose entry can move on to another: the first that fits may be another's only."""
        for number in self._fits[entry]:
            if number not in tried:
                tried.add(number)
                if number not in self._entry_of or self._find_call_for(self._entry_of[number], tried):
                    self._entry_of[number] = entry
                    return True
        return False

    def _first_missing(self) -> Parting | None:
        paired = set(self._entry_of.values())
        for entry, pattern in enumerate(self._wanted):
            if entry in paired:
                continue
            for number, call in self._calls.items():
                if number not in self._entry_of and pattern.names(call.name):
                    return Parting(f"in call {number}, {call.name}, {pattern.difference(call)}", entry, number)
            again = " again" if self._fits[entry] else ""
            return Parting(f"{pattern} was not called{again}", entry)
        return None

    def _first_extra(self) -> Parting | None:
        """None also if the first extra call is the one that differs only in its arguments."""
        number = next((number for number in self._calls if number not in self._entry_of), None)
        if number is None or (self.parting and self.parting.number and self.parting.number <= number):
            return None
        return Parting(f"call {number}, {shown(self._calls[number])}, was not expected", None, number)
