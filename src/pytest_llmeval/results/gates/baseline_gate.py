"""--llm-baseline: a case that passed in the baseline must pass now. The other baseline gates build on this one."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ...core.errors import SetupError
from ...core.model.records import NOT_PASSED, Outcome, Record
from ...core.places import shown_path
from ...core.text import listed, plural
from ..baseline import changes, renaming
from ..baseline.comparison import compare_with_baseline, is_comparable, plain_change, removed_keys
from ..baseline.entry import Entry
from ..baseline.file import Baseline, Key
from ..run import Change, Compared, GateResult, RunResults

KNOWN, FLAKY = "known failure", "flaky"
_FAILING_CHANGES = (Change.REGRESSED, Change.NOT_CONFIRMED)


class BaselineGate:
    """Compares each case with its entry in a baseline, and tolerates only the failures that the baseline has."""

    def __init__(self, baseline: Baseline, file: Path, root: Path) -> None:
        self.baseline = baseline
        self.file = file
        self._root = root

    def compare(self, record: Record) -> Compared | None:
        """Compare a case with the baseline."""
        return compare_with_baseline(record, self.baseline, self.change_of)

    def excuse_for(self, record: Record) -> str | None:
        """Say why a result that did not pass is tolerated, if it is."""
        compared = self.compare(record)
        if compared is None:
            return None
        return KNOWN if compared.is_known_failure else self.excuse_for_change(compared.change)

    def has_regressed(self, record: Record) -> bool:
        """Tell whether a case fails the gate although its item passed, as when it has lost its checks."""
        compared = None if record.outcome in NOT_PASSED else self.compare(record)
        return compared is not None and compared.change in _FAILING_CHANGES

    def comparable(self, records: Iterable[Record]) -> Iterator[tuple[Record, Entry]]:
        """Yield each measured case that is unedited and has the same judge, with its entry."""
        for record in records:
            old = self.baseline.entry_of(record)
            if old and old.size and is_comparable(record, old) and record.outcome is not Outcome.ERROR:
                yield record, old

    # What the other baseline gates override

    def change_of(self, record: Record, old: Entry) -> tuple[Change, str]:
        """Decide how a comparable case has changed, and give the evidence in words."""
        return plain_change(record, old)

    def excuse_for_change(self, change: Change) -> str | None:
        """Say why a new failure with this change is tolerated, if it is."""
        return None

    def require_enough(self, matched: Sequence[tuple[Key, Entry]]) -> None:
        """Raise SetupError if the selected cases' entries are too few or too weak for this gate."""

    def verdict_in_words(self, run: RunResults) -> list[str]:
        """Return the sentences that say why the gate passed or failed."""
        return changes.verdict_in_words(run)

    def further_results(self, run: RunResults) -> Iterator[GateResult]:
        """Yield the results of tests on all the cases together."""
        return iter(())

    def further_remarks(self, run: RunResults) -> Iterator[str]:
        """Yield lines for the summary."""
        return iter(())

    def why_unguarded(self, record: Record, old: Entry) -> str | None:
        """Say why the run would pass if this case failed, or return None if it would not."""
        if record.xfail is not None:
            return "expected to fail"
        if old.outcome is Outcome.RECORDED or record.outcome is Outcome.RECORDED:
            return "with no checks" if old.outcome is record.outcome else None
        if old.outcome is Outcome.PASS or record.must_pass or old.fingerprint != record.fingerprint:
            return None
        if record.outcome is Outcome.PASS:
            return "fixed, but still saved as failing"
        return "waiting for review" if old.outcome is Outcome.NEEDS_REVIEW else "known to fail"

    # Before any call

    def lost_suite(self, suite: str, sheet: str | None = None) -> str | None:
        """Return what to say of a file or a sheet that would be skipped, if the baseline has cases of it."""
        sheets = self.baseline.sheets_of(suite)
        if not sheets or (sheet is not None and sheet not in sheets):
            return None
        return (
            "It cannot be skipped, because the baseline has its cases. Fix it, or remove its lines from "
            f"{shown_path(self.file)}."
        )

    def check_selection(self, keys: Sequence[Key]) -> None:
        """Raise SetupError if the gate cannot work on these cases. A model that only a fixture knows has no name."""
        any_model = {key.case: entry for key, entry in self.baseline.entries.items()}
        found = [(key, self.baseline.entry_for(key) if key.model else any_model.get(key.case)) for key in keys]
        matched = [(key, entry) for key, entry in found if entry]
        if keys and not matched:
            raise SetupError(self._matches_nothing(keys))
        self.require_enough(matched)

    def _matches_nothing(self, keys: Sequence[Key]) -> str:
        """Return the message for a baseline that has none of the selected cases."""
        problem = "The baseline matches none of the selected cases."
        if renamed := self._advice_on(renaming.renames(self.baseline, keys)):
            return " ".join((problem, *renamed))
        suites = sorted({key.suite for key in self.baseline.entries})
        models = ", ".join(sorted(self.baseline.models))
        contents = f"It holds {', '.join(suites[:5]) or 'no suite'} on {models or 'no model'}."
        fix = "Check the file, or make a new baseline with --llm-save-baseline."
        if any(key.is_python and key.suite in suites for key in keys):
            fix = f"If a test was renamed, use `llmeval accept --renamed FILE::OLD FILE::NEW`. {fix}"
        if {key.case for key in keys} & {key.case for key in self.baseline.entries}:
            fix = "If a model was renamed, use --llm-model OLD=NEW. If it is new, add it with --llm-save-baseline."
        return f"{problem} {contents} {fix}"

    def _advice_on(self, renames: Iterable[tuple[renaming.Home, renaming.Home]]) -> list[str]:
        """Return a message for each suite that seems to have been renamed."""
        return [renaming.advice(old, new, self.file, self._root) for old, new in renames]

    # After the last item

    def results(self, run: RunResults) -> list[GateResult]:
        """Return the gate's verdicts, and note each case's change in the run."""
        baseline = self.baseline
        removed = removed_keys(baseline, run.cases, run.root)
        run.removed = list(dict.fromkeys("::".join(filter(None, key.case)) for key in removed))
        run.compared = {record.nodeid: found for record in run.cases if (found := self.compare(record))}
        asked = (record for record in run.cases if record.outcome is not Outcome.SKIPPED)
        ran = {baseline.key_of(record, baseline.counterpart(record.model)) for record in asked}
        not_run = {key for key in baseline.entries if key not in ran} - set(removed)
        regressed = [r for change in _FAILING_CHANGES for r in run.with_change(change) if r.outcome not in NOT_PASSED]
        missing = list(self._missing_suites(run, removed, not_run))
        stopping = self._stopping_early(run)
        passed = not (regressed or missing or any(record.is_red for record in run.cases))
        lines, unguarded = [*missing, *self.verdict_in_words(run)], self._unguarded(run)
        gate = GateResult(
            "baseline",
            passed=passed,
            lines=[*([" ".join([*lines, unguarded])] if passed else lines), *self._remarks(run, not_run)],
            notes=[] if passed else [unguarded],
            figures=f"Since the baseline: {changes.tally_in_words(run)}.",
            missed_by=[record.nodeid for record in regressed],
            lists=[
                *changes.lists_of_changes(run),
                *listed("Tests that stop at a known failure, so their later asserts never run", stopping),
            ],
        )
        return [dataclasses.replace(result, partial=bool(not_run)) for result in (gate, *self.further_results(run))]

    def _missing_suites(self, run: RunResults, removed: Sequence[Key], not_run: set[Key]) -> Iterator[str]:
        """Yield a message for each suite or sheet of the baseline that has vanished, or is in no merged shard."""
        present = {renaming.Home.of(Key.of(record)) for record in run.cases}
        for home in sorted({renaming.Home.of(key) for key in removed} - present):
            yield (
                f"{home.shown(self._root)} is in the baseline, but it no longer exists. If that is intended, run "
                f"`llmeval accept RUN --llm-baseline {shown_path(self.file)}` with this run's folder."
            )
        for suite in sorted({key.suite for key in not_run}):
            path = self._root / suite
            if path.is_symlink() and not path.exists():  # pytest shows it to no plugin, so collection cannot refuse it
                yield f"{shown_path(path)} is a link that leads nowhere. {self.lost_suite(suite)}"
            elif suite in run.suites_left_out:
                yield f"{shown_path(path)} is in the baseline, but no results were given for it. Is a shard missing?"

    def _unguarded(self, run: RunResults) -> str:
        """Count the cases whose failure would not fail the run."""
        cases = [record for record in run.cases if not record.compare_only and record.outcome is not Outcome.SKIPPED]
        reasons = Counter(self.why_unguarded(r, old) for r in cases if (old := self.baseline.entry_of(r)))
        del reasons[None]
        count = f"The baseline cannot guard {reasons.total():,} of {plural(len(cases), 'case')}"
        details = ", ".join(f"{number:,} {reason}" for reason, number in reasons.most_common())
        return f"{count}: {details}." if details else "The baseline guards every case."

    def _stopping_early(self, run: RunResults) -> list[str]:
        """Name the marked tests that stop at a known failure, with code left to run."""
        known = (r for r in run.cases if (compared := run.compared.get(r.nodeid)) and compared.is_known_failure)
        return [f"{r.nodeid} stops at {place}" for r in known if (place := r.details.get("stops_at"))]

    def _remarks(self, run: RunResults, not_run: set[Key]) -> Iterator[str]:
        """Yield lines on what was not compared, or was compared with something else."""
        rejudged = [(r, old) for r in run.with_change(Change.OTHER_JUDGE) if (old := self.baseline.entry_of(r))]
        for (was, now), count in Counter((old.judge, record.judge) for record, old in rejudged).items():
            yield (
                f"The baseline was saved with another judge for {plural(count, 'case')}: it was {was}, and is now "
                f"{now}. Their verdicts cannot be compared. Use the old judge, or save the baseline again."
            )
        skipped = [r for r in run.cases if r.outcome is Outcome.SKIPPED and self.baseline.entry_of(r)]
        if skipped:
            yield f"This run skipped {plural(len(skipped), 'case')} of the baseline."
        if absent := sorted({key.suite for key in not_run} - {record.suite for record in run.cases}):
            yield f"These files of the baseline did not run: {', '.join(absent[:5])}{' and more' * (len(absent) > 5)}."
        if others := [model for model in run.cases_by_model if self.baseline.counterpart(model) != model]:
            old_model = self.baseline.counterpart(others[0])
            yield f"The results of {', '.join(others)} were compared with the baseline of {old_model}."
        if run.with_change(Change.NEW):
            yield from self._advice_on(renaming.renames_in(run, self.baseline))
        yield from self.further_remarks(run)
