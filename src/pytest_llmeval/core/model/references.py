"""Manage the replies that a baseline keeps for `same_meaning` and `no_worse` to compare with."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ..errors import NeedsReview
from .records import Record

# In the `data` of a check that compares with the baseline: the question, and the text to compare with.
QUESTION, REFERENCE = "baseline_question", "reference"
IS_REFERENCE = "is_reference"
COMPARED = "compared"  # the reply as it was compared, where that is more than its text


class References:
    """One case's reference replies, by a digest of their question."""

    def __init__(self, find_saved: Callable[[], Mapping[str, str]], *, is_saving: bool) -> None:
        self._find_saved = find_saved
        self._is_saving = is_saving
        self._new: dict[str, str] = {}

    def text_for(self, question: str, reply: str) -> str | None:
        """Return the text to compare a reply with, or None if the reply becomes the reference."""
        if (saved := self._find_saved().get(question)) is not None:
            return saved
        if not self._is_saving:
            raise NeedsReview("there is no saved reply to compare with. Save a baseline with --llm-save-baseline FILE")
        first = self._new.setdefault(question, reply)
        return None if first == reply else first

    def were_used_for(self, record: Record) -> bool:
        """Tell whether an earlier result was compared with the references that it would be compared with now."""
        used = list(comparisons_in(record))
        own = {data[QUESTION]: data[REFERENCE] for data in used if self._is_saving and data.get(IS_REFERENCE)}
        for data in used:
            now = self._find_saved().get(data[QUESTION], own.get(data[QUESTION]))
            if now != data.get(REFERENCE) or (now is None and self._is_saving):
                return False
        return True


def comparisons_in(record: Record) -> Iterator[Mapping[str, Any]]:
    """Yield the data of each check in a record that compares with the baseline."""
    return (check.data for turn in record.turns() for check in turn.checks if check.data and QUESTION in check.data)
