"""Chooses the results that `llmeval accept` puts into a baseline."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.model.records import Record
from ..gates.baseline_gate import FLAKY
from ..gates.confirmation import Confirmation
from ..run import Change, RunResults
from .comparison import compare_with_baseline, plain_change
from .entry import Entry
from .file import Baseline
from .references import has_changed_reply, with_new_references

_NO_NEWS = (Change.UNCHANGED, Change.STILL_FAILING, Change.STILL_NEEDS_REVIEW)


def changes_to_take(run: RunResults, baseline: Baseline) -> Iterator[tuple[Record, str]]:
    """Yield each record to take, with a word on what changed.

    Noise must not replace an entry that has more samples behind it.
    """
    was_confirming = any(record.confirmations or record.control or record.tolerated == FLAKY for record in run.cases)
    rule = Confirmation.for_baseline(baseline, None).change_of if was_confirming else plain_change
    for record in run.cases:
        compared = compare_with_baseline(record, baseline, rule)
        if compared is None or record.compare_only or compared.change is Change.FLAKY:
            continue
        key = baseline.key_of(record, record.model)
        if has_changed_reply(record):
            yield with_new_references(record), "its reply is the new reference"
            continue
        if key is None:  # also where it was compared with another model's entry
            yield record, Change.NEW
            continue
        old = baseline.entries[key]
        has_fewer_samples = len(record.all_samples()) < old.samples
        if compared.change in _NO_NEWS:
            if not has_fewer_samples and Entry.of(record).to_row() != old.to_row():
                yield record, "the verdict is the same, but the reply or a score changed"
        elif not (compared.change is Change.FIXED and old.passes and has_fewer_samples):
            yield record, compared.change
