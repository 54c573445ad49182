"""What report.html and summary.md both say about a run, so that they say it alike."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from ..core.details import experiments_in
from ..core.records import Outcome, Record
from ..core.text import shorten
from ..results.label_scores import label_scores
from ..results.run import Change, GateResult, RunResults, Tally
from ..stats.intervals import wilson

NO_MODEL = "(no model)"
_REPEATS_THE_TITLE = re.compile(r"^(PASSED|FAILED|Nothing was judged)[:.] ?")


class Banner(NamedTuple):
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
    sentence = _REPEATS_THE_TITLE.sub("", run.headline)
    sentence = sentence[:1].upper() + sentence[1:] if not sentence.startswith("pytest") else sentence
    if run.interrupted:
        return Banner("Interrupted", "fail", f"{sentence} These results are partial.".lstrip())
    if not any(tally.judged or tally.outcomes[Outcome.ERROR] for tally in run.by_model.values()):
        return Banner("Nothing was judged", "neutral" if run.passed else "fail", sentence)
    return Banner("Passed", "pass", sentence) if run.passed else Banner("Failed", "fail", sentence)


def gate_lines(gate: GateResult) -> list[str]:
    """Without the baseline gate's lists of cases, which both reports show at length."""
    return [line for line in gate.lines if gate.name != "baseline" or not (line.startswith(" ") or line.endswith(":"))]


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
    passes = tally.outcomes[Outcome.PASS]
    return (passes / tally.judged, *wilson(passes, tally.judged)) if tally.judged else None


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


def with_change(run: RunResults, change: Change) -> list[Record]:
    return [r for r in run.records if (compared := run.compared.get(r.nodeid)) and compared.change is change]


def change_counts(run: RunResults) -> dict[str, int]:
    counts = Counter(compared.change for compared in run.compared.values())
    return {change.value: counts[change] for change in Change if counts[change]}


def error_causes(run: RunResults) -> list[tuple[str, int]]:
    """One outage is one line, however many results it cost."""
    return Counter(shorten(r.reason, 300) for r in run.records if r.outcome is Outcome.ERROR).most_common()


def scores(run: RunResults) -> Iterator[Scores]:
    for record in run.records:
        for number, experiment in enumerate(experiments_in(record.details), 1):
            name = f"{record.suite}: {record.case_id}"
            if number > 1:  # a Python test may run several
                name += f" {number}"
            yield Scores(name, record.model or NO_MODEL, experiment, record.nodeid)
    for figures in label_scores(run.records):
        yield Scores(figures["suite"], figures["model"] or NO_MODEL, figures)
