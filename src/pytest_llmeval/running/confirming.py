"""Sample cases under --llm-confirm: few samples of a case that passes, and more of one that may have regressed."""

from __future__ import annotations

import asyncio
import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..core.errors import has_run_out
from ..core.flags import DEEP_SAMPLES
from ..core.model.records import Outcome, Record, Sample, Usage
from ..results.baseline.comparison import is_comparable
from ..results.baseline.entry import Entry
from ..results.decision import outcome_of
from ..results.gates.confirmation import Confirmation, Finding, Suspect, is_confirmable
from ..stats.sequential import MAX_NEW_SAMPLES
from .sampling import Repeat, RunCase, TakeExamples, TakeSample

# Samples with different numbers never share a cached reply. So those that a baseline was made of, which are numbered
# from 0, are never taken for new ones.
_FIRST_COMPARED, _FIRST_ASKED_AGAIN, _FIRST_OF_CONTROL = 1_000_000, 2_000_000, 3_000_000
# Even in a run that has failed, a case is asked until it has failed this often. Most flaky cases have passed by then.
_FREE_FAILURES = 3
_MOST_IN_VAIN = 10  # rounds that gave no verdict, as when a marked test skips itself


class Allowance:
    """The samples that one process may still spend on cases that keep failing, once one is confirmed."""

    def __init__(self, cases: int = 0) -> None:
        self.samples = cases * 3 // 4  # enough to confirm a few broken cases, and little if all are broken
        self.run_has_failed = False
        # otherwise every broken case would be paid for before the first is confirmed
        self.one_at_a_time = asyncio.Lock()

    def covers(self, step: Round) -> bool:
        """Tell whether a round may be taken. It is not started if its case could not be confirmed with what is left."""
        suspect = step.suspects[0]
        return not self.run_has_failed or self.samples >= (step.samples if suspect.control else suspect.failures_left)


@dataclass(frozen=True, slots=True)
class Reference:
    """The results that one case's samples are compared with: an entry of the baseline, a control, or both."""

    confirmation: Confirmation
    allowance: Allowance
    entry: Entry | None = None
    control: str = ""
    run_control: RunCase | None = None
    as_reviewed: Callable[[Record], Record] = lambda record: record  # a copy with people's verdicts on its replies


@dataclass(frozen=True, slots=True)
class ExtraSamples:
    """The further samples that a baseline takes of a case while it keeps passing.

    They stay within the case's own share of the run's budget, so that later cases still get their first samples.
    """

    max_calls: float = float("inf")
    max_cost: float = float("inf")
    on_running_out: Callable[[], None] = lambda: None
    as_reviewed: Callable[[Record], Record] = lambda record: record

    async def add_to(self, record: Record, take: TakeSample) -> None:
        """Take one sample after another, until one does not pass or the case has enough."""
        while (taken := len(record.all_samples())) < DEEP_SAMPLES:
            if any(sample.outcome is not Outcome.PASS for sample in self.as_reviewed(record).all_samples()):
                return
            sample = await take(taken) if self._can_afford_another(record) else None
            if sample is None or _has_run_out(sample):
                self.on_running_out()
                return
            record.confirmations.append(sample)
            record.outcome, record.reason = outcome_of(record)

    def _can_afford_another(self, record: Record) -> bool:
        """Tell whether one more sample, as expensive as the case's others, fits its share of the budget."""
        usages = (record.usage, record.judge_usage, record.user_usage)
        spent, taken = Usage.total(usages), len(record.all_samples())
        cost = sum(usage.cost or 0 for usage in usages if usage.calls > usage.reused)
        calls = spent.calls - spent.reused
        return calls * (taken + 1) <= self.max_calls * taken and cost * (taken + 1) <= self.max_cost * taken


def _has_run_out(sample: Sample) -> bool:
    """Tell whether a sample ended because the budget was used up, or a replay had no stored reply."""
    errors = [turn.error or "" for turn in sample.turns]
    errors += [check.reason for turn in sample.turns for check in turn.checks if check.outcome is Outcome.ERROR]
    return any(map(has_run_out, errors))


@dataclass(frozen=True, slots=True)
class Confirming:
    """The policy for one case."""

    saves: bool  # the samples are to become a baseline
    reference: Reference | None = None  # None for a new case, or an xfail
    extra: ExtraSamples | None = None
    inputs: dict[str, str] = dataclasses.field(default_factory=dict)  # see Record.inputs
    # Stores the first samples, so that stopping a run after a first failure cannot give the case a new first try.
    before_asking_again: Callable[[Record], None] = lambda record: None

    async def fill(
        self, record: Record, repeat: int, take: TakeSample, take_examples: TakeExamples | None = None
    ) -> None:
        """Take the first samples, and then as many more as the gate or the baseline needs."""
        await Repeat(0 if self.saves else _FIRST_COMPARED).fill(record, repeat, take)
        reference, record.inputs = self.reference, record.inputs | self.inputs
        if reference and (reference.entry is None or is_comparable(record, reference.entry)):
            # A test that calls no model would run the same code on the control.
            if record.usage.calls and (reference.entry is None or reference.entry.can_use_a_control(record)):
                record.control = reference.control
            await _Asking(record, reference, take, take_examples).until_decided(self.before_asking_again)
        if self.extra and record.outcome is not Outcome.ERROR and not record.confirmations:
            await self.extra.add_to(record, take)


class Round(NamedTuple):
    """The next samples to take of one case."""

    suspects: Sequence[Suspect]
    samples: int
    is_free: bool  # it is taken even in a run that has failed

    @property
    def asks_the_control(self) -> bool:
        """Tell whether the samples are the control's."""
        return any(suspect.needs_the_control for suspect in self.suspects)


def next_round(suspects: Sequence[Suspect]) -> Round | None:
    """Return the samples that a case needs next, or None if every suspect is cleared or one fails the run."""
    undecided = [suspect for suspect in suspects if suspect.finding is Finding.OPEN]
    if not undecided or any(suspect.is_decisive for suspect in suspects):
        return None
    if early := [suspect for suspect in undecided if suspect.now.failures < _FREE_FAILURES]:
        return Round(early, 1, is_free=True)
    nearest = min(undecided, key=lambda suspect: suspect.failures_left)
    before, now = nearest.before, nearest.now
    # The longer a case has failed, the fewer samples are wasted by taking them in parallel.
    if nearest.needs_the_control:
        samples = min(now.samples - before.samples, MAX_NEW_SAMPLES - before.samples, before.passes - before.failures)
    else:
        samples = min(nearest.failures_left, (now.failures - now.passes) // (4 if nearest.control else 2))
    return Round([nearest], max(1, samples), is_free=nearest.failures_left == 1)


@dataclass(slots=True)
class _Asking:
    """Asks one case again, and its control, until the evidence decides."""

    record: Record
    reference: Reference
    take: TakeSample
    take_examples: TakeExamples | None
    rounds_in_vain: int = 0
    suspects: Sequence[Suspect] = ()

    async def until_decided(self, before_asking: Callable[[Record], None]) -> None:
        """Take one round after another, while the allowance lasts."""
        self._weigh()
        if self._next():
            before_asking(self.record)
        while (step := self._next()) and step.is_free:
            await self._ask(step)
        allowance = self.reference.allowance
        if self._next():
            async with allowance.one_at_a_time:
                while (step := self._next()) and allowance.covers(step):
                    allowance.samples -= step.samples
                    await self._ask(step)
        allowance.run_has_failed |= any(suspect.is_decisive for suspect in self.suspects)

    def _weigh(self) -> None:
        """Evaluate the samples so far."""
        reviewed, entry = self.reference.as_reviewed(self.record), self.reference.entry
        can_decide = self.record.outcome is not Outcome.ERROR and is_confirmable(reviewed, entry)
        self.suspects = self.reference.confirmation.suspects(reviewed, entry) if can_decide else ()

    def _next(self) -> Round | None:
        """Return the next round, if one is needed and can be of use."""
        return next_round(self.suspects) if self.rounds_in_vain < _MOST_IN_VAIN else None

    async def _ask(self, step: Round) -> None:
        """Take a round's samples, and evaluate them."""
        record = self.record
        numbers = [_FIRST_ASKED_AGAIN + len(record.confirmations) + number for number in range(step.samples)]
        if step.asks_the_control:
            await self._ask_the_control(step.samples)
        elif self.take_examples and all(suspect.part.kind == "example" for suspect in step.suspects):
            examples = {suspect.part.name for suspect in step.suspects}
            record.confirmations += await asyncio.gather(*(self.take_examples(n, examples) for n in numbers))
        else:
            record.confirmations += await asyncio.gather(*map(self.take, numbers))
        record.outcome, record.reason = outcome_of(record)
        self._weigh()
        self.rounds_in_vain += set(step.suspects) <= set(self.suspects)

    async def _ask_the_control(self, count: int) -> None:
        """Add `count` samples of the control to the record. People's verdicts on its replies count too."""
        record, reference = self.record, self.reference
        assert reference.run_control is not None
        own = await reference.run_control(Repeat(_FIRST_OF_CONTROL + len(record.control_samples), count))
        record.control_usage.add(own.usage)
        record.judge_usage.add(own.judge_usage)
        record.user_usage.add(own.user_usage)
        record.attachments |= own.attachments
        as_own = dataclasses.replace(record, samples=own.samples, confirmations=[], control_samples=[])
        record.control_samples += reference.as_reviewed(as_own).samples
