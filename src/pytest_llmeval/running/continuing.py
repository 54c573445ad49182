"""Continue a resumed case without taking its earlier samples again."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from ..core.model.records import Record, Sample
from .sampling import Sampling, TakeExamples, TakeSample


@dataclass(frozen=True, slots=True)
class Continued:
    """Wraps a policy so that it starts from the samples of an earlier run's unfinished record."""

    policy: Sampling
    earlier: Record
    reuse: Callable[[Record, Sample], Awaitable[Sample | None]]  # gives None for a sample that must be taken again

    async def fill(
        self, record: Record, repeat: int, take: TakeSample, take_examples: TakeExamples | None = None
    ) -> None:
        """Let the wrapped policy fill the record, with the earlier samples instead of its first ones."""
        waiting = iter(self.earlier.samples)
        for name in ("usage", "judge_usage", "user_usage"):
            getattr(record, name).add(getattr(self.earlier, name))
        record.attachments |= self.earlier.attachments
        if stops_at := self.earlier.details.get("stops_at"):
            record.details["stops_at"] = stops_at

        async def take_in_turn(number: int) -> Sample:
            earlier = next(waiting, None)
            return (earlier and await self.reuse(record, earlier)) or await take(number)

        await self.policy.fill(record, repeat, take_in_turn, take_examples)
