"""Replies that differ from earlier ones, and how likely it is that their meaning has changed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ...core.meaning import Change, estimate_change
from ...core.model.records import Outcome, Record, TurnRecord

_LONGEST_IN_OLD_BASELINE = 500


@dataclass(slots=True)
class ChangedReply:
    """A reply beside the one that it replaces."""

    record: Record
    prompt: str
    old: str
    new: str
    meaning: Change  # estimated with no model, until a judge has rated it
    turn: int = -1

    @classmethod
    def of(cls, record: Record, prompt: str, old: str, new: str, turn: int = -1) -> ChangedReply:
        """Compare two replies with no model."""
        return cls(record, prompt, old, new, estimate_change(old, new), turn)

    @property
    def in_words(self) -> str:
        """Say what has changed."""
        return "; ".join(self.meaning.signs) or "no changed number, name or negation was found"


def likeliest_first(changed: Iterable[ChangedReply | None]) -> list[ChangedReply]:
    """Sort changed replies by how likely it is that their meaning has changed."""
    return sorted(filter(None, changed), key=lambda one: -one.meaning.score)


def changed_since_baseline(record: Record, old_replies: Sequence[str]) -> ChangedReply | None:
    """Return the turn whose meaning most likely differs from the baseline's, or None if all replies are equal."""
    turns = record.shown_sample.turns
    if record.kind == "classification" or not turns:
        return None
    first = len(turns) - 1 if len(old_replies) == 1 else 0  # a single old reply is that of the last turn
    pairs = enumerate(zip(old_replies, turns[first:], strict=False), first)
    return next(iter(likeliest_first(_changed(record, index, old, turn) for index, (old, turn) in pairs)), None)


def is_same_reply(old: str, new: str) -> bool:
    """Tell whether a reply equals the baseline's. Spacing does not count, nor what a baseline of format 1 cut off."""
    if len(old) == _LONGEST_IN_OLD_BASELINE + 1 and old.endswith("…"):
        old, new = old[:-1], new[:_LONGEST_IN_OLD_BASELINE]
    return old.split() == new.split()


def _changed(record: Record, index: int, old: str, turn: TurnRecord) -> ChangedReply | None:
    """Compare one turn's reply with the baseline's."""
    new = turn.reply or ""
    if is_same_reply(old, new):
        return None
    changed = ChangedReply.of(record, turn.prompt, old, new, index)
    for check in turn.checks:  # `same_meaning` may already have asked a judge about these two
        data = check.data or {}
        is_same_meaning = "against" in data and "comparison" not in data
        if is_same_meaning and data.get("reference") == old and isinstance(check.score, int | float):
            signs = [f"{check.name}: {check.reason}"] if check.outcome is Outcome.FAIL else changed.meaning.signs
            changed.meaning = Change(1 - check.score, signs)
    return changed
