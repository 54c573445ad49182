"""--llm-confirm: what passed in the baseline and failed now, and whether chance can explain it."""

from __future__ import annotations

from dataclasses import dataclass

from ...core.flags import BASELINE_SAMPLES
from ...core.model.records import Record
from ...stats.confirming import MOST_SAMPLES, failures_needed
from ..baseline.file import Baseline, Entry
from ..baseline.parts import WHOLE, Count, Part, all_counts, first_counts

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


def _most_failures(samples: int) -> int:
    """Of a part whose fall is asked again. It grows with the samples, or a larger baseline would watch fewer cases."""
    return max(1, samples // BASELINE_SAMPLES)
