"""What report.html and summary.md both say about a run, so that they say it alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from ..core.model.details import experiments_in
from ..core.model.records import Outcome, Record
from ..results.gates.label_gate import label_scores
from ..results.run import Change, RunResults, Tally
from ..stats.intervals import chance_that_all_pass, wilson

NO_MODEL = "(no model)"
_FIRST_TRIES_SHOWN = 5
_NOTHING_JUDGED = "Nothing was judged"


class Banner(NamedTuple):
    """The verdict at the top of a report."""

    title: str
    tone: Literal["pass", "fail", "neutral"]
    sentence: str


class Scores(NamedTuple):
    """A classification item's figures, or those of a sheet's Expected Label column."""

    name: str
    model: str
    figures: Mapping[str, Any]
    nodeid: str | None = None


def banner(run: RunResults) -> Banner:
    if run.interrupted:
        return Banner("Interrupted", "fail", f"{run.headline} These results are partial.".lstrip())
    if _judged_nothing(run):
        return Banner(_NOTHING_JUDGED, "neutral" if run.passed else "fail", run.headline)
    return Banner("Passed", "pass", run.headline) if run.passed else Banner("Failed", "fail", run.headline)


def verdict_line(run: RunResults) -> str:
    """The banner as one line of text."""
    title = "PASSED" if run.passed else "FAILED"
    if _judged_nothing(run) and not (run.interrupted or run.other_failures):
        title = _NOTHING_JUDGED
    return f"{title}: {run.headline}" if run.headline else f"{title}."


def _judged_nothing(run: RunResults) -> bool:
    return not (run.tally.judged or run.tally.outcomes[Outcome.ERROR])


def percent(rate: float) -> str:
    """Only all is 100%, and only none is 0%."""
    text = f"{rate * 100:.1f}".removesuffix(".0")
    if 0 < rate < 1:
        text = {"100": "99.9", "0": "0.1"}.get(text, text)
    return f"{text}%"


def span(low: float, high: float) -> str:
    return f"{low * 100:.0f}–{high * 100:.0f}%"


def pass_rate(tally: Tally) -> tuple[float, float, float] | None:
    """With its interval. None if nothing was judged."""
    if tally.pass_rate is None:
        return None
    return tally.pass_rate, *wilson(tally.outcomes[Outcome.PASS], tally.judged)


def pass_all(run: RunResults) -> dict[str, list[float]]:
    """By model, pass^1 to pass^k over its repeated cases, where k is the fewest samples that one of them has."""
    chances = {}
    for model, cases in run.cases_by_model.items():
        if counts := [(r.passes, len(r.samples)) for r in cases if r.is_judged and len(r.samples) > 1]:
            fewest = min(samples for _, samples in counts)
            chances[model] = [chance_that_all_pass(counts, tries) for tries in range(1, fewest + 1)]
    return chances


def pass_all_in_words(run: RunResults) -> Iterator[str]:
    for model, chances in pass_all(run).items():
        shown = [k for k in range(1, len(chances) + 1) if k <= _FIRST_TRIES_SHOWN or k == len(chances)]
        figures = ", ".join(f"pass^{k} {percent(chances[k - 1])}" for k in shown)
        yield f"The chance that k tries of a repeated case all pass on {model or NO_MODEL}: {figures}."


def reprompted(run: RunResults) -> list[Record]:
    """Those that passed, and would not have on first tries alone."""
    looped = {r.nodeid: r for r in run.records for sample in r.samples for turn in sample.turns if turn.reprompt}
    return [record for record in looped.values() if record.outcome is Outcome.PASS and _needed_retries(record)]


def _needed_retries(record: Record) -> bool:
    unaided = [s for s in record.samples if all(t.reprompt["first_try_passed"] for t in s.turns if t.reprompt)]
    if len(unaided) == len(record.samples):
        return False
    return sum(sample.outcome is Outcome.PASS for sample in unaided) < (record.min_pass or len(record.samples))


def reviews(run: RunResults) -> dict[str, list[tuple[Record, str]]]:
    """By title: each record that a person reviewed, with its verdict and the review in words."""
    lists: dict[str, list[tuple[Record, str]]] = {"Lapsed reviews": [], "Reviewed": []}
    for record in run.records:
        if record.review:
            title = "Lapsed reviews" if record.review.lapsed else "Reviewed"
            lists[title].append((record, f"{record.verdict}. {record.review.in_words}"))
    return lists


def change_counts(run: RunResults) -> dict[str, int]:
    counts = Counter(compared.change for compared in run.compared.values())
    return {change.value: counts[change] for change in Change if counts[change]}


def scores(run: RunResults) -> Iterator[Scores]:
    for record in run.records:
        for number, experiment in enumerate(experiments_in(record.details), 1):
            name = f"{record.suite}: {record.case_id}"
            if number > 1:  # a Python test may run several
                name += f" {number}"
            yield Scores(name, record.model or NO_MODEL, experiment, record.nodeid)
    for figures in label_scores(run.records):
        yield Scores(figures["suite"], figures["model"] or NO_MODEL, figures)
