"""Cases against the baseline, one by one."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from ..core.records import Outcome, Record
from ..core.text import listed, shorten
from .baseline import Baseline, Entry, Key
from .run import Change, Compared, RunResults

_CHANGES = {
    (Outcome.PASS, Outcome.FAIL): Change.REGRESSED,
    (Outcome.FAIL, Outcome.PASS): Change.FIXED,
    (Outcome.FAIL, Outcome.FAIL): Change.STILL_FAILING,
}


def compare(record: Record, baseline: Baseline) -> Compared | None:
    """None where nothing was measured, or ever will be."""
    old = baseline.entry_for(Key.of(record))
    if record.outcome in (Outcome.ERROR, Outcome.SKIPPED):
        return None
    if record.compare_only and (old is None or record.model not in baseline.models):
        return None
    if old is None:
        return Compared(Change.NEW)
    return Compared(_change(record, old), old.in_words, old.reply or None, old_scores=old.scores)


def _change(record: Record, old: Entry) -> Change:
    if (old.outcome, record.outcome) == (Outcome.PASS, Outcome.RECORDED):
        return Change.REGRESSED  # it lost its checks
    if old.fingerprint != record.fingerprint:
        return Change.EDITED
    return _CHANGES.get((old.outcome, record.outcome), Change.UNCHANGED)


def removed_keys(baseline: Baseline, cases: Sequence[Record], root: Path) -> list[Key]:
    """Only a suite that ran whole, or is gone, can tell that a case was removed."""
    ran: dict[str, set[tuple[str, str, str]]] = defaultdict(set)
    for record in cases:
        ran[record.suite].add(Key.of(record).case)
    whole = {record.suite for record in cases if len(ran[record.suite]) >= record.suite_cases}
    gone = {suite for suite in {key.suite for key in baseline.entries} - ran.keys() if not (root / suite).exists()}
    return [
        key for key in baseline.entries if key.suite in gone or (key.suite in whole and key.case not in ran[key.suite])
    ]


def changes_in_words(run: RunResults) -> list[str]:
    counts = Counter(compared.change for compared in run.compared.values())
    tally = [f"{counts[change]:,} {change}" for change in Change] + [f"{len(run.removed):,} removed"]
    lines = [", ".join(tally)]
    for change in (Change.REGRESSED, Change.FIXED, Change.EDITED, Change.NEW):
        pairs = ((record, run.compared.get(record.nodeid)) for record in run.cases)
        lines += listed(change.capitalize(), [_entry(r, c) for r, c in pairs if c and c.change is change])
    return lines + listed("Removed", run.removed)


def _entry(record: Record, compared: Compared) -> str:
    now = "it lost its checks" if record.outcome is Outcome.RECORDED else Entry.of(record).in_words
    if compared.change is not Change.REGRESSED:
        return f"{record.nodeid}: {record.outcome}"
    replies = (
        f"\n    was: {shorten(compared.old_reply, 160)}\n    now: {shorten(record.reply or '', 160)}"
        if compared.old_reply
        else ""
    )
    return f"{record.nodeid}: {compared.was} → {now}{replies}"
