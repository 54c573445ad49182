"""Which of a run's results `llmeval accept` takes into a baseline."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.model.records import Record
from ..gates.baseline_gate import FLAKY
from ..gates.confirm_gate import Confirmation
from ..run import Change, RunResults
from .comparison import compare
from .file import Baseline, Entry, Key

_NO_NEWS = (Change.UNCHANGED, Change.STILL_FAILING)


def changes_to_take(run: RunResults, baseline: Baseline) -> Iterator[tuple[Record, str]]:
    """Each with a word on what changed. Noise must not replace an entry that has more samples behind it."""
    was_confirming = any(record.confirmations or record.tolerated == FLAKY for record in run.cases)
    confirmation = Confirmation(baseline, None) if was_confirming else None
    for record in run.cases:
        compared = compare(record, baseline, confirmation)
        if compared is None or record.compare_only or compared.change is Change.FLAKY:
            continue
        old = baseline.entries.get(Key.of(record))
        if old is None:  # also where it was held to another model's entry
            yield record, Change.NEW
            continue
        has_fewer_samples = len(record.samples) < old.samples
        if compared.change in _NO_NEWS:
            if not has_fewer_samples and Entry.of(record).to_row() != old.to_row():
                yield record, "same verdict, other details"
        elif not (compared.change is Change.FIXED and old.passes and has_fewer_samples):
            yield record, compared.change
