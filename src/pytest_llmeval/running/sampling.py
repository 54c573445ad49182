"""How many samples of a case are taken, and what they add up to."""

from __future__ import annotations

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

from ..core.model.records import Outcome, Record, Sample

# Takes the sample with this number, from 0. Samples with different numbers never share a cached reply.
TakeSample = Callable[[int], Awaitable[Sample]]
# The same for a classification, asking only about the batches that hold these examples.
TakeExamples = Callable[[int, Collection[str]], Awaitable[Sample]]


class Sampling(Protocol):
    """A policy that decides which samples a job takes."""

    async def fill(
        self, record: Record, repeat: int, take: TakeSample, take_examples: TakeExamples | None = None
    ) -> None:
        """Sets the record's samples, outcome and reason. `repeat` is what the case or the run asks for."""


@dataclass(frozen=True, slots=True)
class Repeat:
    """The plain policy: as many samples as were asked for, all at once."""

    first_number: int = 0

    async def fill(
        self, record: Record, repeat: int, take: TakeSample, take_examples: TakeExamples | None = None
    ) -> None:
        if repeat == 1:
            record.samples = [await take(self.first_number)]
        else:
            record.samples = await asyncio.gather(*map(take, range(self.first_number, self.first_number + repeat)))
        record.outcome, record.reason = conclude(record)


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
        calls = itertools.count()

        async def take_in_turn(number: int) -> Sample:
            position = next(calls)
            if position < len(self.first):
                return self.first[position]
            if position == repeat:
                self.before_asking_again(record)
            return await take(number)

        await self.policy.fill(record, repeat, take_in_turn, take_examples)


def conclude(record: Record) -> tuple[Outcome, str]:
    """The outcome of a record's samples together, and one line on why."""
    outcomes = [sample.outcome for sample in record.samples]
    if Outcome.ERROR in outcomes:
        return Outcome.ERROR, _why(record, Outcome.ERROR)
    if Outcome.RECORDED in outcomes:
        why = "the target is compare_only" if record.compare_only else "the case has no checks"
        return Outcome.RECORDED, why
    needed = record.min_pass or len(outcomes)
    outcome = Outcome.PASS if record.passes >= needed else Outcome.FAIL
    remarks = []
    if len(outcomes) > 1:
        remarks.append(f"{record.passes} of {len(outcomes)} passed, {needed} needed")
    if outcome is Outcome.FAIL:
        remarks.append(_why(record, Outcome.FAIL))
    elif _was_helped_by_reprompting(record):
        remarks.append("passed after reprompting")
    if stopped := next((sample for sample in record.samples if sample.reached_max_turns), None):
        remarks.append(f"the conversation was stopped at max_turns ({len(stopped.turns)})")
    return outcome, "; ".join(remarks)


def _was_helped_by_reprompting(record: Record) -> bool:
    return any(turn.reprompt and turn.reprompt["best"] > 1 and turn.outcome is Outcome.PASS for turn in record.turns())


def _why(record: Record, outcome: Outcome) -> str:
    sample = next(sample for sample in record.samples if sample.outcome is outcome)
    turn = next(turn for turn in sample.turns if turn.outcome is outcome)
    return turn.error or "; ".join(f"{c.name}: {c.reason}" for c in turn.checks if c.outcome is outcome)
