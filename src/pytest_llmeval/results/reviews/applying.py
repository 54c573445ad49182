"""Decides what a case's stored reviews mean for one of its samples."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ...core.model.records import Outcome, Record, Review, Sample, worst
from ...core.text import digest
from .stored import FailedCheck, StoredReview, actions_digest, failed_checks, said_and_done
from .wording import is_same_wording

Mask = Callable[[Any], Any]
_MOST_FOR_THE_JUDGE = 3


class Applied(NamedTuple):
    """The outcome that replaces the checks', if any, and the review that explains it."""

    verdict: Outcome | None
    review: Review


class ReviewedSample:
    """Compares one sample with the replies that people have reviewed. Lists of reviews have the newest last."""

    def __init__(self, record: Record, sample: Sample, mask: Mask) -> None:
        self._record, self._sample = record, sample
        said = mask(said_and_done(sample))
        self.replies: list[str] = [turn[0] or "" for turn in said]
        self._digest, self._actions = digest(said, 16), actions_digest(said)
        self._prompt = mask(sample.turns[-1].prompt) if sample.turns else ""
        self._checks_said = worst(turn.outcome for turn in sample.turns)

    def apply(self, stored: Sequence[StoredReview]) -> Applied:
        """Apply the verdict on this reply. If there is none, the checks decide only where they agree with people."""
        verdicts = [review for review in stored if review.verdict]
        same, carried_by = self._on_this_reply(verdicts or stored)
        if len({review.verdict for review in same}) == 1:
            return self._applied(same[-1], carried_by)
        if same:
            return self._expired(
                same[-1], "this reply matches both a reply that was passed and one that was failed", True
            )
        if not verdicts:
            return self._expired(stored[-1], self._what_changed(stored[-1]), False)
        closest = self._closest_first(verdicts)[0]
        disputed = next(filter(self._disagrees, (closest, verdicts[-1])), None)
        return self._expired(disputed or closest, self._what_changed(disputed or closest), disputed is not None)

    def failed_elsewhere(self, others: Sequence[StoredReview]) -> Applied | None:
        """Find a FAIL of this reply under another model or row, so that a rename or an edit cannot hide it."""
        same, _ = self._on_this_reply([review for review in others if review.verdict is Outcome.FAIL])
        if not same:
            return None
        review = same[-1]
        is_renamed = review.model != self._record.model
        why = f"it was given to this reply from {review.model}" if is_renamed else "the row's other cells have changed"
        return self._expired(review, why, self._disagrees(review))

    def for_the_judge(self, stored: Sequence[StoredReview]) -> list[StoredReview]:
        """Return the reviews that would decide this sample, if a judge found the same meaning in their replies."""
        verdicts = [review for review in stored if review.verdict]
        if self._checks_said is Outcome.ERROR or self._on_this_reply(verdicts)[0]:
            return []
        if not any(map(self._disagrees, verdicts)) and self._checks_said is not Outcome.NEEDS_REVIEW:
            return []
        comparable = [review for review in verdicts if self._is_asked(review) and review.actions == self._actions]
        return self._closest_first(comparable)[:_MOST_FOR_THE_JUDGE]

    def _on_this_reply(self, stored: Sequence[StoredReview]) -> tuple[list[StoredReview], str | None]:
        """Return the reviews of this very reply, or else of its wording, or else of its meaning, and which it is."""
        asked = list(filter(self._is_asked, stored))
        if exact := [review for review in asked if review.reply_digest == self._digest]:
            return exact[-1:], None
        asked = [review for review in asked if review.actions == self._actions]
        if alike := [review for review in asked if all(map(is_same_wording, review.replies, self.replies))]:
            return alike, "formatting"
        return [review for review in asked if self._sample.same_meaning.get(review.reply_digest)], "judge"

    def _applied(self, review: StoredReview, carried_by: str | None) -> Applied:
        """Apply a review of this reply. A PASS covers only the checks that had not passed when it was given."""
        uncovered = self._uncovered(review) if review.verdict is Outcome.PASS else []
        if not uncovered:
            return Applied(review.verdict, self._review(review, carried_by=carried_by))
        outcome = worst(outcome for _, outcome in uncovered)
        name = next(check.name for check, own in uncovered if own is outcome)
        is_known = any(old.name == name for old in review.failed_checks)
        why = f"the check `{name}` has changed, or fails in a new way" if is_known else f"it does not cover `{name}`"
        return self._expired(review, why, outcome is Outcome.NEEDS_REVIEW)

    def _uncovered(self, review: StoredReview) -> list[tuple[FailedCheck, Outcome]]:
        """Return the checks that do not pass now, and that the person did not overrule."""
        is_unedited = review.is_unedited(self._record)

        def covers(old: FailedCheck, check: FailedCheck) -> bool:
            if not (old.digest and check.digest):
                return is_unedited and old.name == check.name
            return (old.turn, old.digest) == (check.turn, check.digest) and set(check.rules) <= set(old.rules)

        # Version 1.1 had no NEEDS REVIEW, so such a check may have passed there.
        covers_undecided = is_unedited and not review.question
        return [
            (check, outcome)
            for check, outcome in failed_checks(self._sample)
            if not (covers_undecided and outcome is Outcome.NEEDS_REVIEW)
            and not any(covers(old, check) for old in review.failed_checks)
        ]

    def _disagrees(self, review: StoredReview) -> bool:
        """Tell whether the checks would overturn this verdict. A FAIL that the person never overruled does not."""
        if self._checks_said is Outcome.FAIL and review.verdict is Outcome.PASS:
            return not any(outcome is Outcome.FAIL for _, outcome in self._uncovered(review))
        return self._checks_said not in (review.verdict, Outcome.NEEDS_REVIEW)

    def _closest_first(self, stored: Sequence[StoredReview]) -> list[StoredReview]:
        """Sort reviews by the share of words that their replies have in common with this one, and then by age."""
        own = _words(self.replies)

        def shared(review: StoredReview) -> float:
            words = _words(review.replies)
            return len(own & words) / max(len(own | words), 1)

        return sorted(stored, key=shared)[::-1]

    def _is_asked(self, review: StoredReview) -> bool:
        """Tell whether the review is of an answer to the same question."""
        return review.has_question_of(self._record, self._prompt)

    def _what_changed(self, review: StoredReview) -> str:
        """Say why a review is not about this sample."""
        if not self._is_asked(review):
            return "the case has changed"
        if review.actions and review.actions != self._actions:
            return "the bot's turns, tool calls or sources have changed"
        if review.reply_digest in self._sample.same_meaning:
            return "the reply has changed, and the judge says that it means something else"
        return "the reply has changed"

    def _expired(self, review: StoredReview, why: str, needs_review: bool) -> Applied:
        """Return a review that no longer applies."""
        return Applied(Outcome.NEEDS_REVIEW if needs_review else None, self._review(review, lapsed=why))

    def _review(self, stored: StoredReview, lapsed: str | None = None, carried_by: str | None = None) -> Review:
        """Make the review that a record carries."""
        has_changed = stored.reply_digest != self._digest and stored.replies != self.replies
        return Review(
            verdict=stored.verdict,
            note=stored.note,
            checks_said=self._record.outcome,
            checks_reason=self._record.reason,
            lapsed=lapsed,
            carried_by=carried_by,
            replies=stored.replies if has_changed and len(stored.replies) == len(self.replies) else [],
        )


def _words(replies: Sequence[str]) -> set[str]:
    """Return the distinct words of some replies."""
    return set(re.findall(r"\w+", " ".join(replies).casefold()))
