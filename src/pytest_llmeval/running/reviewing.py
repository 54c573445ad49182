"""Ask the judge whether a reworded reply means the same as one that a person has reviewed."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

from ..calls.dispatcher import CountingCaller
from ..checks.judge.pairs import means_the_same
from ..core.errors import CallError, SetupError
from ..core.model.checks import Exchange, Judge
from ..core.model.messages import Reply
from ..core.model.records import Record, Sample
from ..results.reviews import Reviews
from ..results.reviews.applying import ReviewedSample
from ..results.reviews.wording import is_same_wording
from .file_context import FileContext
from .sampling import Sampling, TakeExamples, TakeSample


@dataclass(frozen=True, slots=True)
class ComparingWithReviews:
    """Wraps a sampling policy, so that each sample that it gets carries the judge's answers.

    Only a language model is asked. An entailment model misses too many changed facts to carry a PASS.
    """

    policy: Sampling
    reviews: Reviews
    model: str
    judge: Judge
    file: FileContext

    async def fill(
        self, record: Record, repeat: int, take: TakeSample, take_examples: TakeExamples | None = None
    ) -> None:
        """Have the policy fill the record."""

        async def take_and_compare(number: int) -> Sample:
            sample = await take(number)
            try:
                await self._compare(record, sample)
            except (CallError, SetupError) as error:
                self.file.dispatcher.notify(f"A reworded reply could not be compared with the reviewed one: {error}")
            return sample

        await self.policy.fill(record, repeat, take if record.compare_only else take_and_compare, take_examples)

    async def _compare(self, record: Record, sample: Sample) -> None:
        """Store in the sample whether it means the same as each reviewed reply that could decide it."""
        stored = self.reviews.of_case(dataclasses.replace(record, model=self.model))
        if not stored:
            return
        compared = ReviewedSample(record, sample, self.file.run_context.secrets.mask_all)
        caller = CountingCaller(self.file.dispatcher, record.judge_usage)
        for review in compared.for_the_judge(stored):
            is_same = True
            for turn, old, new in zip(sample.turns, review.replies, compared.replies, strict=True):
                if is_same and not is_same_wording(old, new):
                    exchange = Exchange(reply=Reply(new), prompt=turn.prompt, caller=caller)
                    is_same = bool(old.strip() and new.strip() and await means_the_same(self.judge, exchange, old))
            sample.same_meaning[review.reply_digest] = is_same
