"""Saving a run as a baseline: what that would change, and when it is refused."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...core.flags import DEEP_SAMPLES
from ...core.model.records import NOT_PASSED, Outcome, Record
from ...core.text import plural
from ..run import Change, RunResults
from .comparison import is_comparable, plain_change, removed_keys
from .entry import Entry
from .file import Baseline
from .parts import WHOLE, Count
from .references import references_in

_MOST_NAMED = 20


class Update:
    """A stored baseline, and what it becomes with a run's results."""

    def __init__(self, stored: Baseline, run: RunResults, *, keeps_stronger: bool = False) -> None:
        """Work out the new baseline. With `keeps_stronger`, a result never replaces an entry that passed more often."""
        taken = [record for record in run.cases if not (keeps_stronger and _keeps_its_entry(record, stored))]
        self._cases = [record for record in taken if record.is_judged and not record.compare_only]
        self._removed = [] if run.is_partial else removed_keys(stored, run.cases, run.root)
        self._worse = list(_worse_than(stored, taken))
        self._with_new_reference = [record.nodeid for record in taken if _replaces_a_reference(record, stored)]
        self.baseline = stored.updated(taken, self._removed)

    @property
    def refusal(self) -> str | None:
        """Say why the baseline must not be saved: one in which everything fails would tolerate a broken bot."""
        if not self._cases or any(_has_a_pass(Entry.of(record)) for record in self._cases):
            return None
        entries = list(self.baseline.entries.values())
        # A single failing case is no sign of an outage, and its other checks are still guarded. Those of a marked
        # test are not listed while they pass.
        has_other_checks = any(entries[0].checks.values()) or self._cases[0].suite.endswith(".py")
        guards_something = any(map(_has_a_pass, entries)) or (len(entries) == 1 and has_other_checks)
        if guards_something and not self._worse:
            return None
        return (
            "The baseline was not saved, because no case passed. Check that the bot works. "
            "To record these failures in an existing baseline, use `llmeval accept`."
        )

    @property
    def warnings(self) -> list[str]:
        """Return warnings about what the new baseline no longer guards."""
        found = []
        if self._worse:
            count = plural(len(self._worse), "case")
            found.append(f"{count} got worse, and the new baseline allows these failures: {_named(self._worse)}.")
        if self._with_new_reference:
            found.append(
                f"{plural(len(self._with_new_reference), 'case')} got a new reference reply, which was not compared "
                f"with the old one: {_named(self._with_new_reference)}."
            )
        suites = {key.suite for key in self._removed} - {key.suite for key in self.baseline.entries}
        if suites:
            found.append(f"Removed from the baseline, because the file is gone: {_named(sorted(suites))}.")
        return found


def can_improve(old: Entry) -> bool:
    """Tell whether a passing run would replace this entry, if the case passed in every sample of a deep baseline."""
    before, deep = old.counts.get(WHOLE), Count(DEEP_SAMPLES, DEEP_SAMPLES)
    return before is None or (before != deep and _may_replace(deep, before))


def _keeps_its_entry(record: Record, stored: Baseline) -> bool:
    """Tell whether a case's stored entry stays as it is when a passing run is saved."""
    key = stored.key_of(record, record.model)
    if key is None or not record.is_judged or not is_comparable(record, old := stored.entries[key]):
        return False
    new = Entry.of(record)
    pairs = ((new.count_of(part), old.count_of(part)) for part in new.counts.keys() | old.counts.keys())
    return not all(_may_replace(now, before) for now, before in pairs if now and before)


def _may_replace(now: Count, before: Count) -> bool:
    """Tell whether a new count is as strong as the old one, and is not merely luckier.

    If every better result were kept, flaky cases would come to look reliable, and would then fail the run by chance.
    """
    if now.passes * before.samples == before.passes * now.samples:
        return now.passes >= before.passes
    return not now.failures and before.passes <= before.failures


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


def _replaces_a_reference(record: Record, stored: Baseline) -> bool:
    """Tell whether saving a record changes a reply that `same_meaning` or `no_worse` compares with."""
    new = references_in(record)
    key = stored.key_of(record, record.model) if new else None
    return key is not None and any(new.get(name, old) != old for name, old in stored.entries[key].references.items())


def _has_a_pass(entry: Entry) -> bool:
    """Tell whether a sample of the case passed, or an example of its classification was right."""
    return entry.passes > 0 or any(right for right, _ in entry.examples.values())


def _named(names: Sequence[str]) -> str:
    """Join the first names, and count the rest."""
    rest = f"; and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return "; ".join(names[:_MOST_NAMED]) + rest
