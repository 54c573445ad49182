"""The summary sheet of a workbook."""

from __future__ import annotations

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ...core.cells import cell_text
from ...core.records import Outcome, Record
from ...results.run import RunResults, Tally
from ...tables.grid import column_letters
from ...tables.layout import SUMMARY_TITLE
from ...tables.xlsx.editing import Cell
from ...tables.xlsx.styles import Look
from .. import figures, findings
from .filling import Filling

HEADING = Look(bold=True, fill="DDE5F0")
_TITLE = Look(wrap=False, bold=True)
_LINE = Look(wrap=False, stays_text=True)
_LINE_LENGTH = 150
_COLUMNS = (
    "Cases",
    *(outcome.title() for outcome in Outcome),
    "Not run",
    "Pass rate",
    "Mean latency",
    "Tokens",
    "Cost",
)

Line = tuple[Look, Sequence[str | int]]


def summary_cells(
    run: RunResults, records: Sequence[Record], fillings: Sequence[Filling]
) -> dict[int, dict[int, Cell]]:
    return {
        row: {index: Cell(cell_text(v) if isinstance(v, str) else v, look) for index, v in enumerate(values)}
        for row, (look, values) in enumerate(_lines(run, records, fillings), 1)
    }


def _lines(run: RunResults, records: Sequence[Record], fillings: Sequence[Filling]) -> Iterator[Line]:
    yield _TITLE, [SUMMARY_TITLE]
    yield _LINE, [records[0].suite]
    if run.interrupted:
        yield _LINE, ["The run was interrupted."]
    yield from _wrapped(findings.verdict_line(run))
    cases = Counter({filling.grid.name: len(filling.case_rows) for filling in fillings if filling.case_rows})
    yield from _table("Target", records, cases.total())
    if len(cases) > 1:
        for sheet, count in cases.items():
            yield from _table(f"Sheet {sheet}", [record for record in records if record.sheet == sheet], count)
    columns = [
        f"{filling.grid.name}, column {column_letters(column)}: {name}"
        for filling in fillings
        if not filling.header
        for column, name in filling.added.items()
    ]
    gates = [f"{'Passed' if gate.passed else 'Failed'}: {' '.join((*gate.lines, *gate.lists))}" for gate in run.gates]
    for title, texts in (("Added columns", columns), ("Gates", gates), ("Warnings", run.warnings)):
        if texts:
            yield from ((_LINE, []), (_TITLE, [title]))
            yield from (line for text in texts for line in _wrapped(text))


def _wrapped(text: str) -> Iterator[Line]:
    return ((_LINE, [line]) for line in textwrap.wrap(text, _LINE_LENGTH, subsequent_indent="    "))


def _table(title: str, records: Sequence[Record], cases: int) -> Iterator[Line]:
    yield from ((_LINE, []), (HEADING, [title, *_COLUMNS]))
    by_model: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        by_model[record.model].append(record)
    for model, own in by_model.items():
        tally = Tally.of(own)
        counts = [tally.outcomes[outcome] for outcome in Outcome]
        rate = "-" if tally.pass_rate is None else findings.percent(tally.pass_rate)
        usage = (figures.latency(tally.usage), figures.tokens(tally.usage), figures.cost(tally.usage))
        yield Look(stays_text=True), [model, cases, *counts, cases - len(own), rate, *usage]
