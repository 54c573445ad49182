"""The rule of --llm-confirm: whether a failure is a regression, is chance, or needs more samples to tell.

The new samples of a case are compared with its entry in a baseline, or with the samples of a control.
"""

from __future__ import annotations

import dataclasses
import enum
from dataclasses import dataclass
from fractions import Fraction

from ...core.flags import BASELINE_SAMPLES
from ...core.model.records import NOT_PASSED, Outcome, Record
from ...stats.sequential import MAX_NEW_SAMPLES, failures_needed
from ..baseline.comparison import plain_change
from ..baseline.entry import Entry
from ..baseline.file import Baseline
from ..baseline.parts import WHOLE, Count, Part, counts_in, first_counts, forbidden_calls
from ..decision import outcome_of
from ..run import Change

DEFAULT_ALPHA = 0.01
# With a baseline, the parts of alpha: for single cases, for the total of a whole run, and for the totals of shards.
CASES_PART, TOTAL_PART, SHARDS_PART = 1 / 4, 1 / 2, 1 / 4
_WHOLE_CASE_PART = 3 / 4  # of one case's limit; its checks share the rest

# Asking stops when the new failure rate is within these of the old one. They trade calls against missed regressions,
# and have no effect on the limit. A control has few samples at first, so its own failures widen the margin.
_BASELINE_MARGIN, _CONTROL_MARGIN, _CONTROL_FACTOR = Fraction(1, 3), Fraction(1, 5), Fraction(5, 4)
_FEWEST_CONTROL_SAMPLES = 2


class Finding(enum.Enum):
    """What the samples so far say about a suspected regression."""

    OPEN = enum.auto()
    CLEARED = enum.auto()
    CONFIRMED = enum.auto()
    FORBIDDEN_CALL = enum.auto()  # a first forbidden tool call needs no confirming
    NEVER_PASSED = enum.auto()  # as often as it usually takes, but the baseline has too few samples for a proof


@dataclass(frozen=True, slots=True)
class Suspect:
    """A part of a case that has failed and may have regressed: the whole case, a check or an example."""

    part: Part
    before: Count
    now: Count
    finding: Finding
    failures_left: int = MAX_NEW_SAMPLES  # that would confirm it, if no further sample passed
    control: str = ""  # the name of the control, if `before` counts its samples

    @property
    def is_decisive(self) -> bool:
        """Tell whether it fails the run, so that the case need not be asked again."""
        return self.finding not in (Finding.OPEN, Finding.CLEARED)

    @property
    def needs_the_control(self) -> bool:
        """Tell whether the next sample should be the control's. The two take turns."""
        is_behind = self.before.samples <= self.now.samples or not self.failures_left
        return bool(self.control) and is_behind

    @property
    def seems_worse(self) -> bool:
        """Tell whether it was cleared only because nothing could be proved."""
        is_measured = self.finding is Finding.CLEARED and min(self.now.failures, self.before.samples) >= 5
        return is_measured and _failure_rate(self.now) > _failure_rate(self.before) + _BASELINE_MARGIN

    def __str__(self) -> str:
        subject = "" if self.part == WHOLE else f"the {self.part.kind} `{self.part.name}` "
        return f"{subject}passed {self.before} {f'on {self.control}' if self.control else 'before'}, {self.now} now"


@dataclass(frozen=True, slots=True)
class Confirmation:
    """The rule for one run. Alpha is shared among all cases, so no case's verdict depends on what else is selected."""

    limit: float  # on the chance that one unchanged case is called a regression

    @classmethod
    def for_baseline(cls, baseline: Baseline, alpha: float | None) -> Confirmation:
        """Return the rule for a run that has a baseline, with or without a control."""
        return cls((alpha or DEFAULT_ALPHA) * CASES_PART / max(baseline.size, 1))

    @classmethod
    def for_control(cls, cases: int, alpha: float | None) -> Confirmation:
        """Return the rule for a run that has only a control. It tests no total, so the cases get all of alpha."""
        return cls((alpha or DEFAULT_ALPHA) / max(cases, 1))

    def suspects(self, record: Record, old: Entry | None) -> list[Suspect]:
        """Return each part of a case that may have regressed. `old` is None where there is only a control."""
        has_failed = record.outcome in NOT_PASSED
        failed = [part for part, count in first_counts(record).items() if count.failures]
        forbidden = forbidden_calls(record)
        parts = dict.fromkeys([*(part for part in failed if has_failed or part.kind == "example"), *forbidden])
        if not parts:
            return []
        is_long = len(record.samples) >= MAX_NEW_SAMPLES
        counts = counts_in(record, record.samples[:MAX_NEW_SAMPLES] if is_long else record.all_samples())
        control = control_entry(record)
        suspects = []
        for part in parts:
            now, before = counts.get(part, Count(MAX_NEW_SAMPLES, MAX_NEW_SAMPLES)), old.count_of(part) if old else None
            passed_mostly = old is None or (before is not None and before.passes > before.failures)
            if part in forbidden and before and not before.failures:
                suspects.append(Suspect(part, before, now, Finding.FORBIDDEN_CALL))
            elif record.control and part.kind != "example" and passed_mostly:
                suspects += self._against_control(record, control, part, now, before, is_forbidden=part in forbidden)
            elif old and before and self.is_watched(part, old):
                suspects.append(self._against_baseline(part, before, now, old))
        return suspects

    def change_of(self, record: Record, old: Entry) -> tuple[Change, str]:
        """Decide from all of a case's samples what became of it since the baseline, and give the evidence in words."""
        if not is_confirmable(record, old):
            return plain_change(record, old)
        suspects = self.suspects(record, old)
        if failure := _as_failure(suspects):
            return failure
        if record.outcome not in NOT_PASSED:
            is_fixed = record.outcome is Outcome.PASS and old.outcome in NOT_PASSED and not old.passes
            return (Change.FIXED if is_fixed else Change.UNCHANGED), ""
        for suspect in suspects:
            before = old.count_of(suspect.part)
            if suspect.control and before and not before.failures and suspect.before.failures > suspect.before.passes:
                return Change.CONTROL_FAILS, f"the control now fails too: {suspect}; it was {before} in the baseline"
        if old.passes:
            counts = f"passed {old.counts[WHOLE]} before, {Count(record.passes, len(record.samples))} now"
            return _as_flaky(suspects, counts)
        return Change.STILL_FAILING, ""

    def change_since_control(self, record: Record, control: Entry) -> tuple[Change, str]:
        """Decide whether a case is worse than on the control, and give the evidence in words."""
        suspects = self.suspects(record, None)
        if failure := _as_failure(suspects):
            return failure
        if record.outcome not in NOT_PASSED:
            return Change.UNCHANGED, ""
        if not control.passes:
            return Change.STILL_FAILING, f"the control fails too: {suspects[0]}"
        return _as_flaky(suspects, "")

    def is_watched(self, part: Part, old: Entry) -> bool:
        """Tell whether the baseline has what it takes to ask again when this part fails."""
        before = old.count_of(part)
        return before is not None and before.passes > 0 and (not before.failures or self._can_prove(part, before, old))

    def has_too_few_samples(self, old: Entry) -> bool:
        """Tell whether no regression of a case could be proved, even if it had always passed."""
        sizes = {(part.kind, count.samples): part for part, count in old.counts.items() if part.kind != "check"}
        return not all(self._can_prove(part, Count(size, size), old) for (_, size), part in sizes.items())

    def _against_baseline(self, part: Part, before: Count, now: Count, old: Entry) -> Suspect:
        """Compare a part's new samples with the baseline's."""
        limit = self._limit_of(part, old)
        needed, found = failures_needed(*before, limit), Finding.CONFIRMED
        if not needed:  # nothing can be proved, but a case that stays broken must not pass for that reason
            usual = failures_needed(BASELINE_SAMPLES, BASELINE_SAMPLES, limit)
            needed, found = usual[:1] or (MAX_NEW_SAMPLES,), Finding.NEVER_PASSED
        if now.passes >= len(needed):
            return Suspect(part, before, now, Finding.CLEARED)
        left = needed[now.passes] - now.failures
        is_as_before = now.passes > 0 and _failure_rate(now) <= _failure_rate(before) + _BASELINE_MARGIN
        if left > 0:
            found = Finding.CLEARED if is_as_before and left > now.failures else Finding.OPEN
        return Suspect(part, before, now, found, left)

    def _against_control(
        self, record: Record, control: Entry | None, part: Part, now: Count, stored: Count | None, *, is_forbidden: bool
    ) -> list[Suspect]:
        """Compare a part's new samples with the control's. `stored` is its count in the baseline, if there is one."""
        if control is None:
            return [Suspect(part, Count(0, 0), now, Finding.OPEN, control=record.control)]
        before = control.count_of(part)
        if before is None:
            return []
        if is_forbidden and not before.failures and stored is None:
            finding = Finding.FORBIDDEN_CALL if before.samples >= BASELINE_SAMPLES else Finding.OPEN
            return [Suspect(part, before, now, finding, 0, record.control)]
        # The test is made anew after each of the control's samples, so each of those tests gets a part of the limit.
        needed = failures_needed(*before, self._limit_of(part, control) / MAX_NEW_SAMPLES)
        left = needed[now.passes] - now.failures if now.passes < len(needed) else MAX_NEW_SAMPLES
        # It takes more samples to believe a control that contradicts the baseline.
        is_doubted = stored is not None and not stored.failures and before.failures > 0
        has_enough = before.samples >= (BASELINE_SAMPLES if is_doubted else _FEWEST_CONTROL_SAMPLES)
        is_alike = _failure_rate(now) <= _CONTROL_FACTOR * _failure_rate(before) + _CONTROL_MARGIN
        finding = Finding.CONFIRMED if left <= 0 else Finding.OPEN
        if left > 0 and (before.samples >= MAX_NEW_SAMPLES or (has_enough and is_alike and left > now.failures)):
            finding = Finding.CLEARED
        return [Suspect(part, before, now, finding, left, record.control)]

    def _can_prove(self, part: Part, before: Count, old: Entry) -> bool:
        """Tell whether enough new failures could prove a regression after these old samples."""
        return bool(failures_needed(*before, self._limit_of(part, old)))

    def _limit_of(self, part: Part, old: Entry) -> float:
        """Return one part's share of its case's limit. An example counts as a case of its own."""
        if part.kind == "check":  # one more share is for a check that is recorded only when it fails
            return self.limit * (1 - _WHOLE_CASE_PART) / (len(old.checks) + 1)
        return self.limit * (_WHOLE_CASE_PART if part == WHOLE else 1)


def is_confirmable(record: Record, old: Entry | None) -> bool:
    """Tell whether asking again can decide anything.

    It cannot for an xfail, the failure of a case that must pass, or a person's FAIL of a PASS.
    """
    review = record.review
    is_failed_by_a_person = review and not review.lapsed and review.verdict is Outcome.FAIL
    has_passed_before = old is None or old.outcome is Outcome.PASS
    if review and is_failed_by_a_person and review.checks_said is not Outcome.FAIL and has_passed_before:
        return False
    return record.xfail is None and not (record.must_pass and record.outcome in NOT_PASSED)


def control_entry(record: Record) -> Entry | None:
    """Summarise the control's samples as a baseline would, or return None if it has given no verdict."""
    samples = [sample for sample in record.control_samples if sample.outcome in (Outcome.PASS, *NOT_PASSED)]
    if not samples:
        return None
    control = dataclasses.replace(record, samples=samples, confirmations=[], control_samples=[], min_pass=None)
    control.outcome, _ = outcome_of(control)
    return Entry.of(control)


def _as_failure(suspects: list[Suspect]) -> tuple[Change, str] | None:
    """Return the change and the evidence for a case that fails the run, or None if every suspect is cleared."""
    first = {suspect.finding: suspect for suspect in reversed(suspects)}
    if suspect := first.get(Finding.FORBIDDEN_CALL):
        return Change.REGRESSED, f"regressed, with a forbidden tool call that was never seen before: {suspect}"
    if suspect := first.get(Finding.CONFIRMED):
        return Change.REGRESSED, f"regressed, confirmed: {suspect}"
    if suspect := first.get(Finding.NEVER_PASSED):
        return Change.NOT_CONFIRMED, f"not confirmed: {suspect}; the baseline has too few samples of it"
    if suspect := first.get(Finding.OPEN):
        return Change.NOT_CONFIRMED, f"not confirmed: {suspect}"
    return None


def _as_flaky(suspects: list[Suspect], counts: str) -> tuple[Change, str]:
    """Return the change and the evidence for a failure that chance explains. `counts` is the fallback evidence."""
    if worse := next((suspect for suspect in suspects if suspect.seems_worse), None):
        return Change.FLAKY, f"flaky: {worse}; that looks worse, but it could not be proved"
    return Change.FLAKY, f"flaky: {next((suspect for suspect in suspects if suspect.part == WHOLE), counts)}"


def _failure_rate(count: Count) -> Fraction:
    """Return the share of the samples that did not pass."""
    return Fraction(count.failures, count.samples)
