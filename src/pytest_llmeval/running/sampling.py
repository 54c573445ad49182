"""How many samples of a case are taken."""

from __future__ import annotations

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

from ..core.model.records import Record, Sample
from ..results.decision import outcome_of

# Takes the sample with this number, from 0. Samples with different numbers never share a cached reply.
TakeSample = Callable[[int], Awaitable[Sample]]
# The same for a classification, asking only about the batches that hold these examples.
TakeExamples = Callable[[int, Collection[str]], Awaitable[Sample]]


class Sampling(Protocol):
    """A policy that decides which samples a job takes."""

    async def fill(
        self, record: Record, repeat: int, take: TakeSample, take_examples: TakeExamples | None = None
    ) -> None:
        """Take the record's samples, and set its outcome. `repeat` is what the case or the run asks for."""


@dataclass(frozen=True, slots=True)
class Repeat:
    """The plain policy: as many samples as were asked for, all at once."""

    first_number: int = 0
    count: int | None = None  # in place of the number that was asked for

    async def fill(
        self, record: Record, repeat: int, take: TakeSample, take_examples: TakeExamples | None = None
    ) -> None:
        """Take `repeat` samples at the same time."""
        repeat = self.count or repeat
        if repeat == 1:
            record.samples = [await take(self.first_number)]
        else:
            record.samples = await asyncio.gather(*map(take, range(self.first_number, self.first_number + repeat)))
        record.outcome, record.reason = outcome_of(record)


REPEAT = Repeat()


@dataclass(frozen=True, slots=True)
class Resumable:
    """Wraps a policy that asks again after a FAIL, so that stopping there cannot win the case a new first try."""

    policy: Sampling
    first: Sequence[Sample]  # those of an earlier run, if it was stopped there
    before_asking_again: Callable[[Record], None]

    async def fill(
        self, record: Record, repeat: int, take: TakeSample, take_examples: TakeExamples | None = None
    ) -> None:
        """Let the wrapped policy fill the record, starting with the earlier run's samples."""
        calls = itertools.count()

        async def take_in_turn(number: int) -> Sample:
            position = next(calls)
            if position < len(self.first):
                return self.first[position]
            if position == repeat:
                self.before_asking_again(record)
            return await take(number)

        await self.policy.fill(record, repeat, take_in_turn, take_examples)


conclude = outcome_of
