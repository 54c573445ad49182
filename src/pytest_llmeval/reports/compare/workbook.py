"""compare.xlsx: a row for each case, with the runs' replies side by side and the changed words marked."""

from __future__ import annotations

import difflib
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Alignment, Color, Font, PatternFill
from openpyxl.worksheet.page import PageMargins
from openpyxl.worksheet.properties import PageSetupProperties

from ...core.files import unused_backup_of, write_atomically
from ...core.model.cells import cell_text
from ...core.model.records import Record
from ...core.text import UNSPACED
from ...results.analysis.history import NOT_RUN, REPLY_CHANGED, CaseHistory, History, Step
from ...tables.grid import column_letters
from ...tables.layout import is_added_header
from ...tables.xlsx.sizing import SIDE_MARGIN, pages_across, row_height, text_width
from .tables import run_table, score_table, step_lines

# Each takes the space after it. Scripts without spaces are compared a character at a time.
_TOKEN = re.compile(rf"(?:^\s+)?(?:[^\W{UNSPACED}]+|\S)\s*")
_MOST_PAIRS = 1_000_000  # of tokens to match. Past it, all between the first and the last difference counts as changed
_ADDED = InlineFont(rFont="Calibri", sz=11, b=True, u="single", color=Color("FF1F4FBF"))
_REMOVED = InlineFont(rFont="Calibri", sz=11, b=True, strike=True, color=Color("FFB4232A"))
_ADDED_THEN_REMOVED = InlineFont(rFont="Calibri", sz=11, b=True, u="single", strike=True, color=Color("FFB4232A"))
_FONTS = {(True, False): _ADDED, (False, True): _REMOVED, (True, True): _ADDED_THEN_REMOVED}
_WRAPPED = Alignment(wrap_text=True, vertical="top")
_BOLD, _HEADING_FILL = Font(name="Calibri", size=11, bold=True), PatternFill("solid", fgColor="DDE5F0")
_FILLS = {
    "PASS": PatternFill("solid", fgColor="DFF2E3"),
    "FAIL": PatternFill("solid", fgColor="FADDDD"),
    "NEEDS_REVIEW": PatternFill("solid", fgColor="E8E0FA"),
    "ERROR": PatternFill("solid", fgColor="FFF0C8"),
}
_READ_AS_AN_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")


def _shared(own: list[str], other: list[str]) -> set[int]:
    """Return the indexes of the tokens in `own` that match tokens in `other`."""
    start = _alike_at_start(own, other)
    end = _alike_at_start(own[start:][::-1], other[start:][::-1])
    shared = {*range(start), *range(len(own) - end, len(own))}
    own_middle, other_middle = own[start : len(own) - end], other[start : len(other) - end]
    if len(own_middle) * len(other_middle) <= _MOST_PAIRS:
        for block in difflib.SequenceMatcher(None, own_middle, other_middle).get_matching_blocks():
            shared.update(range(start + block.a, start + block.a + block.size))
    return shared


def _alike_at_start(own: list[str], other: list[str]) -> int:
    """Count the tokens that two lists share at their start."""
    pairs = zip(own, other, strict=False)
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))


class _Column(NamedTuple):
    """A header, and its column's width in characters."""

    header: str
    width: int


class _Value(NamedTuple):
    """A cell's text and colour."""

    text: str | CellRichText
    fill: PatternFill | None = None


class _Sheet:
    """Writes a worksheet row by row. Its header stays in view, and is printed on each page."""

    def __init__(self, book: Workbook, title: str, columns: Sequence[_Column]) -> None:
        self._widths = {index: column.width for index, column in enumerate(columns)}
        self._rows = 0
        self._sheet: Any = book.create_sheet(title)
        for index, width in self._widths.items():
            self._sheet.column_dimensions[column_letters(index)].width = width
        self._sheet.freeze_panes = "B2"
        self._sheet.print_title_rows = "1:1"
        self._sheet.page_setup.orientation = "landscape"
        self._sheet.page_setup.fitToHeight = 0
        self._sheet.page_setup.fitToWidth = pages = pages_across(self._widths.values())
        self._sheet.page_setup.pageOrder = "overThenDown"
        self._sheet.page_margins = PageMargins(left=SIDE_MARGIN, right=SIDE_MARGIN)
        self._sheet.print_options.headings = pages > 1
        self._sheet.sheet_properties.pageSetUpPr = PageSetupProperties(fitToPage=True)
        self.add_row([_plain(column.header)._replace(fill=_HEADING_FILL) for column in columns], _BOLD)

    def add_row(self, values: Sequence[_Value], font: Font | None = None) -> None:
        """Append a row of wrapped cells."""
        self._rows += 1
        texts = {index: str(value.text) for index, value in enumerate(values)}
        self._sheet.row_dimensions[self._rows].height = row_height(texts, self._widths)
        cells = [self._cell(value) for value in values]
        for cell in cells:
            cell.alignment = _WRAPPED
            if font:
                cell.font = font
        self._sheet.append(cells)

    def add_line(self, text: str) -> None:
        """Append a sentence, which runs on over the cells to its right."""
        self._rows += 1
        self._sheet.append([self._cell(_plain(text))])

    def offer_filters(self) -> None:
        """Put filter buttons on the header."""
        self._sheet.auto_filter.ref = f"A1:{column_letters(len(self._widths) - 1)}{self._rows}"

    def _cell(self, value: _Value) -> Any:
        """Make a cell that holds its value as text."""
        cell = WriteOnlyCell(self._sheet)
        if value.text:
            cell.value = value.text
            cell.data_type = "s"  # also where it reads like a formula or an error value
        if value.fill:
            cell.fill = value.fill
        return cell


def write_workbook(history: History, path: Path) -> None:
    """Write compare.xlsx. An existing file may hold someone's notes, so it is kept under another name."""
    book = Workbook(write_only=True)
    own = _own_columns(history)
    cases = _Sheet(book, "Cases", _case_columns(history, own))
    for case in sorted(history.cases, key=lambda case: -case.change_of_meaning):
        cases.add_row(list(_case_values(case, own)))
    cases.offer_filters()

    runs = _table_sheet(book, "Runs", run_table(history))
    for line in ("", *step_lines(history), *history.warnings()):
        runs.add_line(line)
    if scores := score_table(history):
        _table_sheet(book, "Scores", scores)

    contents = io.BytesIO()
    book.save(contents)
    if path.exists():
        path.rename(unused_backup_of(path))
    write_atomically(path, contents.getvalue())


def _table_sheet(book: Workbook, title: str, table: Sequence[Sequence[str]]) -> _Sheet:
    """Add a worksheet that holds a table, header first."""
    header, *rows = table
    sheet = _Sheet(book, title, [_Column(name.capitalize(), 24) for name in header])
    for row in rows:
        sheet.add_row([_plain(text) for text in row])
    return sheet


def _own_columns(history: History) -> list[_Column]:
    """Return the columns of the tester's sheets, such as Category, without those that only repeat an id or prompt."""
    widths: dict[str, int] = {}
    wanted = set()
    for record in (case.latest for case in history.cases):
        for header, text in _own_cells(record).items():
            widths[header] = max(widths.get(header, 0), text_width(text), text_width(header))
            if text.strip() not in ("", record.case_id, record.prompt.strip()):
                wanted.add(header)
    return [_Column(header, min(width + 4, 36)) for header, width in widths.items() if header in wanted]


def _own_cells(record: Record) -> dict[str, str]:
    """Return the cells of a sheet's row by header, without those that an earlier run added."""
    cells = record.vars.items() if record.layout else ()
    return {header: "" if value is None else str(value) for header, value in cells if not is_added_header(header)}


def _case_columns(history: History, own: Sequence[_Column]) -> list[_Column]:
    """Return the columns of the Cases sheet. One of the tester's that has the name of one of ours is renamed."""
    first, last = [_Column("Case", 22), _Column("Model", 14), _Column("Prompt", 36)], list(_run_columns(history))
    ours = {column.header for column in (*first, *last)}
    renamed = (_Column(f"{header} (from the sheet)" if header in ours else header, width) for header, width in own)
    return [*first, *renamed, *last]


def _run_columns(history: History) -> Iterator[_Column]:
    """Yield the columns for the runs' results, changes and replies."""
    names = [run.name for run in history.runs]
    yield from (_Column(f"{name} Result", 16) for name in names)
    for name in names[1:]:
        # With two runs there is one change, and no need to say whose.
        whose = f"{name} " if len(names) > 2 else ""
        yield from (_Column(f"{whose}Change", 13), _Column(f"{whose}Reply Changed", 11))
    yield from (_Column(f"{name} Reply", 55) for name in names)
    yield from (_Column("What Changed", 36), _Column("Latest Reason", 36), _Column("Place", 26))


def _case_values(case: CaseHistory, own: Sequence[_Column]) -> Iterator[_Value]:
    """Yield one case's cells for the Cases sheet."""
    latest = case.latest
    models = dict.fromkeys(step.record.model for step in case.steps if step)
    yield from map(_plain, (latest.case_id or latest.nodeid, ", ".join(models), latest.prompt))
    cells = _own_cells(latest)
    yield from (_plain(cells.get(column.header, "")) for column in own)
    for step in case.steps:
        yield _Value(step.record.verdict, _FILLS.get(step.record.outcome)) if step else _Value(NOT_RUN)
    for index in range(1, len(case.steps)):
        marks = case.marks(index)
        yield _Value(", ".join(mark for mark in marks if mark != REPLY_CHANGED))
        yield _Value("yes" if REPLY_CHANGED in marks else "no")
    for step in case.steps:
        yield _reply(case, step) if step else _Value("")
    changes = "\n".join(step.changed.in_words for step in case.steps if step and step.changed)
    yield from map(_plain, (changes, latest.reason, latest.place))


def _reply(case: CaseHistory, step: Step) -> _Value:
    """Return a reply, with marks on the words that are new in it and on those that the next run dropped."""
    before = case.before(step) if step.reply_changed else None
    after = next((later for later in case.steps if later and later.reply_changed and case.before(later) is step), None)
    if before is None and after is None:
        return _plain(step.said)
    tokens = _TOKEN.findall(cell_text(step.said))
    marks = zip(_missing_from(before, tokens), _missing_from(after, tokens), strict=True)
    parts: list[str | TextBlock] = []
    for mark, group in itertools.groupby(zip(tokens, marks, strict=True), key=lambda pair: pair[1]):
        text = _escaped("".join(token for token, _ in group))
        parts.append(TextBlock(_FONTS[mark], text) if any(mark) else text)
    return _Value(CellRichText(parts)) if any(isinstance(part, TextBlock) for part in parts) else _plain(step.said)


def _missing_from(other: Step | None, tokens: Sequence[str]) -> list[bool]:
    """Tell for each token of a reply whether another run's reply lacks it."""
    if other is None:
        return [False] * len(tokens)
    theirs = _TOKEN.findall(cell_text(other.said))
    shared = _shared([token.strip() for token in tokens], [token.strip() for token in theirs])
    return [index not in shared for index in range(len(tokens))]


def _plain(text: str) -> _Value:
    """Return a text with no marks."""
    return _Value(_escaped(cell_text(text)))


def _escaped(text: str) -> str:
    """Escape what Excel would read as a character code."""
    return _READ_AS_AN_ESCAPE.sub("_x005F_", text)
