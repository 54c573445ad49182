"""The closing summary, as lines with a colour."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from ..core.model.records import Outcome
from ..core.places import shown_path
from ..core.text import aligned, listed, printable, shorten
from ..results.run import RunResults
from ..results.storage.resuming import passed_after_retest
from . import findings, scores
from .figures import model_table, reuse
from .sheets.edits import as_argument

Line = tuple[str, str | None]


def summary(
    run: RunResults, files: Sequence[Path], *, list_failures: bool = False, verbose: bool = False
) -> Iterator[Line]:
    """Yield the closing summary. With `list_failures`, it starts with the failures and errors."""
    failed = [r for r in run.records if list_failures and (r.is_red or r.outcome is Outcome.ERROR)]
    entries = [f"{r.outcome.in_words} {r.nodeid}: {shorten(r.reason, 160)}" for r in failed]
    failures = listed("Failures and errors", entries)
    for text, colour in (*((line, None) for line in failures), *_lines(run, files, verbose=verbose)):
        yield printable(text), colour


def _lines(run: RunResults, files: Sequence[Path], *, verbose: bool) -> Iterator[Line]:
    """Yield the tables, lists, gates, warnings, file names and verdict."""
    plain = [*scores.classification_lines(run), *scores.reprompting_lines(run), *aligned(model_table(run))]
    plain += filter(None, [reuse(run)])
    plain += scores.ranking_in_words(run)
    if not run.only_measures:
        plain += findings.pass_all_in_words(run)
    plain += scores.check_score_lines(run)
    plain += listed("Unstable", [f"{r.nodeid}: {r.passes} of {len(r.samples)}" for r in run.unstable])
    for title, reviewed in findings.reviews(run).items():
        plain += listed(title, [f"{record.nodeid}: {shorten(words, 300)}" for record, words in reviewed])
    plain += listed("Passed after a retest", [f"{r.nodeid}: {r.verdict}" for r in passed_after_retest(run.records)])
    tolerated = [r for r in run.records if r.tolerated and r.xfail is None and r.outcome is Outcome.FAIL]
    plain += listed("Tolerated", [f"{r.nodeid}: {shorten(r.reason, 120)}" for r in tolerated])
    changed = [f"{one.record.nodeid}: {shorten(one.in_words, 200)}" for one in run.changed_replies if one.meaning.signs]
    plain += listed(findings.CHANGED_REPLIES, changed, 5)
    if waiting := findings.needing_review(run):
        plain += listed("Needs review", [f"{r.nodeid}: {shorten(r.reason, 160)}" for r in waiting], 5)
        plain.append(findings.how_to_decide(run, [as_argument(path) for path in files if ".results." in path.name]))
    yield from ((line, None) for line in plain)
    for gate in run.gates:
        title = f"Gate {gate.name} {'passed' if gate.passed else 'FAILED'}{' (partial)' if gate.partial else ''}"
        yield f"{title}: {gate.lines[0]}", "green" if gate.passed else "red"
        details = (*gate.lines[1:], *([gate.figures] if verbose and gate.figures else []), *gate.lists)
        yield from ((f"  {line}", None) for entry in details for line in entry.split("\n"))
    yield from ((f"Warning: {warning}", "yellow") for warning in run.warnings)
    yield from ((f"Wrote {shown_path(path)}", None) for path in files)
    yield findings.verdict_line(run), "green" if run.passed else "red"
