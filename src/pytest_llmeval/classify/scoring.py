"""Score trials, and build the details that reports and gates read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ..core.errors import SetupError
from ..core.images import load_image
from ..core.model.details import ClassificationDetails, ExampleResult, MissedExample
from ..core.text import shorten
from ..stats.scores import Scores, score_count, score_lines, score_pairs
from .designs import joined
from .examples import Answer, Example
from .trial import Trial

_MOST_THUMBNAILS, _THUMBNAIL_SIZE, _LONGEST_TEXT = 200, 96, 500


def scores_of(trials: Sequence[Trial]) -> Scores:
    """Score the answers of all these trials together. None of them may have `failures`."""
    plan = trials[0].plan
    pairs = [(example.label, trial.answers[example.id].label) for trial in trials for example in plan.tested]
    if plan.task.labels:
        return score_pairs(pairs, len(plan.tested))
    return score_count(sum(expected == predicted for expected, predicted in pairs), len(pairs), len(plan.tested))


def details_of(trials: Sequence[Trial]) -> ClassificationDetails:
    """Return what a record stores about its trials: the scores, each example's result and the misses."""
    plan = trials[0].plan
    examples: list[ExampleResult] = []
    missed: list[MissedExample] = []
    for example in plan.tested:
        answers = [trial.answers[example.id] for trial in trials]
        wrong = [answer for answer in answers if answer.label != example.label]
        shown = (wrong or answers)[0]
        passes = len(answers) - len(wrong)
        examples.append(
            ExampleResult(
                id=example.id, expected=example.label, predicted=shown.label, passes=passes, samples=len(answers)
            )
        )
        if wrong:
            missed.append(_miss(example, shown, with_thumbnail=len(missed) < _MOST_THUMBNAILS))
    troubles = Counter(a.trouble.partition(":")[0].partition(' "')[0] for t in trials for a in t.answers.values())
    scores = scores_of(trials)
    details = ClassificationDetails(
        strategy=trials[0].strategy,
        task=plan.task.name,
        labels=scores.labels,
        correct=scores.correct,
        total=scores.total,
        accuracy=scores.accuracy,
        interval=list(scores.interval),
        macro_f1=scores.macro_f1,
        per_class=scores.per_class,
        confusion=scores.confusion,
        examples=examples,
        missed=missed,
        unread={trouble: count for trouble, count in sorted(troubles.items()) if trouble},
        description=joined(trials[0].descriptions) or None,
        wrong_by_batch=_wrong_by_batch(trials),
        story=[],
    )
    details["story"] = ["", *score_lines(details)]
    return details


def rightness(trial: Trial) -> dict[str, bool]:
    """Return, for each example that the trial answered, whether the answer was right."""
    return {e.id: trial.answers[e.id].label == e.label for e in trial.plan.tested if e.id in trial.answers}


def _wrong_by_batch(trials: Sequence[Trial]) -> list[list[int]]:
    """Count the wrong answers of each batch in each trial.

    The examples of a batch can fail together. So can all that share one trained description, which count as one batch.
    """
    first = trials[0]
    batches: list[Sequence[Example]] = []
    for problem in first.plan.problems:
        batches += [problem.test] if problem.id in first.descriptions else first.batches_of(problem)
    rights = [rightness(trial) for trial in trials]
    return [[sum(not right[example.id] for example in batch) for right in rights] for batch in batches]


def _miss(example: Example, answer: Answer, *, with_thumbnail: bool) -> MissedExample:
    """Describe a missed example for the reports."""
    missed = MissedExample(
        id=example.id, expected=example.label, predicted=answer.label, trouble=answer.trouble, text=None, thumbnail=None
    )
    if not isinstance(example.content, Path):
        missed["text"] = shorten(example.content, _LONGEST_TEXT)
    elif with_thumbnail:
        missed["thumbnail"] = _thumbnail(example.content)
    return missed


def _thumbnail(path: Path) -> str | None:
    """Return a small copy of the image as a data URL, or None if it cannot be read."""
    try:
        return load_image(path, _THUMBNAIL_SIZE).data_url
    except SetupError:  # the image was moved after it was sent, which must not lose the score
        return None
