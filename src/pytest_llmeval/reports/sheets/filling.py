"""Decides what goes into each cell of a results sheet, for any file format."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from ...core.model.cells import cell_text, header_key
from ...core.model.records import Outcome, Record
from ...results.run import RunResults
from ...tables.csv_file import HEADER_WITHIN, undefused
from ...tables.grid import Grid, trimmed
from ...tables.layout import (
    HUMAN_NOTES,
    HUMAN_VERDICT,
    MODE,
    NOTES,
    OLD_REPLY,
    OUTPUT,
    RESULT,
    SERIAL,
    Layout,
    body_rows,
    headers_of,
    is_serial,
)
from .notes import notes_on, output_of
from .typed import EARLIER, label_of, named, plain, typed_verdict

NOT_RUN = "NOT RUN"
_WIDEST_MERGE = 30
_VERDICT = re.compile(rf"({'|'.join(outcome.in_words for outcome in Outcome)})( \([\w, ]+\))?")


class Filling:
    """Works out the cells that a run writes into one sheet, and the columns that it adds for them."""

    def __init__(self, grid: Grid, header: int) -> None:
        self.grid, self.header = grid, header
        self.headers = headers_of(grid, header)
        # New columns keep clear of a merge that reaches a little beyond the last value.
        beyond = (area.right + 1 - len(self.headers) for area in grid.merges if area.bottom >= header)
        self.headers += [""] * max((count for count in beyond if count < _WIDEST_MERGE), default=0)
        self.kinds: dict[int, str] = {}  # of the columns that are written: OUTPUT, RESULT, ...
        self.added: dict[int, str] = {}  # the headers of those that are new
        self.cells: dict[int, dict[int, str]] = defaultdict(dict)  # by row and column
        self.results: dict[int, int] = {}  # the column of results that each column for a verdict is about
        self.case_rows: list[int] = []
        self._asked: set[tuple[int, int]] = set()  # the row and column of each reply of this run
        self._judged_in_place: set[str] = set()  # the columns that `column:` targets read, which stay as they are

    @classmethod
    def without_records(cls, grid: Grid) -> Filling:
        """Fill a sheet of which nothing ran. It may still hold the verdicts of an earlier run."""
        top = itertools.islice(grid.rows.items(), HEADER_WITHIN)
        header = next((number for number, cells in top if any(cell.endswith(RESULT) for cell in cells)), 0)
        filling = cls(grid, header)
        filling._mark_earlier_verdicts()
        return filling

    @classmethod
    def of(cls, grid: Grid, layout: Layout, rows: Mapping[int, Sequence[Record]], run: RunResults) -> Filling:
        """Fill a sheet with the records of its rows."""
        filling = cls(grid, layout.header)
        prompted = (n for n, _ in body_rows(grid, layout) if any(trimmed(grid.cell(n, i)) for i in layout.prompt))
        filling.case_rows = sorted({*prompted, *rows})
        by_model: dict[str, dict[int, Record]] = defaultdict(dict)
        for number in sorted(rows):
            for record in rows[number]:
                by_model[record.model][number] = record
        filling._write(by_model, run)
        filling._mark_earlier_reviews()
        filling._mark_earlier_verdicts()
        return filling

    def _write(self, by_model: Mapping[str, Mapping[int, Record]], run: RunResults) -> None:
        """Write each model's replies, verdicts and notes."""
        self._number_rows()
        read = {model: _columns_read(model, list(records.values())) for model, records in by_model.items()}
        self._judged_in_place = {header_key(header) for headers in read.values() for header in headers}
        outputs = {model: self._write_replies(model, by_model[model], run) for model in by_model if not read[model]}
        judged = [model for model, records in by_model.items() if not any(r.compare_only for r in records.values())]
        for model, records in by_model.items():
            label = label_of(model, by_model)
            if model in judged:
                has_own = len(judged) > 1 or self._find(named(label, RESULT)) is not None
                prefix = label if has_own else ""
                self._add_human_columns(prefix, self._write_verdicts(prefix, records, outputs.get(model), run))
                if read[model]:
                    self._write_old_replies(label, records, run)
            else:
                self._write_errors(label, records, run, always=not judged)

    def _number_rows(self) -> None:
        """Add serial numbers, unless the sheet has its own."""
        if not any(map(is_serial, self.headers)):
            column = self._column("", SERIAL)
            for serial, row in enumerate(self.case_rows, 1):
                self._put(row, column, str(serial))

    def _write_replies(self, model: str, records: Mapping[int, Record], run: RunResults) -> int:
        """Write a model's replies and return their column."""
        asked = {row: record for row, record in records.items() if record.outcome is not Outcome.SKIPPED}
        column = self._column(model, OUTPUT)
        for row, record in asked.items():
            self._put(row, column, output_of(record))
            self._asked.add((row, column))
        if modes := {row: record.mode for row, record in asked.items() if record.mode}:
            mode_column = self._column(model, MODE)
            for row, mode in modes.items():
                self._put(row, mode_column, mode)
        self._write_old_replies(model, asked, run)
        return column

    def _write_old_replies(self, model: str, records: Mapping[int, Record], run: RunResults) -> None:
        """Write the replies that a model gave in the baseline."""
        compared = {row: run.compared.get(record.nodeid) for row, record in records.items()}
        replies = {row: found.old_reply for row, found in compared.items() if found and found.old_reply}
        if replies or self._find(named(model, OLD_REPLY)) is not None:
            column = self._column(model, OLD_REPLY)
            for row in self.case_rows:
                self._put(row, column, replies.get(row, ""))

    def _add_human_columns(self, prefix: str, result: int) -> None:
        """Add the columns for a person's verdict and notes."""
        if self.header or self.grid.name is None:  # with no header, they could not be found again
            self.results[self._column(prefix, HUMAN_VERDICT)] = result
            self._column(prefix, HUMAN_NOTES)

    def _mark_earlier_reviews(self) -> None:
        """Mark each typed verdict that stands beside a new reply, so that it is not read as one on that reply."""
        headers = dict(enumerate(self.headers)) | self.added
        # The notes show the tool calls, which are part of a reply.
        shown = [c for c, kind in self.kinds.items() if kind == OUTPUT or (kind == NOTES and c not in self.added)]
        for column, header in enumerate(map(plain, self.headers)):
            if header.endswith(plain(HUMAN_VERDICT)):
                own = [c for c in shown if plain(headers[c]).startswith(header.removesuffix(plain(HUMAN_VERDICT)))]
                for row in self.case_rows:
                    typed = typed_verdict(self.grid.cell(row, column))
                    was_asked = any((row, c) in self._asked for c in own)
                    if typed and was_asked and any(self._is_rewritten(row, c) for c in own):
                        self.kinds[column] = HUMAN_VERDICT
                        self._put(row, column, EARLIER + typed)

    def _is_rewritten(self, row: int, column: int) -> bool:
        """Tell whether this run changes the text of a cell."""
        old = self.grid.cell(row, column)
        new = self.cells.get(row, {}).get(column, old)
        return trimmed(new) not in (trimmed(old), trimmed(undefused(old)))

    def _write_verdicts(self, prefix: str, records: Mapping[int, Record], output: int | None, run: RunResults) -> int:
        """Write a model's verdicts and notes, and return the column of the verdicts."""
        result, notes = self._column(prefix, RESULT), self._column(prefix, NOTES)
        for row in self.case_rows:
            record = records.get(row)
            lines = [notes_on(record, run)] if record else []
            was_asked = record and record.outcome is not Outcome.SKIPPED
            if not was_asked and output is not None and self.grid.cell(row, output):
                lines.append("The output is from an earlier run.")
            self._put(row, result, record.verdict if record else NOT_RUN)
            self._put(row, notes, "\n".join(lines))
        return result

    def _write_errors(self, model: str, records: Mapping[int, Record], run: RunResults, *, always: bool) -> None:
        """Write the errors of a model that has no verdicts."""
        errors = {row: record for row, record in records.items() if record.outcome is Outcome.ERROR}
        if errors or always or self._find(named(model, NOTES)) is not None:
            column = self._column(model, NOTES)
            for row in self.case_rows:
                text = notes_on(errors[row], run) if row in errors else ""
                self._put(row, column, f"ERROR: {text}" if text and not text.startswith("ERROR") else text)

    def _mark_earlier_verdicts(self) -> None:
        """Mark the verdicts that this run did not write: those of other targets, and of rows that are no cases."""
        for column, header in enumerate(self.headers):
            if header_key(header).endswith(header_key(RESULT)):
                for row in self.grid.rows:
                    verdict = self.grid.cell(row, column)
                    if row > self.header and column not in self.cells.get(row, ()) and _VERDICT.fullmatch(verdict):
                        self.kinds[column] = RESULT
                        self._put(row, column, EARLIER + verdict)

    def _put(self, row: int, column: int, text: str) -> None:
        """Set a cell, unless it is empty and stays empty."""
        if text or self.grid.cell(row, column) or (row, column) in self.grid.broken:
            self.cells[row][column] = cell_text(text)

    def _find(self, header: str) -> int | None:
        """Return the unused column with this header, if there is one."""
        if header_key(header) in self._judged_in_place:
            return None
        free = [(index, name) for index, name in enumerate(self.headers) if index not in self.kinds]
        exact = (index for index, name in free if name == header)
        alike = (index for index, name in free if plain(name) == plain(header))
        return next(itertools.chain(exact, alike), None)

    def _column(self, model: str, kind: str) -> int:
        """Return a model's column of one kind, and add it if it is missing."""
        header = named(model, kind)
        column = self._find(header)
        if column is None and plain(header) in map(plain, (*self.headers, *self.added.values())):
            return self._column(f"{model} (new)", kind)
        if column is None:
            column = len(self.headers) + len(self.added)
            self.added[column] = header
        self.kinds[column] = kind
        return column


def _columns_read(model: str, records: Sequence[Record]) -> list[str]:
    """Return the headers of the columns that a `column:` target reads its replies from.

    Under a name of its own, such a target shows in replies that took no time and all stand in one column.
    """
    if model.startswith("column:"):
        return [model.removeprefix("column:")]
    answered = [record for record in records if output_of(record)]
    if not answered or any(turn.latency_ms is not None for record in answered for turn in record.turns()):
        return []
    return [name for name in answered[0].vars if all(r.vars.get(name) == output_of(r) for r in answered)]
