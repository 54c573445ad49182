"""A run's changes since the baseline, in words."""

from __future__ import annotations

from collections import Counter

from ...core.model.records import Outcome, Record
from ...core.text import listed, plural
from ..run import Change, Compared, RunResults
from .differences import labelled_differences

_ALWAYS_COUNTED = (Change.REGRESSED, Change.FIXED, Change.STILL_FAILING, Change.UNCHANGED, Change.NEW, Change.EDITED)
_WORSE = (Change.REGRESSED, Change.NOT_CONFIRMED)
_WHY_NOT_ALLOWED = {
    Change.NEEDS_REVIEW: "{} passed in the baseline, but cannot pass now without a review.",
    Change.NEW: "{} did not pass, and the baseline has no earlier result to compare with.",
    Change.EDITED: "{} did not pass after an edit.",
    Change.OTHER_JUDGE: "{} did not pass under a new judge.",
}
_MUST_PASS = "{} that must pass did not. A case must pass if it is `critical`, or has a `min_pass` of its own."
_WITH_REPLIES = (*_WORSE, Change.NEEDS_REVIEW)
_TITLES = {
    Change.NEEDS_REVIEW: "Passed before, and needs review now",
    Change.CONTROL_FAILS: "Failing on the control too",
    Change.WORSE: "Known failures that pass less often now",
    Change.FLAKY: "Failed by chance",
    Change.OTHER_JUDGE: "Judged by another judge than in the baseline",
}
_LISTED = (
    *_WITH_REPLIES,
    *(Change.CONTROL_FAILS, Change.WORSE, Change.FLAKY, Change.FIXED),
    *(Change.EDITED, Change.OTHER_JUDGE, Change.NEW),
)


def got_worse_in_words(run: RunResults) -> str:
    """Say how many cases got worse, or return "" if none did."""
    confirmed, others = (len(run.with_change(change)) for change in _WORSE)
    doubt = f" {others:,} of them {'is' if others == 1 else 'are'} not confirmed yet." if others else ""
    return f"{plural(confirmed + others, 'case')} got worse.{doubt}" if confirmed + others else ""


def verdict_in_words(run: RunResults) -> list[str]:
    """Return a sentence for each way in which cases fail the baseline gate, or one that says that none got worse."""
    failing = (run.compared.get(record.nodeid) for record in run.cases if record.is_red)
    reasons = Counter(
        _WHY_NOT_ALLOWED.get(one.change, _MUST_PASS) for one in failing if one and one.change not in _WORSE
    )
    others = (sentence.format(plural(count, "case")) for sentence, count in reasons.items())
    return [*filter(None, [got_worse_in_words(run)]), *others] or _none_got_worse(run)


def _none_got_worse(run: RunResults) -> list[str]:
    """Say that no case got worse, as far as this run can tell."""
    if not run.compared:
        return []
    if rejudged := len(run.with_change(Change.OTHER_JUDGE)):
        return [
            f"{plural(rejudged, 'case')} cannot be compared, because the judge has changed. No other case got worse."
        ]
    if run.with_change(Change.CONTROL_FAILS):
        return ["No case is worse than on the control."]
    is_complete = not (run.interrupted or run.tally.outcomes[Outcome.ERROR])
    return ["No case got worse." if is_complete else "Of the cases that got a verdict, none got worse."]


def tally_in_words(run: RunResults) -> str:
    """Count the cases of each kind of change, in one line."""
    counts = Counter(compared.change for compared in run.compared.values())
    usual = [f"{counts[change]:,} {change}" for change in _ALWAYS_COUNTED]
    others = [f"{counts[change]:,} {change}" for change in Change if counts[change] and change not in _ALWAYS_COUNTED]
    return ", ".join([*usual, f"{len(run.removed):,} removed", *others])


def title_of(change: Change) -> str:
    """Return the title for a list of the cases with this change."""
    return _TITLES.get(change, change.capitalize())


def lists_of_changes(run: RunResults) -> list[str]:
    """List the changed cases under a title for each kind of change."""
    lines = []
    for change in _LISTED:
        entries = [_entry(record, run.compared[record.nodeid]) for record in run.with_change(change)]
        lines += listed(title_of(change), entries)
    return lines + listed("Removed", run.removed)


def _entry(record: Record, compared: Compared) -> str:
    """Describe one changed case. A regression shows what differs from the baseline."""
    if compared.change not in _WITH_REPLIES:
        return f"{record.nodeid}: {compared.note or record.outcome.in_words}"
    lines = [f"{record.nodeid}: {compared.note or f'{compared.was} → {_in_words(record)}'}"]
    lines += (f"{label}: {text}" for label, text in labelled_differences(record, compared, 160))
    return "\n    ".join(lines)


def _in_words(record: Record) -> str:
    """Describe a record's outcome, with the count of passes if there are several samples."""
    if len(record.samples) == 1 or record.outcome is Outcome.RECORDED:
        return record.outcome.in_words
    return f"{record.outcome.in_words}, {record.passes} of {len(record.samples)}"
