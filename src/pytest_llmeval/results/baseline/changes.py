"""A run's changes since the baseline, in words."""

from __future__ import annotations

import os
from collections import Counter

from ...core.model.records import Outcome, Record
from ...core.text import listed, shorten
from ..run import Change, Compared, RunResults

_ALWAYS_COUNTED = (Change.REGRESSED, Change.FIXED, Change.STILL_FAILING, Change.UNCHANGED, Change.NEW, Change.EDITED)
_WITH_REPLIES = (Change.REGRESSED, Change.NOT_CONFIRMED, Change.NEEDS_REVIEW)
_LISTED = (
    *_WITH_REPLIES,
    *(Change.CONTROL_FAILS, Change.WORSE, Change.FLAKY, Change.FIXED),
    *(Change.EDITED, Change.OTHER_JUDGE, Change.NEW),
)


def tally_in_words(run: RunResults) -> str:
    """Count the cases of each kind of change, in one line."""
    counts = Counter(compared.change for compared in run.compared.values())
    usual = [f"{counts[change]:,} {change}" for change in _ALWAYS_COUNTED]
    others = [f"{counts[change]:,} {change}" for change in Change if counts[change] and change not in _ALWAYS_COUNTED]
    return ", ".join([*usual, f"{len(run.removed):,} removed", *others])


def lists_of_changes(run: RunResults) -> list[str]:
    """List the changed cases under a title for each kind of change."""
    lines = []
    for change in _LISTED:
        entries = [_entry(record, run.compared[record.nodeid]) for record in run.with_change(change)]
        lines += listed(change.capitalize(), entries)
    return lines + listed("Removed", run.removed)


def excerpts(old: str, new: str, limit: int) -> tuple[str, str]:
    """Shorten two texts to a line each, so that their first difference can be seen."""
    old, new = " ".join(old.split()), " ".join(new.split())
    same = len(os.path.commonprefix([old, new]))  # noqa: RUF071  (these are texts, not paths)
    if old == new or same < limit * 2 // 3:
        return shorten(old, limit), shorten(new, limit)
    start = same - limit // 3
    return shorten(f"…{old[start:]}", limit), shorten(f"…{new[start:]}", limit)


def _entry(record: Record, compared: Compared) -> str:
    """Describe one changed case. A regression shows the old reply above the new one."""
    if compared.change not in _WITH_REPLIES:
        return f"{record.nodeid}: {compared.note or record.outcome.in_words}"
    lines = [f"{record.nodeid}: {compared.note or f'{compared.was} → {_in_words(record)}'}"]
    turns = record.shown_sample.turns
    if compared.old_reply and turns:
        turn = turns[compared.turn]
        if len(turns) > 1:
            lines.append(f"turn {compared.turn % len(turns) + 1}: {shorten(turn.prompt, 160)}")
        old, new = excerpts(compared.old_reply, turn.reply or "", 160)
        lines += [f"was: {old}", f"now: {new}"]
    return "\n    ".join(lines)


def _in_words(record: Record) -> str:
    """Describe a record's outcome, with the count of passes if there are several samples."""
    if len(record.samples) == 1 or record.outcome is Outcome.RECORDED:
        return record.outcome.in_words
    return f"{record.outcome.in_words}, {record.passes} of {len(record.samples)}"
