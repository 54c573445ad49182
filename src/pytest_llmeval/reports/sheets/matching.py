"""Finds the record that a row of a results sheet shows, though the rows were sorted or the file was renamed."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence

from ...core.errors import SetupError
from ...core.model.cells import cell_text
from ...core.model.records import Record
from ...tables.csv_file import defused, undefused
from ...tables.grid import trimmed
from ...tables.layout import NOTES, OUTPUT
from .notes import output_of, tool_lines
from .resaved import is_resaved_as, may_be_rewritten
from .typed import ReviewRow, label_of, named, plain


class RecordFinder:
    """Finds rows among one run's records. A row must show the record's prompt, checks and reply."""

    def __init__(self, records: Sequence[Record]) -> None:
        self._by_cell: dict[str, list[Record]] = defaultdict(list)
        self._models: dict[tuple[str, str | None], set[str]] = defaultdict(set)
        texts = [list(_defining_cells(record).values()) for record in records]
        counts = Counter(text for own in texts for text in own)
        for record, own in zip(records, texts, strict=True):
            steady = (text for text in own if text and not may_be_rewritten(text))
            rarest = min(steady, key=counts.__getitem__, default="")  # few others will have to be ruled out
            self._by_cell[rarest].append(record)
            self._models[record.suite, record.sheet].add(record.model)
        self._judged = {(record.suite, record.sheet, record.model) for record in records if not record.compare_only}

    def find(self, row: ReviewRow) -> Record:
        """Return the record that a row shows, or raise SetupError with the reason why there is none."""
        cells = {header: squeezed(text) for header, text in row.cells.items()}
        candidates = [record for text in {"", *cells.values()} for record in self._by_cell.get(text, ())]
        candidates = [
            record for record in candidates if self._is_under(row.prefix, record) and _has_case(cells, record)
        ]
        if not candidates:
            raise SetupError(
                "the run has no result with this row's prompt and checks. To change those, edit the suite and run it."
            )
        candidates = [record for record in candidates if _has_reply(row, cells, record)]
        if not candidates:
            raise SetupError("the reply here is not the one that the run recorded.")
        likeness = [_likeness(row, cells, record) for record in candidates]
        if likeness.count(max(likeness)) > 1:
            raise SetupError("several results look like this row. Give the suite an `ID` column, and run it again.")
        return candidates[likeness.index(max(likeness))]

    def _is_under(self, prefix: str, record: Record) -> bool:
        """Tell whether the columns with this prefix belong to the record's model."""
        models = self._models[record.suite, record.sheet]
        judged = {model for model in models if (record.suite, record.sheet, model) in self._judged}
        if not prefix:
            return judged == {record.model}
        return record.model in judged and prefix.removesuffix("(new)") == plain(label_of(record.model, models))


def squeezed(text: object) -> str:
    """Return a cell's text without the spacing that a spreadsheet program may change, or a CSV's leading `'`."""
    return " ".join(undefused(trimmed(cell_text(str(text)))).split())


def _defining_cells(record: Record) -> dict[str, str]:
    """Return the cells that define a case, without its number, which may be a formula that counts the rows."""
    layout = record.layout or {}
    headers = (*layout.get("with_role", ()), *layout.get("in_template", ()))
    cells = {header: squeezed(record.vars.get(header, "")) for header in headers}
    return {header: text for header, text in cells.items() if header != layout.get("number")}


def _has_case(cells: dict[str, str], record: Record) -> bool:
    """Tell whether a row has the record's prompt and checks.

    A header of two rows, or one that was renamed, is not found by its name.
    """
    for header, text in _defining_cells(record).items():
        if header in cells and not is_resaved_as(text, cells[header]):
            return False
        if text and header not in cells and not any(is_resaved_as(text, cell) for cell in cells.values()):
            return False
    return True


def _has_reply(row: ReviewRow, cells: dict[str, str], record: Record) -> bool:
    """Tell whether a row shows the record's reply and tool calls."""
    reply = cell_text(output_of(record))
    own = {plain(named(model, OUTPUT)) for model in (record.model, f"{record.model} (new)")}
    # A `column:` target has no column of its own.
    shown = [text for header, text in cells.items() if plain(header) in own] or cells.values()
    spellings = {squeezed(reply), squeezed(defused(reply))}
    if not any(is_resaved_as(written, cell) for written in spellings for cell in shown):
        return False
    notes = squeezed(row.cell(NOTES))
    return all(squeezed(line) in notes for turn in record.shown_sample.turns for line in tool_lines(turn))


def _likeness(row: ReviewRow, cells: dict[str, str], record: Record) -> tuple[bool, int, bool, bool]:
    """Return a sort key that tells apart the results of rows with the same prompt, checks and reply."""
    pairs = [(squeezed(value), cells.get(header, "")) for header, value in record.vars.items()]
    same_cells = sum(itertools.starmap(is_resaved_as, pairs))
    return record.sheet == row.sheet, same_cells, record.row == row.row, all(own == found for own, found in pairs)
