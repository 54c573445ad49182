"""Holds a run to a baseline: plainly, under --llm-alpha, or under --llm-confirm."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ...core.errors import SetupError
from ...core.flags import BASELINE_SAMPLES
from ...core.model.records import Outcome, Record
from ...core.places import shown_path
from ...core.text import plural
from ..baseline import changes, renaming
from ..baseline.comparison import compare, removed_keys
from ..baseline.file import WITHOUT_THE_GATE, Baseline, Entry, Key
from ..run import Change, Compared, GateResult, RunResults
from . import drop_gate
from .confirm_gate import Confirmation

KNOWN, MAYBE_NOISE, FLAKY = "known failure", "left to the paired test", "flaky"
NOT_CLEARED = (Change.REGRESSED, Change.NOT_CONFIRMED)


class BaselineGate:
    """A baseline, and the rule by which a run is held to it."""

    def __init__(self, baseline: Baseline, file: Path, root: Path, *, alpha: float | None, confirm: bool) -> None:
        self.baseline = baseline
        self.confirmation = Confirmation(baseline, alpha) if confirm else None
        self._file = file
        self._root = root
        self._sign_flip_alpha = None if confirm else alpha

    def compare(self, record: Record) -> Compared | None:
        return compare(record, self.baseline, self.confirmation)

    def excuse_for(self, change: Change) -> str | None:
        """Why a FAIL with this change gets through, if it does."""
        if change in (Change.STILL_FAILING, Change.WORSE):
            return KNOWN
        if change is Change.FLAKY:
            return FLAKY
        if change is Change.REGRESSED and self._sign_flip_alpha:
            return MAYBE_NOISE
        return None

    # Before any call

    def lost_suite(self, suite: str, sheet: str | None = None) -> str | None:
        """What to say of a file or a sheet that discovery would pass over. None if the baseline does not hold it."""
        sheets = self.baseline.sheets_of(suite)
        if not sheets or (sheet is not None and sheet not in sheets):
            return None
        return (
            f"The baseline has cases of it, so it cannot be passed over. Mend it, or remove its lines from "
            f"{shown_path(self._file)}."
        )

    def check_selection(self, keys: Sequence[Key]) -> None:
        """A model's name is empty where only a fixture knows it."""
        any_model = {key.case: entry for key, entry in self.baseline.entries.items()}
        found = [(key, self.baseline.entry_for(key) if key.model else any_model.get(key.case)) for key in keys]
        matched = [(key, entry) for key, entry in found if entry]
        if keys and not matched:
            raise SetupError(self._matches_nothing(keys))
        if self.confirmation:
            self._require_enough_samples([entry for _, entry in matched if entry.size], self.confirmation)
        elif self._sign_flip_alpha:
            droppable: Counter[str] = Counter()
            for key, entry in matched:
                droppable[key.model] += drop_gate.could_drop(entry)
            for model, count in droppable.items():
                if problem := drop_gate.too_few(model or "The target", count, self._sign_flip_alpha / len(droppable)):
                    raise SetupError(problem)

    def _matches_nothing(self, keys: Sequence[Key]) -> str:
        problem = "The baseline matches none of the selected cases."
        if renamed := self._advice_on(renaming.renames(self.baseline, keys)):
            return " ".join((problem, *renamed))
        suites = sorted({key.suite for key in self.baseline.entries})
        models = ", ".join(sorted(self.baseline.models))
        holds = f"It holds {', '.join(suites[:5]) or 'no suite'} on {models or 'no model'}."
        cures = "Check the file, or make a new baseline with --llm-save-baseline."
        if {key.case for key in keys} & {key.case for key in self.baseline.entries}:
            cures = "Give a model its old name with --llm-model OLD=NEW, or add it with --llm-save-baseline."
        return f"{problem} {holds} {cures}"

    def _advice_on(self, renames: Iterable[tuple[renaming.Home, renaming.Home]]) -> list[str]:
        return [renaming.advice(old, new, self._file, self._root) for old, new in renames]

    def _require_enough_samples(self, entries: Sequence[Entry], confirmation: Confirmation) -> None:
        weak = sum(map(confirmation.has_too_few_samples, entries))
        if 2 * weak > len(entries):
            raise SetupError(
                f"The baseline has too few samples to confirm a regression, in {weak:,} of the "
                f"{plural(len(entries), 'selected case')}. {cure_for_few_samples(self._file)} {WITHOUT_THE_GATE}"
            )

    # After the last item

    def results(self, run: RunResults) -> list[GateResult]:
        """Also sets what the run knows of its changes."""
        removed = removed_keys(self.baseline, run.cases, run.root)
        run.removed = list(dict.fromkeys("::".join(filter(None, key.case)) for key in removed))
        run.compared = {record.nodeid: found for record in run.cases if (found := self.compare(record))}
        asked = (record for record in run.cases if record.outcome is not Outcome.SKIPPED)
        ran = {Key.of(record)._replace(model=self.baseline.counterpart(record.model)) for record in asked}
        not_run = self.baseline.entries.keys() - ran - set(removed)
        # These did not fail as items: one lost its checks, or an experiment above its thresholds lost examples.
        unfailed = [r for change in NOT_CLEARED for r in run.with_change(change) if r.outcome is not Outcome.FAIL]
        broken_links = list(self._broken_links(not_run))
        gate = GateResult(
            "baseline",
            passed=not (unfailed or broken_links or any(record.is_red for record in run.cases)),
            lines=[*broken_links, changes.tally_in_words(run), *self._remarks(run, not_run)],
            missed_by=[record.nodeid for record in unfailed],
            lists=changes.lists_of_changes(run),
        )
        return [dataclasses.replace(result, partial=bool(not_run)) for result in (gate, *self._drop_gates(run))]

    def _broken_links(self, not_run: set[Key]) -> Iterator[str]:
        """pytest shows a link that leads nowhere to no plugin, so collection cannot refuse it."""
        for suite in sorted({key.suite for key in not_run}):
            path = self._root / suite
            if path.is_symlink() and not path.exists():
                yield f"{shown_path(path)} is a link that leads nowhere. {self.lost_suite(suite)}"

    def _drop_gates(self, run: RunResults) -> Iterator[GateResult]:
        tested = {}
        for model, records in run.cases_by_model.items():
            counted = [record for record in records if record.xfail is None or not self.confirmation]
            if cases := [
                case for case in drop_gate.unedited(counted, self.baseline) if any(drop_gate.pairs_of([case]))
            ]:
                tested[model] = cases
        for model, cases in tested.items():
            if self.confirmation:
                gate = drop_gate.total_gate(model, cases, self.confirmation)
            elif self._sign_flip_alpha:
                gate = drop_gate.sign_flip_gate(model, cases, self._sign_flip_alpha / len(tested))
            else:
                return
            yield gate if gate.passed else dataclasses.replace(gate, missed_by=run.nodeids_of(model))

    def _remarks(self, run: RunResults, not_run: set[Key]) -> Iterator[str]:
        skipped = [r for r in run.cases if r.outcome is Outcome.SKIPPED and self.baseline.entry_for(Key.of(r))]
        if skipped:
            yield f"Skipped, and so not compared: {plural(len(skipped), 'case')} of the baseline."
        if absent := sorted({key.suite for key in not_run} - {record.suite for record in run.cases}):
            yield f"Not run, and so not compared: {', '.join(absent[:5])}{' and more' * (len(absent) > 5)}."
        if any(record.tolerated == MAYBE_NOISE for record in run.cases):
            yield "Under --llm-alpha, the `drop` gate decides whether the regressions fail the run."
        if others := [model for model in run.cases_by_model if self.baseline.counterpart(model) != model]:
            yield f"{', '.join(others)} held against the baseline of {self.baseline.counterpart(others[0])}."
        if run.with_change(Change.NEW):
            yield from self._advice_on(renaming.renames_in(run, self.baseline))
        if self.confirmation:
            yield from self._blind_spots(run, self.confirmation)

    def _blind_spots(self, run: RunResults, confirmation: Confirmation) -> Iterator[str]:
        cases = list(drop_gate.unedited(run.cases, self.baseline))
        if run.with_change(Change.NOT_CONFIRMED):
            yield (
                "A fall that is not confirmed failed every time that it was asked, and fails the run. Asking stops "
                "once a run is red: to ask again, run `pytest --lf` with the same flags."
            )
        yield "This run cannot tell whether a single case now fails only some of the time. That shows only if many do."
        unsteady = sum(
            part.kind != "check" and count.passes > 0 and not confirmation.is_watched(part, old)
            for _, old in cases
            for part, count in old.counts.items()
        )
        if unsteady:
            yield f"Nor whether one broke among the {plural(unsteady, 'case')} that the baseline shows to be unsteady."
        if reused := sum(record.usage.reused > 0 for record, _ in cases):
            yield f"Nor what the model says today, for the {plural(reused, 'case')} with replies from the cache."
        if weak := sum(confirmation.has_too_few_samples(old) for _, old in cases):
            yield (
                f"The baseline has too few samples of {plural(weak, 'case')} to tell a fall from noise. "
                f"{cure_for_few_samples(self._file)}"
            )


def cure_for_few_samples(file: Path) -> str:
    return (
        f"Run `pytest --llm-confirm --llm-save-baseline {shown_path(file)}`, which takes {BASELINE_SAMPLES} samples "
        "of each selected case unless --llm-repeat or `repeat` says otherwise."
    )
