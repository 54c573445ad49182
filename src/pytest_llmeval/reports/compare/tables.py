"""The figures of a comparison as rows of text, for the terminal and the workbook."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.model.records import Outcome
from ...core.text import aligned, listed, shorten
from ...results.analysis.history import History
from ...results.run import Change
from .. import figures, findings
from ..scores import scores_of_run, table_of


def run_table(history: History) -> list[list[str]]:
    """Return a table with a row for each run and model, header first."""
    outcomes = {"errors": Outcome.ERROR}
    if any(run.results.tally.outcomes[Outcome.NEEDS_REVIEW] for run in history.runs):
        outcomes = {"needs review": Outcome.NEEDS_REVIEW, **outcomes}
    rows = [["run", "model", "pass rate", "passed", *outcomes, "mean latency", "cost"]]
    for run in history.runs:
        for model, tally in run.results.by_model.items():
            rate = findings.pass_rate(tally)
            rows.append(
                [
                    run.name,
                    model or findings.NO_MODEL,
                    findings.percent(rate[0]) if rate else "-",
                    f"{tally.outcomes[Outcome.PASS]:,} of {tally.judged:,}",
                    *(f"{tally.outcomes[outcome]:,}" for outcome in outcomes.values()),
                    figures.latency(tally.usage),
                    figures.cost(tally.usage),
                ]
            )
    return rows


def score_table(history: History) -> list[list[str]]:
    """Return a table with a row for each run, check and model, header first. It is empty without scores."""
    names, scores = ["run"], []
    for index, run in enumerate(history.runs):
        for score in scores_of_run(history, index):
            names.append(run.name)
            scores.append(score)
    return [[name, *row] for name, row in zip(names, table_of(scores), strict=False)]


def step_lines(history: History) -> Iterator[str]:
    """Yield a line for each run after the first, which counts its changes."""
    for index in range(1, len(history.runs)):
        changes = ", ".join(f"{count:,} {mark}" for mark, count in history.counts(index).items())
        yield f"From {history.runs[index - 1].name} to {history.runs[index].name}: {changes}"


def summary_lines(history: History) -> Iterator[str]:
    """Yield what `llmeval compare` prints."""
    yield from aligned(run_table(history))
    yield from step_lines(history)
    last = len(history.runs) - 1
    regressed = [case.latest.nodeid for case in history.cases if Change.REGRESSED in case.marks(last)]
    yield from listed(f"Regressed in {history.runs[last].name}", regressed)
    changed = [f"{one.record.nodeid}: {shorten(one.in_words, 200)}" for one in history.changed_replies(last)]
    yield from listed(findings.CHANGED_REPLIES, changed, 10)
    yield from (f"Warning: {warning}" for warning in history.warnings())
