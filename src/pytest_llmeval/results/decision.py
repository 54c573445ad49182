"""The one place that decides a record's outcome, from its samples, people's reviews and the gates.

What was measured never changes. So a record can be finished again, under other reviews or gates, with nothing to undo.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..core.model.records import Outcome, Record, Review, Sample
from ..stats.scores import headline


class Reviewed(NamedTuple):
    """What people have said about a record."""

    verdicts: Sequence[Outcome | None]  # one for each of `record.all_samples()`; None leaves it to the checks
    reviews: Sequence[Review]  # those behind the verdicts, or else one that has expired; never empty


# Each is given a record that it must not change.
ReviewOf = Callable[[Record], Reviewed | None]  # the record has the outcome that its checks gave
ExcuseFor = Callable[[Record], str | None]  # why the gates let this result through, if they do


def finish(record: Record, review_of: ReviewOf | None = None, excuse_for: ExcuseFor | None = None) -> Record:
    """Return a copy of the record with its outcome, reason, review and tolerance decided.

    Without `review_of`, the reviews that the record already carries are used.
    """
    finished = by_the_checks(record)
    if finished.item_result is None and finished.outcome is not Outcome.ERROR and not finished.compare_only:
        reviewed = review_of(finished) if review_of else _carried_by(record)
        if reviewed:
            finished = _as_reviewed(finished, reviewed)
    if excuse_for:
        finished.tolerated = excuse_for(finished)
    return finished


def by_the_checks(record: Record) -> Record:
    """Return a copy of the record as its checks alone judge it, with no review and no gate."""
    copy = _with_verdicts(record, [None] * len(record.all_samples()))
    copy.review = copy.tolerated = None
    copy.outcome, copy.reason = outcome_of(copy)
    return copy


def outcome_of(record: Record) -> tuple[Outcome, str]:
    """Return the outcome of a record's samples together, and one line on why."""
    if record.item_result:
        return record.item_result.outcome, record.item_result.reason
    outcomes = [sample.outcome for sample in record.samples]
    if Outcome.ERROR in outcomes:
        return Outcome.ERROR, _why(record.samples, Outcome.ERROR)
    if cause := _why(record.confirmations, Outcome.ERROR):
        if set(outcomes) == {Outcome.PASS}:
            return Outcome.ERROR, f"it passed, but a further sample ended in an error: {cause}"
        return Outcome.ERROR, f"it failed, and asking again to confirm that ended in an error: {cause}"
    if cause := _why(record.control_samples, Outcome.ERROR):
        return Outcome.ERROR, f"it failed, and asking the control ended in an error: {cause}"
    passes, needed = outcomes.count(Outcome.PASS), record.min_pass or len(outcomes)
    if outcomes and passes >= needed:
        outcome = Outcome.PASS
    elif Outcome.FAIL in outcomes and len(outcomes) - outcomes.count(Outcome.FAIL) < needed:
        outcome = Outcome.FAIL
    elif Outcome.NEEDS_REVIEW in outcomes:
        outcome = Outcome.NEEDS_REVIEW
    else:
        return Outcome.RECORDED, _why_only_recorded(record)
    remarks = [f"{passes} of {len(outcomes)} passed, {needed} needed"] if len(outcomes) > 1 else []
    if outcome is not Outcome.PASS:
        remarks.append(_why(record.samples, outcome))
    elif _was_helped_by_reprompting(record):
        remarks.append("passed after reprompting")
    if stopped := next((sample for sample in record.samples if sample.reached_max_turns), None):
        remarks.append(f"the conversation was stopped at max_turns ({len(stopped.turns)})")
    return outcome, "; ".join(filter(None, remarks))


def _carried_by(record: Record) -> Reviewed | None:
    """Return the review that a finished record carries."""
    return Reviewed([sample.reviewed for sample in record.all_samples()], [record.review]) if record.review else None


def _as_reviewed(record: Record, reviewed: Reviewed) -> Record:
    """Return a copy of the record in which people's verdicts replace those of the checks."""
    copy = _with_verdicts(record, reviewed.verdicts)
    copy.outcome, _ = outcome_of(copy)
    shown = next((review for review in reviewed.reviews if review.verdict is copy.outcome), reviewed.reviews[0])
    copy.review = dataclasses.replace(shown, checks_said=record.outcome, checks_reason=record.reason)
    if any(reviewed.verdicts):
        count = f"{copy.passes} of {len(copy.samples)} passed. " if len(copy.samples) > 1 else ""
        copy.reason = count + " ".join(copy.review.in_words.split())
    return copy


def _with_verdicts(record: Record, verdicts: Sequence[Outcome | None]) -> Record:
    """Return a copy of the record whose samples carry these verdicts."""
    samples = [
        sample if sample.reviewed is verdict else dataclasses.replace(sample, reviewed=verdict)
        for sample, verdict in zip(record.all_samples(), verdicts, strict=True)
    ]
    first = len(record.samples)
    return dataclasses.replace(record, samples=samples[:first], confirmations=samples[first:])


def _why(samples: Sequence[Sample], outcome: Outcome) -> str:
    """Return the error or the checks that gave the first such sample this outcome."""
    turns = (turn for sample in samples if sample.outcome is outcome for turn in sample.turns)
    turn = next((turn for turn in turns if turn.outcome is outcome), None)
    if turn is None:
        return ""
    return turn.error or "; ".join(f"{c.name}: {c.reason}" for c in turn.checks if c.outcome is outcome)


def _why_only_recorded(record: Record) -> str:
    """Say why a record has no verdict."""
    if record.compare_only:
        return "the target is compare_only"
    if record.kind == "classification" and (scores := record.details.get("classification")):
        return f"{headline(scores)}; there is no `expect`"
    return "the case has no checks"


def _was_helped_by_reprompting(record: Record) -> bool:
    """Tell whether a turn passed only with a later reply than its first."""
    return any(turn.reprompt and turn.reprompt["best"] > 1 and turn.outcome is Outcome.PASS for turn in record.turns())
