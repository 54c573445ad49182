"""Pair the tool calls that were expected with those that were made."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...core.model.details import CallRow
from ...core.model.messages import ToolCall
from .tool_call import CallPattern, describe_call

_SHORT, _WHOLE = 200, 20_000  # characters of a call's arguments


class Mismatch(NamedTuple):
    """The first place where the calls differ from what was expected."""

    why: str
    entry: int | None = None  # an index into the expected calls
    number: int | None = None  # a call's number
    fault: str = ""  # what is wrong with that call, in a few words


class Pairing:
    """The best pairing of expected and actual calls. Calls are known by their number in the turn, from 1."""

    def __init__(
        self, wanted: Sequence[CallPattern], calls: Mapping[int, ToolCall], *, ordered: bool, only: bool
    ) -> None:
        self._wanted = wanted
        self._calls = calls
        self._ordered = ordered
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
        """List each call beside the expected call that it matches. If order matters, both columns keep their order."""
        assert self.mismatch is not None
        entry_of = dict(self._entry_of)
        if self.mismatch.number is not None:
            entry_of.pop(self.mismatch.number, None)
            if self.mismatch.entry is not None:
                entry_of[self.mismatch.number] = self.mismatch.entry
        pairs: list[tuple[int | None, int | None]] = []
        left = list(range(len(self._wanted)))
        for number in self._calls:
            entry = entry_of.get(number)
            if entry is None or entry not in left:
                pairs.append((None, number))
                continue
            skipped = left[: left.index(entry)] if self._ordered else []
            pairs += [*((other, None) for other in skipped), (entry, number)]
            left = [other for other in left if other != entry and other not in skipped]
        pairs += [(entry, None) for entry in left]
        return [self._row(entry, number) for entry, number in pairs]

    def _row(self, entry: int | None, number: int | None) -> CallRow:
        """Build one row of the table. The step that went wrong keeps its arguments whole."""
        assert self.mismatch is not None
        is_wrong = entry == self.mismatch.entry if self.mismatch.number is None else number == self.mismatch.number
        limit = _WHOLE if is_wrong else _SHORT
        pattern = None if entry is None else self._wanted[entry]
        return {
            "expected": pattern.as_text(limit) if pattern else "",
            "actual": "" if number is None else f"{number}. {describe_call(self._calls[number], limit)}",
            "parts": is_wrong,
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
                early = next((number for number in reversed(fits) if number not in self._entry_of), fits[-1])
                why = f"no {self._wanted[entry]} follows call {last}, {self._wanted[entry - 1]}"
                return Mismatch(f"call {early} came too early: {why}", None, early, f"must come after call {last}")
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
                    difference = pattern.difference(call) or ""
                    return Mismatch(f"in call {number}, {call.name}, {difference}", entry, number, difference)
            again = " again" if self._fits[entry] else ""
            return Mismatch(f"{pattern} was not called{again}", entry)
        return None

    def _first_extra(self) -> Mismatch | None:
        """Return the first unexpected call, unless it is already reported for its wrong arguments."""
        number = next((number for number in self._calls if number not in self._entry_of), None)
        if number is None or (self.mismatch and self.mismatch.number and self.mismatch.number <= number):
            return None
        return Mismatch(
            f"call {number}, {describe_call(self._calls[number])}, was not expected", None, number, "was not expected"
        )
