"""The closing summary of a run, as lines with a colour."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from ..core.model.records import Outcome
from ..core.places import shown_path
from ..core.text import aligned, listed, printable, shorten
from ..results.run import Change, RunResults
from ..results.storage.resuming import passed_after_retest
from . import findings, first_screen, scores
from .figures import model_table, reuse

Line = tuple[str, str | None]
_SAME_VERDICT = (Change.UNCHANGED, Change.STILL_FAILING, Change.STILL_NEEDS_REVIEW, Change.WORSE)
_COLOURS = {"pass": "green", "fail": "red", "neutral": "yellow"}


def summary(run: RunResults, files: Sequence[Path], *, verbose: bool = False) -> list[Line]:
    """Return the verdict, the counts, the gates, the warnings and what to do next. It is printed last."""
    colour = _COLOURS[first_screen.verdict(run).tone]
    lines: list[Line] = [(first_screen.verdict_line(run), colour), (first_screen.counts_line(run), None)]
    for gate in sorted(run.gates, key=lambda gate: gate.passed):
        main, *rest = first_screen.gate_lines(gate)
        lines.append((f"Gate {gate.name} {first_screen.gate_state(gate)}: {main}", None if gate.passed else "red"))
        lines += ((f"  {line}", None) for line in (*rest, *([gate.figures] if verbose and gate.figures else [])))
    lines += ((f"Warning: {warning}", "yellow") for warning in run.warnings)
    steps = list(first_screen.next_steps(run, files))
    if not steps and not run.interrupted:
        steps = [f"To read the replies, open `{shown_path(path)}`." for path in files if path.name == "report.html"]
    lines += ((f"Next: {step}", None) for step in steps)
    return [(printable(text), colour) for text, colour in lines]


def details(run: RunResults, files: Sequence[Path], *, list_failures: bool = False, verbose: bool = False) -> list[str]:
    """Return the tables and lists that stand above the summary. Statistics are left out unless `verbose` is set."""
    failed = [r for r in run.records if list_failures and (r.is_red or r.outcome is Outcome.ERROR)]
    lines = [
        *listed("Failures and errors", [f"{r.outcome.in_words} {r.nodeid}: {shorten(r.reason, 160)}" for r in failed]),
        *_tables(run, verbose=verbose),
        *_lists(run),
        *(f"Note: {note}" for note in first_screen.gate_notes(run)),
        *(line for gate in run.gates for entry in gate.lists for line in entry.split("\n")),
        *(f"Wrote {shown_path(path)}" for path in files),
    ]
    return [printable(line) for line in lines]


def _tables(run: RunResults, *, verbose: bool) -> Iterator[str]:
    """Yield the figures of each model and check."""
    yield from scores.classification_lines(run)
    yield from scores.reprompting_lines(run)
    yield from aligned(model_table(run))
    yield from filter(None, [reuse(run)])
    yield from scores.ranking_in_words(run)
    if verbose:
        yield from scores.statistics_in_words(run)
    if table := scores.score_table(run, with_intervals=verbose):
        yield from ("", *aligned(table), "")


def _lists(run: RunResults) -> Iterator[str]:
    """Yield the lists of cases that pytest's own output does not show."""
    unstable = [f"{r.nodeid}: passed {r.passes} of {len(r.samples)}" for r in run.unstable]
    yield from listed(findings.UNSTABLE, unstable)
    for title, reviewed in findings.reviews(run).items():
        yield from listed(title, [f"{record.nodeid}: {shorten(words, 300)}" for record, words in reviewed])
    yield from listed("Passed after a retest", [f"{r.nodeid}: {r.verdict}" for r in passed_after_retest(run.records)])
    allowed = (r for r in run.records if r.tolerated and r.xfail is None and r.outcome is Outcome.FAIL)
    unlisted = [r for r in allowed if r.nodeid not in run.compared or run.compared[r.nodeid].is_known_failure]
    yield from listed("Failures that a gate allows", [f"{r.nodeid}: {shorten(r.reason, 120)}" for r in unlisted], 5)
    # A case whose verdict changed is in its gate's lists.
    changed = (one for one in run.changed_replies if run.compared[one.record.nodeid].change in _SAME_VERDICT)
    entries = [f"{one.record.nodeid}: {shorten(one.in_words, 200)}" for one in changed if one.meaning.signs]
    yield from listed(findings.CHANGED_REPLIES, entries, 5)
    yield from listed(
        "Needs review", [f"{r.nodeid}: {shorten(r.reason, 160)}" for r in findings.needing_review(run)], 5
    )
