"""Decide how many samples of a case are taken."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Collection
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


RunCase = Callable[[Sampling], Awaitable[Record]]  # runs one case on one target, under this policy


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
