"""What reprompting did for each model, so that the loop cannot hide a regression."""

from __future__ import annotations

from collections import Counter, defaultdict

from ..core.records import Outcome, Record
from ..results.run import RunResults

_FIRST, _LATER, _FAILING, _ERROR = (
    "passed at the first try",
    "passed only after reprompting",
    "still failing",
    "in error",
)


def summary_lines(run: RunResults) -> list[str]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for record in run.records:
        if record.outcome is not Outcome.SKIPPED and any(turn.reprompt for turn in record.turns()):
            counts[record.model][_standing(record)] += 1
    lines = []
    for model, count in counts.items():
        shown = (_FIRST, _LATER, _FAILING, *([_ERROR] if count[_ERROR] else []))
        lines.append(f"Reprompting, {model}: {', '.join(f'{count[words]:,} {words}' for words in shown)}.")
    return lines


def _standing(record: Record) -> str:
    if record.outcome is Outcome.ERROR:
        return _ERROR
    # By the loops and not by the item: a Python test can pass without asserting on the result.
    samples = [[turn for turn in sample.turns if turn.reprompt] for sample in record.samples]
    passing = [turns for turns in samples if all(turn.outcome is Outcome.PASS for turn in turns)]
    needed = record.min_pass or len(samples)
    if len(passing) < needed:
        return _FAILING
    unaided = sum(all(turn.reprompt and turn.reprompt["first_try_passed"] for turn in turns) for turns in passing)
    return _FIRST if unaided >= needed else _LATER
