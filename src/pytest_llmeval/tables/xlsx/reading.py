"""Read a workbook into grids, in one pass over each sheet's XML."""

from __future__ import annotations

import re
import zipfile
import zlib
from collections.abc import Iterator
from xml.dom.minidom import Element
from xml.parsers import expat

from ...core.errors import SetupError
from ..grid import Area, Grid, SizeLimit, Table, column_index, holds_error
from . import formats
from .package import Package, Sheet, children, descendants, refuse_doctype

_CHUNK_BYTES = 1 << 20
# Rows that are only formatted can number a million. This drops them many times faster than the parser would.
_EMPTY_ROWS = re.compile(rb'(?:<row [^>]*+>(?:(?<=/>)|(?:<c [^>]*+>(?:(?<=/>)|</c>))*+</row>)(?=<row r="))++')
_ESCAPE = re.compile("(?:_x[0-9A-Fa-f]{4}_)+")
_DAMAGE = (zipfile.BadZipFile, zlib.error, expat.ExpatError, EOFError, LookupError, ValueError, ArithmeticError)
_UNSUPPORTED = (RuntimeError, StopIteration, OSError)  # a password on the zip, a sheet with no part, ...
_OFF = ("0", "false")
_NO_VALUE = "is a formula with no saved value. Open the workbook in Excel or LibreOffice, and save it again."


def read_workbook(data: bytes) -> Table:
    """Read all sheets of a workbook."""
    try:
        book = _Book(Package(data))
        return Table(list(book.grids()))
    except (*_DAMAGE, *_UNSUPPORTED):
        raise SetupError(
            "the file is damaged, or it is not an Excel workbook. Open it in Excel, and save it again as .xlsx."
        ) from None


class _Book:
    """The strings, styles and settings that all sheets of a workbook share."""

    def __init__(self, package: Package) -> None:
        self.package, self.limit = package, SizeLimit()
        root = package.tree(package.workbook)
        flags = {
            name: value
            for element in (*children(root, "workbookPr"), *children(root, "calcPr"))
            for name, value in element.attributes.items()
        }
        self.epoch = formats.epoch_of(flags.get("date1904") in ("1", "true"))
        # XlsxWriter, which pandas uses, saves 0 as the value of every formula, and leaves the sums to Excel.
        self.zero_is_no_value = flags.get("fullCalcOnLoad") == "1" and flags.get("calcId") == "124519"
        self.codes = self._format_codes()
        self.struck_styles = self._struck_styles()
        self.strings: list[str] = []
        self.struck_strings: set[str] = set()  # the numbers of the shared strings that are partly struck through
        for part in package.related(package.workbook, "sharedStrings"):
            _Parser(self, Grid()).read(part)

    def grids(self) -> Iterator[Grid]:
        """Yield each sheet as a grid."""
        for sheet in self.package.sheets():
            grid = Grid(sheet.name, hidden=sheet.hidden)
            _Parser(self, grid).read(sheet.part)
            grid.rows = dict(sorted(grid.rows.items()))
            grid.fill_merges_down(self.limit)
            grid.totals = list(self._totals_rows(sheet))
            yield grid

    def _totals_rows(self, sheet: Sheet) -> Iterator[Area]:
        """Yield the totals rows of a sheet's Excel tables."""
        for table in map(self.package.tree, self.package.related(sheet.part, "table")):
            if table.getAttribute("totalsRowCount") not in ("", "0"):
                area = Area.parse(table.getAttribute("ref"))
                yield area._replace(top=area.bottom)

    def _struck_styles(self) -> set[str]:
        """Return the numbers of the styles whose font is struck through."""
        struck = set()
        for styles in map(self.package.tree, self.package.related(self.package.workbook, "styles")):
            fonts = [font for entries in children(styles, "fonts") for font in children(entries)]
            struck_fonts = {str(index) for index, font in enumerate(fonts) if _is_struck(font)}
            for entries in children(styles, "cellXfs"):
                for index, style in enumerate(children(entries)):
                    if style.getAttribute("fontId") in struck_fonts:
                        struck.add(str(index))
        return struck

    def _format_codes(self) -> dict[str, str]:
        """Return the number format of each style, by the style's number."""
        codes = {}
        for part in self.package.related(self.package.workbook, "styles"):
            styles = self.package.tree(part)
            known = formats.BUILT_IN | {
                int(entry.getAttribute("numFmtId")): entry.getAttribute("formatCode")
                for entries in children(styles, "numFmts")
                for entry in children(entries)
            }
            for entries in descendants(styles, "cellXfs"):
                for index, style in enumerate(children(entries)):
                    codes[str(index)] = known.get(int(style.getAttribute("numFmtId") or 0), "General")
        return codes


class _Parser:
    """Reads a sheet into a grid, or the shared strings into the book."""

    def __init__(self, book: _Book, grid: Grid) -> None:
        self._book, self._grid = book, grid
        self._row, self._column = 0, -1
        self._cell: dict[str, str] = {}
        self._text: list[str] = []
        self._in_text = self._in_phonetics = self._is_formula = self._is_struck = False

    def read(self, part: str) -> None:
        """Parse one part of the workbook."""
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = self._characters, refuse_doctype
        with self._book.package.open(part) as file:
            while chunk := file.read(_CHUNK_BYTES):
                parser.Parse(_EMPTY_ROWS.sub(b"", chunk))
        parser.Parse(b"", True)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        """Handle an opening tag."""
        if ":" in tag:
            tag = tag.partition(":")[2]
        if tag == "c":
            name = attributes.get("r")
            self._column = column_index(name.rstrip("0123456789")) if name else self._column + 1
            self._cell, self._text = attributes, []
            self._is_formula = self._is_struck = False
        elif tag == "v" or tag == "t":
            self._in_text = not self._in_phonetics
        elif tag == "row":
            self._row, self._column = int(attributes.get("r") or self._row + 1), -1
        elif tag == "si" or tag == "is":
            self._text = []
            self._is_struck = False
        elif tag == "strike" and attributes.get("val") not in _OFF:
            self._is_struck = True
        elif tag == "f":
            self._is_formula = True
        elif tag == "rPh":  # the reading of Japanese text, which the cell does not show
            self._in_phonetics = True
        elif tag == "mergeCell":
            self._book.limit.count(0, 10)
            self._grid.merges.append(Area.parse(attributes["ref"]))

    def _characters(self, text: str) -> None:
        """Collect the text of a value."""
        if self._in_text:
            self._text.append(text)

    def _end(self, tag: str) -> None:
        """Handle a closing tag."""
        if ":" in tag:
            tag = tag.partition(":")[2]
        self._in_text = False
        if tag == "c":
            if self._text or self._is_formula:
                self._keep_cell("".join(self._text))
        elif tag == "si":
            self._book.limit.count(0, 1)
            if self._is_struck:
                self._book.struck_strings.add(str(len(self._book.strings)))
            self._book.strings.append(_unescaped("".join(self._text)))
        elif tag == "rPh":
            self._in_phonetics = False

    def _keep_cell(self, stored: str) -> None:
        """Put the cell that has just ended into the grid."""
        kind = self._cell.get("t", "n")
        problem = self._problem(kind, stored)
        text = self._shown(kind, stored) if stored else ""
        if problem:
            self._grid.broken[self._row, self._column] = problem
        elif not text:
            return
        cells = self._grid.rows.setdefault(self._row, [])
        missing = max(0, self._column + 1 - len(cells))
        self._book.limit.count(not cells, missing)
        cells += [""] * missing
        cells[self._column] = "" if problem is _NO_VALUE else text
        is_struck_string = kind == "s" and stored in self._book.struck_strings
        if self._is_struck or is_struck_string or self._cell.get("s") in self._book.struck_styles:
            self._grid.struck.add((self._row, self._column))

    def _problem(self, kind: str, stored: str) -> str | None:
        """Say why the cell has no usable value, or return None."""
        if not self._is_formula:
            return holds_error(stored) if kind == "e" else None
        if kind == "e":
            return f"is a formula that gives {stored}. Fix it."
        is_placeholder = stored == "0" and kind == "n" and self._book.zero_is_no_value
        return _NO_VALUE if is_placeholder or (not stored and kind != "str") else None

    def _shown(self, kind: str, stored: str) -> str:
        """Return the text that the cell shows."""
        if kind == "s":
            return self._book.strings[int(stored)]
        if kind == "b":
            return "TRUE" if stored in ("1", "true") else "FALSE"
        if kind == "n":
            return formats.shown(stored, self._book.codes.get(self._cell.get("s", "0"), "General"), self._book.epoch)
        return re.sub(r"T00:00:00(\.0+)?Z?$", "", stored) if kind == "d" else _unescaped(stored)


def _is_struck(font: Element) -> bool:
    """Return whether a font is struck through."""
    return any(strike.getAttribute("val") not in _OFF for strike in children(font, "strike"))


def _unescaped(text: str) -> str:
    """Decode escapes such as _x000D_, which Excel writes for a carriage return and for what XML forbids."""
    if "_x" not in text:
        return text
    return _ESCAPE.sub(lambda run: bytes.fromhex(re.sub("[_x]", "", run[0])).decode("utf-16-be", "replace"), text)
