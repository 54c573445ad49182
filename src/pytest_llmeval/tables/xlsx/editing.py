"""Change the cells, widths and view of one sheet, and leave the rest of its XML as it is."""

from __future__ import annotations

import bisect
import html
import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple
from xml.dom.minidom import Element

from ..grid import MAX_COLUMNS, Area, cell_name, column_index
from .package import Package, Sheet, add, children, descendants, parse, section, serialise, set_text
from .sizing import SIDE_MARGIN, has_print_settings, pages_across, repeat_on_each_page
from .styles import Look, Styles

_FORMULA = re.compile(r"(?s)<(\w+:|)f\b([^>]*?)(?:/>|>(.*?)</\1f>)")
_ATTRIBUTE = re.compile(r"""(\w+)=["']([^"']*)""")
SPANNING = re.compile(rb"""\st=["'](?:shared|array)["']""")


class SpanningFormulas:
    """Repairs the formulas in the cells of one sheet, which must be passed in order.

    A formula that was filled down is stored once, in its first cell. Excel asks to repair a file in which that first
    cell was overwritten. An array formula would show its own values in place of ours.
    """

    def __init__(self, is_overwritten: Callable[[Area], bool]) -> None:
        self._is_overwritten = is_overwritten
        self._lost: dict[str, tuple[str, str]] = {}  # by the group's number: its first cell, and the formula there

    def repaired(self, cell: str, content: str) -> str:
        """Return the XML inside a cell, with its formula made independent of any cell that we overwrite."""
        found = _FORMULA.search(content)
        if not found:
            return content
        prefix, attributes, formula = found[1], dict(_ATTRIBUTE.findall(found[2])), found[3]
        kind = attributes.get("t")
        if kind == "array" and self._is_overwritten(Area.parse(attributes.get("ref", cell))):
            return content.replace(found[0], "")
        if kind == "shared" and formula and self._is_overwritten(Area.parse(cell)):
            self._lost[attributes["si"]] = (cell, html.unescape(formula))
        elif kind == "shared" and not formula and attributes["si"] in self._lost:
            own = html.escape(_moved(*self._lost[attributes["si"]], to=cell), quote=False)
            return content.replace(found[0], f"<{prefix}f>{own}</{prefix}f>")
        return content


def _moved(origin: str, formula: str, to: str) -> str:
    """Return a formula as it reads when it is copied from `origin` to another cell."""
    from openpyxl.formula.translate import Translator

    return str(Translator(f"={formula}", origin).translate_formula(to)).removeprefix("=")


_ORDER = (
    *("sheetPr", "dimension", "sheetViews", "sheetFormatPr", "cols", "sheetData", "sheetCalcPr", "sheetProtection"),
    *("protectedRanges", "scenarios", "autoFilter", "sortState", "dataConsolidate", "customSheetViews", "mergeCells"),
    *("phoneticPr", "conditionalFormatting", "dataValidations", "hyperlinks", "printOptions", "pageMargins"),
    "pageSetup",
)
_DATA_START = re.compile(rb"<(\w+:|)sheetData\s*(/?)>")
_HIDDEN_MARKUP = re.compile(rb"(?s)<!--.*?-->|<!\[CDATA\[(.*?)]]>")
_ROW_NUMBER = re.compile(r"""\sr=["'](\d+)""")
_COLUMN = re.compile(r"""\sr=["']([A-Z]+)""")
_STYLE = re.compile(r"""\ss=["'](\d+)["']""")
_SPANS = re.compile(r"""\sspans=["'][^"']*["']""")
_HEIGHT = re.compile(r"""\sht=["']([\d.]+)["']""")
_FIXED_HEIGHT = re.compile(r"""customHeight=["'](1|true)""")
_DEFAULT_WIDTH = 9
_ROOM_TO_FREEZE = 8  # at most this many rows are frozen, because more would fill a small screen


class Cell(NamedTuple):
    """The value and the style to write into one cell."""

    value: str | int | None  # None keeps the cell's value, and applies the look only if the cell has no style
    look: Look = Look()
    like: int | None = None  # copy the style of this column's cell instead, if that cell has one


def blank_sheet(package: Package, row_count: int) -> str:
    """Return the XML of a sheet with this many empty rows."""
    rows = "".join(f'<row r="{number}"/>' for number in range(1, row_count + 1))
    return f'<worksheet xmlns="{package.namespace}"><sheetData>{rows}</sheetData></worksheet>'


def ask_for_recalculation(package: Package) -> None:
    """Make Excel recalculate on opening, since the tester's formulas may count our cells."""
    # Excel rebuilds this part, and reports damage if it lists a cell that we replaced
    package.remove_parts("calcChain")
    calculation = package.section("calcPr")
    if calculation.getAttribute("fullCalcOnLoad") != "1":
        calculation.setAttribute("fullCalcOnLoad", "1")
        calculation.setAttribute("calcId", "0")


class SheetEditor:
    """Changes one sheet. The rows stay bytes, because a tree of them would take many times the memory."""

    def __init__(self, package: Package, styles: Styles, sheet: Sheet) -> None:
        self._package, self._styles, self._name, self._part = package, styles, sheet.name, sheet.part
        xml = package.read(sheet.part)
        self._xml = xml = _HIDDEN_MARKUP.sub(lambda found: _escaped((found[1] or b"").decode()).encode(), xml)
        start = _DATA_START.search(xml)
        if not start:
            raise ValueError(f"{sheet.part} has no cells")
        self._prefix = p = start[1].decode()
        self._start, closing = start.end(), f"</{p}sheetData>".encode()
        self._end = self._start if start[2] else xml.rindex(closing)
        tail = xml[self._end :].removeprefix(closing)
        self._root = parse(xml[: start.start()] + f"<{p}sheetData/>".encode() + tail)
        self._row_pattern = re.compile(rf"(?s)<{p}row\b([^>]*?)(?:/>|>(.*?)</{p}row>)".encode())
        self._cell_pattern = re.compile(rf"(?s)<{p}c\b([^>]*?)(/>|>.*?</{p}c>)")

    def save(self, cells: Mapping[int, Mapping[int, Cell]], heights: Mapping[int, float] | None = None) -> None:
        """Write cells, given by row and column, into rows that exist.

        A row grows to its height, in points, unless someone has fixed its height.
        """
        right = max(max(row, default=0) for row in cells.values())
        if right >= MAX_COLUMNS:
            raise ValueError("a sheet has no room for more columns")
        written = _Written(cells)
        self._unmerge(written)
        for dimension in children(self._root, "dimension"):
            area = Area.parse(dimension.getAttribute("ref"))
            dimension.setAttribute("ref", str(area._replace(right=max(area.right, right))))
        head, _, tail = serialise(self._root).partition(f"<{self._prefix}sheetData/>".encode())
        xml = io.BytesIO()
        xml.write(head + f"<{self._prefix}sheetData>".encode())
        xml.writelines(self._edited_rows(cells, heights or {}, SpanningFormulas(written.overlaps)))
        xml.write(f"</{self._prefix}sheetData>".encode() + tail)
        self._package.write(self._part, xml.getvalue())

    def chosen_width(self, column: int) -> float | None:
        """Return a column's width in characters, if someone has set it or hidden the column."""
        entry = self._column_entry(column)
        if entry and {entry.getAttribute("customWidth"), entry.getAttribute("hidden")} & {"1", "true"}:
            return float(entry.getAttribute("width") or 0) or _DEFAULT_WIDTH
        return None

    def set_width(self, column: int, width: float) -> None:
        """Set a column's width in characters."""
        columns, number = self._section("cols"), column + 1
        own = add(columns, "col", min=number, max=number, width=max(width, _DEFAULT_WIDTH), customWidth=1)
        if (shared := self._column_entry(column)) is not own and shared:
            attributes = dict(shared.attributes.items())
            for low, high in ((int(attributes["min"]), number - 1), (number + 1, int(attributes["max"]))):
                if low <= high:
                    add(columns, "col", **attributes | {"min": low, "max": high})
            if "style" in attributes:
                own.setAttribute("style", attributes["style"])
            columns.removeChild(shared)
        for entry in sorted(children(columns), key=lambda entry: int(entry.getAttribute("min"))):
            columns.appendChild(entry)

    def freeze(self, header: int) -> None:
        """Freeze the rows down to the header, unless the sheet has panes already."""
        windows = self._package.section("bookViews")
        if not children(windows):  # a sheet's view must belong to a workbook view
            add(windows, "workbookView")
        views = self._section("sheetViews")
        view = next(iter(children(views)), None) or add(views, "sheetView", workbookViewId=0)
        if header <= _ROOM_TO_FREEZE and not children(view, "pane"):
            view.setAttribute("topLeftCell", "A1")
            pane = section(view, "pane")
            settings = {"ySplit": str(header), "topLeftCell": f"A{header + 1}", "activePane": "bottomLeft"}
            for name, value in {**settings, "state": "frozen"}.items():
                pane.setAttribute(name, value)

    def filter(self, area: Area, added: Mapping[int, str]) -> None:
        """Put filter buttons on the header of this area.

        Excel refuses a filter that overlaps a table. A table has its own filter, so the table is extended by the
        `added` columns.
        """
        tables = [self._package.tree(part) for part in self._package.related(self._part, "table")]
        for table in tables:
            own = Area.parse(table.getAttribute("ref"))
            is_alone = len(tables) == 1 and not table.hasAttribute("tableType")
            if is_alone and added and (own.top, own.right + 1) == (area.top, min(added)):
                _extend_table(table, added)
        if not tables:
            element = self._section("autoFilter")
            own = Area.parse(element.getAttribute("ref")) if element.hasAttribute("ref") else area
            wider = own._replace(right=max(own.right, area.right), bottom=max(own.bottom, area.bottom))
            element.setAttribute("ref", str(wider))

    def offer_choices(self, area: Area, choices: Sequence[str]) -> None:
        """Give the cells a drop-down, unless some of them have a rule already: Excel allows one for each."""
        rules = self._section("dataValidations")
        taken = " ".join(rule.getAttribute("sqref") for rule in children(rules))
        if any(area.overlaps(Area.parse(reference)) for reference in re.findall(r"[A-Z]+\d+(?::[A-Z]+\d+)?", taken)):
            return
        rule = add(rules, "dataValidation", type="list", allowBlank=1, showErrorMessage=1, sqref=area)
        set_text(add(rule, "formula1"), f'"{",".join(choices)}"')
        rules.setAttribute("count", str(len(children(rules))))

    def set_up_printing(self, header: int = 0, columns: int = 0) -> None:
        """Make the sheet print with the header on each page, unless someone has set up its printing.

        It prints one page wide, or on as many pages as its first `columns` columns need to stay readable.
        """
        if has_print_settings(self._package, self._name, self._root):
            return
        section(self._section("sheetPr"), "pageSetUpPr", ("tabColor", "outlinePr")).setAttribute("fitToPage", "1")
        pages = pages_across(map(self._printed_width, range(columns)))
        margins = {"left": SIDE_MARGIN, "right": SIDE_MARGIN, "top": 0.6, "bottom": 0.6, "header": 0.3, "footer": 0.3}
        settings: dict[str, Mapping[str, object]] = {
            # The row numbers show which rows of two pages belong together.
            "printOptions": {"gridLines": int(bool(columns)), "headings": int(pages > 1)},
            "pageMargins": margins,
            "pageSetup": {
                "orientation": "landscape",
                "fitToWidth": pages,
                "fitToHeight": 0,
                "pageOrder": "overThenDown",
            },
        }
        for tag, attributes in settings.items():
            for name, value in attributes.items():
                self._section(tag).setAttribute(name, str(value))
        if header:
            repeat_on_each_page(self._package, self._name, header)

    def _printed_width(self, column: int) -> float:
        """Return a column's width in characters, which is 0 if it is hidden."""
        entry = self._column_entry(column)
        if entry and entry.getAttribute("hidden") in ("1", "true"):
            return 0
        return float((entry.getAttribute("width") if entry else "") or _DEFAULT_WIDTH)

    def _section(self, name: str) -> Element:
        """Return the sheet's child element of this name, adding it if it is missing."""
        return section(self._root, name, _ORDER[: _ORDER.index(name)])

    def _column_entry(self, column: int) -> Element | None:
        """Return the `col` element that covers a column."""
        entries = (entry for columns in children(self._root, "cols") for entry in children(columns))
        return next(
            (e for e in entries if int(e.getAttribute("min")) <= column + 1 <= int(e.getAttribute("max"))), None
        )

    def _unmerge(self, written: _Written) -> None:
        """Unmerge the cells that we write, because a merged cell would show one row's verdict beside several rows."""
        for merges in children(self._root, "mergeCells"):
            for merge in children(merges):
                if written.overlaps(Area.parse(merge.getAttribute("ref"))):
                    merges.removeChild(merge)
            merges.setAttribute("count", str(len(children(merges))))
            if not children(merges):
                self._root.removeChild(merges)

    def _edited_rows(
        self, cells: Mapping[int, Mapping[int, Cell]], heights: Mapping[int, float], formulas: SpanningFormulas
    ) -> Iterator[bytes | memoryview]:
        """Yield the XML of all rows, with the changes made."""
        xml, done, number, left = memoryview(self._xml), self._start, 0, len(cells)
        has_spanning = SPANNING.search(self._xml, self._start, self._end)
        for row in self._row_pattern.finditer(self._xml, self._start, self._end):
            attributes = _SPANS.sub("", row[1].decode())
            own = _ROW_NUMBER.search(attributes)
            number = int(own[1]) if own else number + 1
            if number not in cells and not (has_spanning and SPANNING.search(row[0])):
                continue
            if number in heights and not _FIXED_HEIGHT.search(attributes):
                height = max([heights[number], *map(float, _HEIGHT.findall(attributes))])
                attributes = f'{_HEIGHT.sub("", attributes)} ht="{height:g}"'
            content = self._edited_cells(number, (row[2] or b"").decode(), cells.get(number, {}), formulas)
            yield xml[done : row.start()]
            yield f"<{self._prefix}row{attributes}>{content}</{self._prefix}row>".encode()
            done = row.end()
            left -= number in cells
            if not left and not has_spanning:
                break
        if left:
            raise ValueError(f"{self._part} lacks rows that were read from it")
        yield xml[done : self._end]

    def _edited_cells(self, row: int, xml: str, changes: Mapping[int, Cell], formulas: SpanningFormulas) -> str:
        """Return the XML of one row's cells, with the changes made."""
        cells: dict[int, tuple[str, str]] = {}  # the attributes, and what follows them
        column = -1
        for attributes, rest in self._cell_pattern.findall(xml):
            own = _COLUMN.search(attributes)
            column = column_index(own[1]) if own else column + 1
            name = cell_name(row, column)
            cells[column] = (attributes if own else f' r="{name}"{attributes}', formulas.repaired(name, rest))
        edited = {}
        for column, cell in changes.items():
            base = _style_of(cells.get(column))
            if cell.value is not None:
                borrowed = cell.like is not None and _style_of(cells.get(cell.like))
                style = borrowed or self._styles.derive(base, cell.look)
                kind, rest = self._content(cell.value)
                edited[column] = (f' r="{cell_name(row, column)}" s="{style}"{kind}', rest)
            elif column in cells and not base:
                attributes, rest = cells[column]
                edited[column] = (f'{_STYLE.sub("", attributes)} s="{self._styles.derive(0, cell.look)}"', rest)
        return "".join(f"<{self._prefix}c{start}{rest}" for _, (start, rest) in sorted((cells | edited).items()))

    def _content(self, value: str | int) -> tuple[str, str]:
        """Return the type attribute and the rest of the XML for a cell with this value."""
        p = self._prefix
        if isinstance(value, int):
            return "", f"><{p}v>{value}</{p}v></{p}c>"
        if not value:
            return "", "/>"
        text = _escaped(re.sub("_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", value))
        return ' t="inlineStr"', f'><{p}is><{p}t xml:space="preserve">{text}</{p}t></{p}is></{p}c>'


def _escaped(text: str) -> str:
    """Escape text for XML."""
    return html.escape(text, quote=False)


def _style_of(cell: tuple[str, str] | None) -> int:
    """Return the number of a cell's style, or 0."""
    found = cell and _STYLE.search(cell[0])
    return int(found[1]) if found else 0


class _Written:
    """The cells that get a new value."""

    def __init__(self, cells: Mapping[int, Mapping[int, Cell]]) -> None:
        self._rows: dict[int, list[int]] = defaultdict(list)  # by column, in order
        for row in sorted(cells):
            for column, cell in cells[row].items():
                if cell.value is not None:
                    self._rows[column].append(row)

    def overlaps(self, area: Area) -> bool:
        """Return whether any cell in the area gets a new value."""
        columns = (rows for column, rows in self._rows.items() if area.left <= column <= area.right)
        return any(bisect.bisect_left(rows, area.top) < bisect.bisect_right(rows, area.bottom) for rows in columns)


def _extend_table(table: Element, added: Mapping[int, str]) -> None:
    """Add columns to the right of an Excel table."""
    (columns,) = descendants(table, "tableColumns")
    last = max(int(column.getAttribute("id")) for column in children(columns))
    for number, index in enumerate(sorted(added), last + 1):
        add(columns, "tableColumn", id=number, name=added[index])
    columns.setAttribute("count", str(len(children(columns))))
    for element in (table, *children(table, "autoFilter")):
        element.setAttribute("ref", str(Area.parse(element.getAttribute("ref"))._replace(right=max(added))))
