"""--llm-confirm: what passed in the baseline and failed now, and whether chance can explain it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import SetupError
from ...core.flags import BASELINE_SAMPLES
from ...core.model.records import NOT_PASSED, Outcome, Record
from ...core.places import shown_path
from ...core.text import plural
from ...stats.confirming import MOST_SAMPLES, failures_needed
from ..baseline.comparison import plain_change
from ..baseline.entry import Entry
from ..baseline.file import WITHOUT_THE_GATE, Baseline, Key
from ..baseline.parts import WHOLE, Count, Part, all_counts, first_counts
from ..run import Change, GateResult, RunResults
from .baseline_gate import FLAKY, BaselineGate
from .drop_gate import paired_cases, total_gate, with_cases_to_rerun

DEFAULT_ALPHA = 0.01


@dataclass(frozen=True, slots=True)
class Fall:
    """A part of a case that held in all of the baseline's samples, or nearly all, and has now failed."""

    part: Part
    before: Count
    now: Count
    needed: int  # the failures in a row that end the asking
    can_be_confirmed: bool  # not if the baseline has too few samples

    @property
    def is_cleared(self) -> bool:
        return self.now.passes > 0

    @property
    def samples_left(self) -> int:
        return 0 if self.is_cleared else max(0, self.needed - self.now.samples)

    @property
    def stands(self) -> bool:
        """It was asked as often as it takes, and never passed."""
        return not self.is_cleared and not self.samples_left

    def __str__(self) -> str:
        subject = "" if self.part == WHOLE else f"the {self.part.kind} `{self.part.name}`, "
        return f"{subject}{self.before} before, {self.now} now"


class Confirmation:
    """The rule for one baseline. It shares alpha out over the whole baseline, so no case depends on what else runs."""

    def __init__(self, baseline: Baseline, alpha: float | None) -> None:
        self.alpha = alpha or DEFAULT_ALPHA
        self.share = self.alpha / 2 / max(baseline.size, 1)  # each case's, in each of the two tests

    def change_of(self, record: Record, old: Entry) -> tuple[Change, str]:
        """Decide from all of a case's samples whether it has regressed, and give the evidence in words."""
        if not is_confirmable(record, old):
            return plain_change(record, old)
        falls = self.falls(record, old)
        uncleared = [fall for fall in falls if not fall.is_cleared]
        for fall in uncleared:
            if fall.stands and fall.can_be_confirmed:
                return Change.REGRESSED, f"regressed, confirmed: {fall}"
        if uncleared:
            fall = max(uncleared, key=lambda fall: fall.stands)
            why = "" if fall.can_be_confirmed else "; the baseline has too few samples of it"
            return Change.NOT_CONFIRMED, f"not confirmed: {fall}{why}"
        if record.outcome not in NOT_PASSED:
            is_fixed = record.outcome is Outcome.PASS and old.outcome in NOT_PASSED and not old.passes
            return (Change.FIXED if is_fixed else Change.UNCHANGED), ""
        if old.passes:
            whole = next((fall for fall in falls if fall.part == WHOLE), None)
            evidence = whole or f"{old.counts[WHOLE]} before, {Count(record.passes, len(record.samples))} now"
            return Change.FLAKY, f"flaky: {evidence}"
        return Change.STILL_FAILING, ""

    def falls(self, record: Record, entry: Entry) -> list[Fall]:
        """Those that take the fewest samples come first."""
        failed = [part for part, count in first_counts(record).items() if count.failures]
        so_far = all_counts(record) if failed else {}
        falls = []
        for part in failed:
            before = entry.count_of(part)
            if before and (fall := self._fall(part, before, so_far[part], entry)):
                falls.append(fall)
        return sorted(falls, key=lambda fall: fall.needed)

    def has_too_few_samples(self, entry: Entry) -> bool:
        """Even if it had always passed, no fall could be confirmed."""
        parts = (part for part in entry.counts if part.kind != "check")
        sizes = {(part.kind, entry.counts[part].samples): part for part in parts}
        return any(self._needed(part, Count(size, size), entry) is None for (_, size), part in sizes.items())

    def is_watched(self, part: Part, entry: Entry) -> bool:
        """Whether a fall of this part would be asked again."""
        return self._fall(part, entry.counts[part], Count(0, 1), entry) is not None

    def _fall(self, part: Part, before: Count, now: Count, entry: Entry) -> Fall | None:
        if not before.passes or before.failures > _most_failures(before.samples):
            return None
        if needed := self._needed(part, before, entry):
            return Fall(part, before, now, needed, can_be_confirmed=True)
        if before.failures:
            return None
        # Nothing can be proved, but a case that stays broken must not pass for that.
        usual = self._needed(part, Count(BASELINE_SAMPLES, BASELINE_SAMPLES), entry)
        return Fall(part, before, now, usual or MOST_SAMPLES, can_be_confirmed=False)

    def _needed(self, part: Part, before: Count, entry: Entry) -> int | None:
        level = self.share / (_most_failures(before.samples) + 1)
        if part.kind != "example":
            level /= 2  # the case as a whole has one half, and its checks the other
        if part.kind == "check":
            level /= len(entry.checks) + 1  # one more for a check that the baseline never saw fail
        return failures_needed(before.passes, before.samples, level)


class ConfirmGate(BaselineGate):
    """--llm-confirm: a case that starts failing is asked again, and fails the run unless chance explains it."""

    def __init__(self, baseline: Baseline, file: Path, root: Path, alpha: float | None) -> None:
        super().__init__(baseline, file, root)
        self.confirmation = Confirmation(baseline, alpha)

    def change_of(self, record: Record, old: Entry) -> tuple[Change, str]:
        """Decide by the confirming rule."""
        return self.confirmation.change_of(record, old)

    def excuse_for_change(self, change: Change) -> str | None:
        """Tolerate a failure that chance explains."""
        return FLAKY if change is Change.FLAKY else None

    def require_enough(self, matched: Sequence[tuple[Key, Entry]]) -> None:
        """Raise SetupError if most of the selected cases have too few samples in the baseline."""
        entries = [entry for _, entry in matched if entry.size]
        weak = sum(map(self.confirmation.has_too_few_samples, entries))
        if 2 * weak > len(entries):
            raise SetupError(
                f"The baseline has too few samples to confirm a regression, in {weak:,} of the "
                f"{plural(len(entries), 'selected case')}. {fix_for_few_samples(self.file)} {WITHOUT_THE_GATE}"
            )

    def further_results(self, run: RunResults) -> Iterator[GateResult]:
        """Test each model's total of failures."""
        counted = {model: [r for r in records if r.xfail is None] for model, records in run.cases_by_model.items()}
        for model, cases in paired_cases(self, counted).items():
            yield with_cases_to_rerun(total_gate(model, cases, self.confirmation.share), run)

    def why_unguarded(self, record: Record, old: Entry) -> str | None:
        """Say why the run would pass if this case always failed, or return None if it would not."""
        if old.passes and record.xfail is None and not record.must_pass and old.fingerprint == record.fingerprint:
            return None if self.confirmation.is_watched(WHOLE, old) else "already flaky"
        return super().why_unguarded(record, old)

    def further_remarks(self, run: RunResults) -> Iterator[str]:
        """Say what this run could not have seen."""
        confirmation, cases = self.confirmation, list(self.comparable(run.cases))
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
                f"{fix_for_few_samples(self.file)}"
            )


def is_confirmable(record: Record, old: Entry) -> bool:
    """Tell whether asking again can decide anything.

    It cannot for an xfail, the failure of a case that must pass, or a person's FAIL of a PASS.
    """
    review = record.review
    is_failed_by_a_person = review and not review.lapsed and review.verdict is Outcome.FAIL
    if review and is_failed_by_a_person and review.checks_said is not Outcome.FAIL and old.outcome is Outcome.PASS:
        return False
    return record.xfail is None and not (record.must_pass and record.outcome in NOT_PASSED)


def fix_for_few_samples(file: Path) -> str:
    """Say how to give a baseline enough samples."""
    return (
        f"Run `pytest --llm-confirm --llm-save-baseline {shown_path(file)}`, which takes {BASELINE_SAMPLES} samples "
        "of each selected case unless --llm-repeat or `repeat` says otherwise."
    )


def _most_failures(samples: int) -> int:
    """Of a part whose fall is asked again. It grows with the samples, or a larger baseline would watch fewer cases."""
    return max(1, samples // BASELINE_SAMPLES)
