"""Takes the reference replies of `same_meaning` and `no_worse` from a record into a baseline."""

from __future__ import annotations

import copy
import dataclasses

from ...core.model.records import NOT_PASSED, CheckRecord, Outcome, Record, Sample
from ...core.model.references import COMPARED, IS_REFERENCE, QUESTION, REFERENCE, comparisons_in
from ..decision import finish


def references_in(record: Record) -> dict[str, str]:
    """Return the replies that a record was compared with, by question."""
    return {data[QUESTION]: data[REFERENCE] for data in comparisons_in(record) if REFERENCE in data}


def has_changed_reply(record: Record) -> bool:
    """Tell whether a record did not pass, and one of its samples was not found to be like the baseline's reply."""
    return record.outcome in NOT_PASSED and any(map(_differs, record.samples))


def with_new_references(record: Record) -> Record:
    """Return the record as if its changed reply had been saved as the reference.

    Only that one sample is kept, since the others were never compared with it.
    """
    if not has_changed_reply(record):
        return record
    sample = copy.deepcopy(next(filter(_differs, record.samples)))
    for turn in sample.turns:
        for check in filter(_compares, turn.checks):
            data = check.data or {}
            check.outcome, check.score = Outcome.PASS, None
            check.data = {QUESTION: data[QUESTION], REFERENCE: data.get(COMPARED, turn.reply), IS_REFERENCE: True}
    return finish(dataclasses.replace(record, samples=[sample], confirmations=[], min_pass=None))


def _compares(check: CheckRecord) -> bool:
    """Tell whether a check compares with the baseline."""
    return QUESTION in (check.data or {})


def _differs(sample: Sample) -> bool:
    """Tell whether a check that compares with the baseline did not pass in a sample."""
    return any(_compares(check) and check.outcome in NOT_PASSED for turn in sample.turns for check in turn.checks)
