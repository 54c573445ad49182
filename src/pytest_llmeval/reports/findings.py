"""The lists and rates that several reports show, so that all of them say the same."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..core.model.details import experiments_in
from ..core.model.records import Outcome, Record
from ..results.gates.label_gate import label_scores
from ..results.run import Change, RunResults, Tally
from ..stats.intervals import chance_that_all_pass, wilson

NO_MODEL = "(no model)"
CHANGED_REPLIES = "Changed replies, with the likeliest change of meaning first"
UNSTABLE = "Passed only some of the time"
_FIRST_TRIES_SHOWN = 5


class ClassificationScores(NamedTuple):
    """The figures of a classification item, or of a sheet's Expected Label column."""

    name: str
    model: str
    figures: Mapping[str, Any]
    nodeid: str | None = None


def percent(rate: float) -> str:
    """Format a rate. Rounding never gives 100% or 0%."""
    text = f"{rate * 100:.1f}".removesuffix(".0")
    if 0 < rate < 1:
        text = {"100": "99.9", "0": "0.1"}.get(text, text)
    return f"{text}%"


def span(low: float, high: float) -> str:
    """Format an interval of rates."""
    return f"{low * 100:.0f}–{high * 100:.0f}%"


def pass_rate(tally: Tally) -> tuple[float, float, float] | None:
    """Return the pass rate and the ends of its interval, or None if nothing was judged."""
    if tally.pass_rate is None:
        return None
    return tally.pass_rate, *wilson(tally.outcomes[Outcome.PASS], tally.judged)


def pass_all(run: RunResults) -> dict[str, list[float]]:
    """Return pass^1 to pass^k for each model's repeated cases, where k is their lowest number of samples."""
    chances = {}
    for model, cases in run.cases_by_model.items():
        if counts := [(r.passes, len(r.samples)) for r in cases if r.is_judged and len(r.samples) > 1]:
            fewest = min(samples for _, samples in counts)
            chances[model] = [chance_that_all_pass(counts, tries) for tries in range(1, fewest + 1)]
    return chances


def pass_all_in_words(run: RunResults) -> Iterator[str]:
    """Yield a sentence with the pass^k figures for each model."""
    for model, chances in pass_all(run).items():
        shown = [k for k in range(1, len(chances) + 1) if k <= _FIRST_TRIES_SHOWN or k == len(chances)]
        figures = ", ".join(f"pass^{k} {percent(chances[k - 1])}" for k in shown)
        yield f"How often a repeated case on {model or NO_MODEL} passes k times in a row (pass^k): {figures}."


def reprompted(run: RunResults) -> list[Record]:
    """Return the records that passed only because of reprompting."""
    looped = {r.nodeid: r for r in run.records for sample in r.samples for turn in sample.turns if turn.reprompt}
    return [record for record in looped.values() if record.outcome is Outcome.PASS and _needed_retries(record)]


def _needed_retries(record: Record) -> bool:
    """Tell whether the record's first tries alone would have failed it."""
    unaided = [s for s in record.samples if all(t.reprompt["first_try_passed"] for t in s.turns if t.reprompt)]
    if len(unaided) == len(record.samples):
        return False
    return sum(sample.outcome is Outcome.PASS for sample in unaided) < (record.min_pass or len(record.samples))


def reviews(run: RunResults) -> dict[str, list[tuple[Record, str]]]:
    """Return the reviewed records, each with its review in words, under the title of their list."""
    lists: dict[str, list[tuple[Record, str]]] = {"Expired reviews": [], "Reviewed": []}
    for record in run.records:
        if record.review:
            title = "Expired reviews" if record.review.lapsed else "Reviewed"
            lists[title].append((record, f"{record.verdict}. {record.review.in_words}"))
    return lists


def needing_review(run: RunResults) -> list[Record]:
    """Return the results that wait for a person's verdict, those that fail the run first."""
    waiting = (record for record in run.records if record.outcome is Outcome.NEEDS_REVIEW)
    return sorted(waiting, key=lambda record: (not record.is_red, not record.critical))


def change_counts(run: RunResults) -> dict[str, int]:
    """Count the cases by their change since the baseline."""
    counts = Counter(compared.change for compared in run.compared.values())
    return {change.value: counts[change] for change in Change if counts[change]}


def scores(run: RunResults) -> Iterator[ClassificationScores]:
    """Yield the figures of each classification item and of each labelled suite."""
    for record in run.records:
        for number, experiment in enumerate(experiments_in(record.details), 1):
            name = f"{record.suite}: {record.case_id}"
            if number > 1:  # a Python test may run several
                name += f" {number}"
            yield ClassificationScores(name, record.model or NO_MODEL, experiment, record.nodeid)
    for figures in label_scores(run.records):
        yield ClassificationScores(figures["suite"], figures["model"] or NO_MODEL, figures)
