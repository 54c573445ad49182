"""Saving a run as a baseline: what that would change, and when it is refused."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...core.model.records import NOT_PASSED, Outcome, Record
from ...core.text import plural
from ..run import Change, RunResults
from .comparison import plain_change, removed_keys
from .entry import Entry
from .file import Baseline

_MOST_NAMED = 20


class Update:
    """A stored baseline, and what it becomes with a run's results."""

    def __init__(self, stored: Baseline, run: RunResults) -> None:
        self._cases = [record for record in run.cases if record.is_judged and not record.compare_only]
        self._removed = [] if run.is_partial else removed_keys(stored, run.cases, run.root)
        self._worse = list(_worse_than(stored, run.cases))
        self.baseline = stored.updated(run.cases, self._removed)

    @property
    def refusal(self) -> str | None:
        """Say why the baseline must not be saved: one in which everything fails would tolerate a broken bot."""
        if not self._cases or any(_has_a_pass(Entry.of(record)) for record in self._cases):
            return None
        entries = list(self.baseline.entries.values())
        # Someone who saves a single failing case can see it, and its other checks are still guarded.
        guards_something = any(map(_has_a_pass, entries)) or (len(entries) == 1 and any(entries[0].checks.values()))
        if guards_something and not self._worse:
            return None
        return (
            "The baseline was not saved, because no case passed. Check that the bot works. "
            "To record these failures in an existing baseline, use `llmeval accept`."
        )

    @property
    def warnings(self) -> list[str]:
        """Return the warnings on what the new baseline no longer guards."""
        found = []
        if self._worse:
            count = plural(len(self._worse), "case")
            found.append(f"{count} got worse, and the new baseline tolerates that: {_named(self._worse)}.")
        suites = {key.suite for key in self._removed} - {key.suite for key in self.baseline.entries}
        if suites:
            found.append(f"Removed from the baseline, because the file is gone: {_named(sorted(suites))}.")
        return found


def _worse_than(stored: Baseline, cases: Sequence[Record]) -> Iterator[str]:
    """Describe each case whose result is worse than the entry that it replaces."""
    for record in cases:
        key = stored.key_of(record, record.model)
        if key and record.outcome in (*NOT_PASSED, Outcome.RECORDED) and not record.compare_only:
            old = stored.entries[key]
            change, note = plain_change(record, old)
            if change in (Change.REGRESSED, Change.WORSE):
                what = note.partition(": ")[2] or f"{old.in_words} → {Entry.of(record).in_words}"
                yield f"{record.nodeid} ({what})"


def _has_a_pass(entry: Entry) -> bool:
    """Tell whether a sample of the case passed, or an example of its classification was right."""
    return entry.passes > 0 or any(right for right, _ in entry.examples.values())


def _named(names: Sequence[str]) -> str:
    """Join the first names, and count the rest."""
    rest = f"; and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return "; ".join(names[:_MOST_NAMED]) + rest
