"""The sampling policy of --llm-confirm: one sample a case, and more only where one fell."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..core.model.records import NOT_PASSED, Outcome, Record
from ..results.baseline.entry import Entry
from ..results.decision import outcome_of
from ..results.gates.confirm_gate import Confirmation, Fall, is_confirmable
from .sampling import Repeat, TakeExamples, TakeSample

# Samples with different numbers never share a cached reply. So those that a baseline was made of, which are numbered
# from 0, are never taken for new ones.
_FIRST_COMPARED, _FIRST_ASKED_AGAIN = 1_000_000, 2_000_000
_ALWAYS_ASKED = 3  # samples of a fall in all, even in a run that is red: most noise has cleared by then
_MOST_IN_VAIN = 10  # rounds that said nothing of a fall, as when a marked test skips itself


class Allowance:
    """What one process may still spend on falls that did not clear at once. It is unlimited until the run is red."""

    def __init__(self) -> None:
        self.samples = 0
        self.is_red = False
        self.one_at_a_time = asyncio.Lock()  # or every broken case would be paid for before the first is confirmed

    def covers(self, samples: int) -> bool:
        return not self.is_red or samples <= self.samples


@dataclass(frozen=True, slots=True)
class HeldTo:
    """What one item's samples are compared with."""

    entry: Entry
    confirmation: Confirmation
    allowance: Allowance
    as_reviewed: Callable[[Record], Record] = lambda record: record  # a copy with people's verdicts on its replies


@dataclass(frozen=True, slots=True)
class Confirming:
    """The policy for one item."""

    saves: bool  # the samples are to become a baseline
    held_to: HeldTo | None  # None for a new case, or an xfail

    async def fill(
        self, record: Record, repeat: int, take: TakeSample, take_examples: TakeExamples | None = None
    ) -> None:
        await Repeat(0 if self.saves else _FIRST_COMPARED).fill(record, repeat, take)
        held_to = self.held_to
        if held_to is None or record.fingerprint != held_to.entry.fingerprint:
            return
        reviewed = held_to.as_reviewed(record)
        could_have_fallen = reviewed.outcome in NOT_PASSED or held_to.entry.examples
        if could_have_fallen and is_confirmable(reviewed, held_to.entry):
            await _Asking(record, held_to, take, take_examples).until_settled(held_to.allowance)


@dataclass(slots=True)
class _Asking:
    """Asks one case again until each of its falls is cleared, or one of them stands."""

    record: Record
    held_to: HeldTo
    take: TakeSample
    take_examples: TakeExamples | None
    rounds_in_vain: int = 0

    async def until_settled(self, allowance: Allowance) -> None:
        while falls := [fall for fall in self._open_falls() if fall.now.samples < _ALWAYS_ASKED]:
            await self._ask_again(falls, 1)
        if self._open_falls():
            async with allowance.one_at_a_time:
                await self._pursue(allowance)

    async def _pursue(self, allowance: Allowance) -> None:
        while falls := self._open_falls():
            fall = min(falls, key=lambda fall: fall.samples_left)
            if not allowance.covers(fall.samples_left):
                return
            # The longer it has failed, the likelier it is broken, and the less is wasted by asking in parallel.
            count = min(fall.samples_left, fall.now.samples // 2)
            allowance.samples -= count
            await self._ask_again([fall], count)
        if any(fall.stands for fall in self._falls()):
            allowance.is_red = True

    def _falls(self) -> list[Fall]:
        if self.record.outcome is Outcome.ERROR:
            return []
        return self.held_to.confirmation.falls(self.held_to.as_reviewed(self.record), self.held_to.entry)

    def _open_falls(self) -> list[Fall]:
        falls = self._falls()
        if self.rounds_in_vain >= _MOST_IN_VAIN or any(fall.stands for fall in falls):
            return []
        return [fall for fall in falls if fall.samples_left]

    async def _ask_again(self, falls: Sequence[Fall], count: int) -> None:
        record = self.record
        start = _FIRST_ASKED_AGAIN + len(record.confirmations)
        numbers = range(start, start + count)
        if self.take_examples and all(fall.part.kind == "example" for fall in falls):
            examples = {fall.part.name for fall in falls}
            samples = await asyncio.gather(*(self.take_examples(number, examples) for number in numbers))
        else:
            samples = await asyncio.gather(*map(self.take, numbers))
        record.confirmations += samples
        if any(sample.outcome is Outcome.ERROR for sample in samples):
            record.outcome, record.reason = outcome_of(record)
        elif set(falls) <= set(self._falls()):
            self.rounds_in_vain += 1
