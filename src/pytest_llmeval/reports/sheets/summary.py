"""The summary sheet of a workbook."""

from __future__ import annotations

import dataclasses
import itertools
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ...core.model.cells import cell_text
from ...core.model.records import Record
from ...core.text import shorten
from ...results.baseline.differences import reason_for_change
from ...results.run import RunResults, Tally
from ...tables.grid import column_letters
from ...tables.layout import SUMMARY_TITLE
from ...tables.xlsx.editing import Cell
from ...tables.xlsx.styles import Look
from .. import figures, findings, first_screen
from ..breakdown import by_column
from ..scores import ranking_in_words, score_table
from .filling import Filling

HEADING = Look(bold=True, fill="DDE5F0")
_TITLE = Look(wrap=False, bold=True, stays_text=True)
_LINE = Look(wrap=False, stays_text=True)
_LINE_LENGTH = 130
_MOST_LISTED = 200
_FIGURES = Look(stays_text=True)
_AFTER_THE_COUNTS = ("Not run", "Pass rate", "Mean latency", "Tokens", "Cost")

Line = tuple[Look, Sequence[str | int]]


def summary_cells(
    run: RunResults, records: Sequence[Record], fillings: Sequence[Filling]
) -> dict[int, dict[int, Cell]]:
    """Return the cells of the summary sheet, by row and column."""
    return {
        row: {index: Cell(cell_text(v) if isinstance(v, str) else v, look) for index, v in enumerate(values)}
        for row, (look, values) in enumerate(_lines(run, records, fillings), 1)
    }


def _lines(run: RunResults, records: Sequence[Record], fillings: Sequence[Filling]) -> Iterator[Line]:
    """Yield the rows of the summary sheet."""
    yield _TITLE, [SUMMARY_TITLE]
    yield _LINE, [records[0].file]
    yield from _first_screen(run, is_whole=len(records) == len(run.records))
    cases = Counter({filling.grid.name: len(filling.case_rows) for filling in fillings if filling.case_rows})
    yield from _table(run, "Target", records, cases.total())
    if len(cases) > 1:
        for sheet, count in cases.items():
            yield from _table(run, f"Sheet {sheet}", [record for record in records if record.sheet == sheet], count)
    yield from _section("Newly failing", _newly_failing(run, records))
    own = dataclasses.replace(run, attempts=list(records))
    yield from _section("Needs review", [f"{_name(r)}: {shorten(r.reason, 300)}" for r in findings.needing_review(own)])
    yield from _breakdowns(run, records)
    if scores := score_table(own, with_intervals=False):
        yield from ((_LINE, []), (HEADING, [name.capitalize() for name in scores[0]]))
        yield from ((_FIGURES, row) for row in scores[1:])
    yield from _section("Ranking", list(ranking_in_words(own)))
    for title, reviewed in findings.reviews(own).items():
        yield from _section(title, [f"{_name(record)}: {words}" for record, words in reviewed])
    changed = (one for one in run.changed_replies if one.record.suite == records[0].suite)
    yield from _section(findings.CHANGED_REPLIES, [f"{_name(one.record)}: {one.in_words}" for one in changed])
    columns = [
        f"{filling.grid.name}, column {column_letters(column)}: {name}"
        for filling in fillings
        if not filling.header
        for column, name in filling.added.items()
    ]
    yield from _section("Added columns", columns)
    yield from _section("Notes on the gates", first_screen.gate_notes(run))
    yield from _section("Warnings", run.warnings)


def _first_screen(run: RunResults, *, is_whole: bool) -> Iterator[Line]:
    """Yield the run's verdict, counts and gates, and what to do next."""
    yield from _wrapped(first_screen.verdict_line(run), _TITLE)
    yield from _wrapped(first_screen.counts_line(run))
    if not is_whole:
        yield _LINE, ["These counts are for the whole run. The tables below are for this file alone."]
    for gate in run.gates:
        lines = " ".join(first_screen.gate_lines(gate))
        yield from _wrapped(f"Gate {gate.name} {first_screen.gate_state(gate)}: {lines}")
    for step in first_screen.next_steps(run):
        yield from _wrapped(f"Next: {step}")


def _section(title: str, texts: Sequence[str]) -> Iterator[Line]:
    """Yield a title and its sentences, or nothing if there are none."""
    if texts:
        yield from ((_LINE, []), (_TITLE, [title]))
        yield from (line for text in texts[:_MOST_LISTED] for line in _wrapped(text))
    if len(texts) > _MOST_LISTED:
        yield _LINE, [f"and {len(texts) - _MOST_LISTED:,} more, in report.html"]


def _newly_failing(run: RunResults, records: Sequence[Record]) -> list[str]:
    """Return a sentence for each case that is newly failing."""
    texts = []
    for record in records:
        if first_screen.standing_of(record, run) is first_screen.Standing.NEWLY_FAILING:
            compared = run.compared[record.nodeid]
            before = f"{compared.was} on the control" if compared.is_control else f"was {compared.was}"
            change = f"{before}, now {record.verdict}" if compared.was else f"a new case, {record.verdict}"
            reason = shorten(reason_for_change(record, compared), 300)
            texts.append(f'{_name(record)}, "{shorten(record.prompt)}": {change}. {reason}')
    return texts


def _name(record: Record) -> str:
    """Name a record by its sheet, row and model."""
    number = f" ({record.number})" if record.number else ""
    return f"{record.sheet}, row {record.row}{number}, on {record.model}"


def _breakdowns(run: RunResults, records: Sequence[Record]) -> Iterator[Line]:
    """Yield a table of pass rates for each of the sheet's own columns, such as Category."""
    models = list(dict.fromkeys(record.model for record in records if not record.compare_only))
    standings = first_screen.standings_in(run)
    for breakdown in by_column(record for record in records if not record.compare_only):
        yield from ((_LINE, []), (HEADING, [breakdown.column, "Target", *map(str.capitalize, standings), "Pass rate"]))
        for group, model in itertools.product(breakdown.groups, models):
            counted = first_screen.counts(run, (record for record in group.records if record.model == model))
            yield _FIGURES, [group.name, model, *(counted[one] for one in standings), _pass_rate(group.tally(model))]


def _pass_rate(tally: Tally) -> str:
    """Format a pass rate."""
    return "-" if tally.pass_rate is None else findings.percent(tally.pass_rate)


def _wrapped(text: str, look: Look = _LINE) -> Iterator[Line]:
    """Break a sentence into rows."""
    return ((look, [line]) for line in textwrap.wrap(text, _LINE_LENGTH, subsequent_indent="    "))


def _table(run: RunResults, title: str, records: Sequence[Record], cases: int) -> Iterator[Line]:
    """Yield a table of outcomes and usage by model."""
    standings = first_screen.standings_in(run)
    yield from ((_LINE, []), (HEADING, [title, "Cases", *map(str.capitalize, standings), *_AFTER_THE_COUNTS]))
    by_model: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        by_model[record.model].append(record)
    for model, own in by_model.items():
        tally, counted = Tally.of(own), first_screen.counts(run, own)
        usage = (figures.latency(tally.usage), figures.tokens(tally.usage), figures.cost(tally.usage))
        yield (
            _FIGURES,
            [model, cases, *(counted[one] for one in standings), cases - len(own), _pass_rate(tally), *usage],
        )
