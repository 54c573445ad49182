"""Read CSV and TSV as text, and write them so that Excel opens them."""

from __future__ import annotations

import contextlib
import csv
import dataclasses
import io
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from ..core.errors import SetupError
from ..core.model.cells import ERROR_VALUE
from .encodings import decode
from .grid import MAX_CELLS, MAX_FILE_BYTES, TOO_MANY_CELLS, Dialect, Grid, SizeLimit, Table, holds_error, trimmed

# Scores how much a row looks like the header. 0 means not at all.
HeaderScore = Callable[[Sequence[str]], int]

HEADER_WITHIN = 50  # the header must be among this many filled rows
_SEPARATORS = ",;\t|"
_DECLARATION = re.compile(r'"?sep=([^\r\n"])"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)
_LINE = re.compile(r'(?:"((?:[^"]++|"")*+)"[ \t]*|([^\r\n]*))(?:\r\n?|\n|\Z)')
_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[-+]\d+(\.\d+)?")


def read_csv(data: bytes, encoding: str | None = None, score: HeaderScore | None = None) -> Table:
    """Read a CSV, finding its encoding and its separator."""
    text, encoding, warning = decode(data, encoding)
    if declaration := _DECLARATION.match(text):
        dialect = Dialect(encoding, declaration[1], declared=True)
    else:
        dialect = dataclasses.replace(_sniff(text[:1_000_000], score), encoding=encoding)
    return Table([_grid(text, dialect)], dialect, [warning] if warning else [])


def reread_csv(data: bytes, dialect: Dialect) -> Table:
    """Read a CSV whose dialect is known."""
    return Table([_grid(decode(data, dialect.encoding).text, dialect)], dialect)


def write_csv(rows: Iterable[Sequence[str]], dialect: Dialect) -> bytes:
    """Return the rows as a CSV with a byte-order mark, which Excel needs to read Unicode."""
    buffer = io.BytesIO()
    with io.TextIOWrapper(buffer, "utf-8-sig", newline="") as file:
        if dialect.declared:
            file.write(f"sep={dialect.separator}\r\n")
        csv.writer(file, delimiter=dialect.separator or ",").writerows(rows)
        file.flush()
        data = buffer.getvalue()
    # After a `sep=` line Excel ignores the mark of UTF-8, but not that of UTF-16.
    return data.decode("utf-8-sig").encode("utf-16") if dialect.declared and not data[3:].isascii() else data


def defused(text: str) -> str:
    """Put an apostrophe in front of text that a spreadsheet program would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def undefused(text: str) -> str:
    """Remove the apostrophe that `defused` has added."""
    return text[1:] if text.startswith("'") and defused(text[1:]) == text else text


def _grid(text: str, dialect: Dialect) -> Grid:
    """Parse the text into a grid, and mark the cells that hold an error value."""
    text = text.removesuffix("\x1a").lstrip("\ufeff")  # DOS's end-of-file mark, and a second byte-order mark
    if dialect.declared:
        text = _DECLARATION.sub("", text, count=1)
    # Blank cells count too, because they take time to read. Excel can export a million blank rows.
    if text.count(dialect.separator or "\n") > 5 * MAX_CELLS or max(map(text.count, "\r\n")) > MAX_CELLS:
        raise SetupError(TOO_MANY_CELLS)
    grid = _cells(text, dialect)
    if ERROR_VALUE.search(text):
        for number, cells in grid.rows.items():
            for column, cell in enumerate(map(trimmed, cells)):
                if ERROR_VALUE.fullmatch(cell):
                    grid.broken[number, column] = (
                        f"{holds_error(cell)} If you mean it as text, type quotes around it in the cell."
                    )
    return grid


def _cells(text: str, dialect: Dialect) -> Grid:
    """Split the text into rows and cells, within the limits."""
    grid, limit, number = Grid(), SizeLimit(), 0
    field_limit = csv.field_size_limit(MAX_FILE_BYTES)
    try:
        for number, cells in enumerate(_records(text, dialect), 1):
            if any(cells):
                limit.count(1, len(cells))
                grid.rows[number] = cells
    except csv.Error:
        if dialect.separator == "\t" and (unquoted := _unquoted_tsv(text)):
            return unquoted
        raise SetupError(
            f"row {number + 1} has a quote that is not closed, or text after a closing quote. "
            'Put quotes around the whole cell, and write each quote inside it twice: "say ""hi"" now".'
        ) from None
    finally:
        csv.field_size_limit(field_limit)
    return grid


def _unquoted_tsv(text: str) -> Grid | None:
    """Read a TSV in which quotes are text, as many programs write it. Return None if its rows differ in width."""
    grid, limit = Grid(), SizeLimit()
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            grid.rows[number] = line.removesuffix("\n").split("\t")
            limit.count(1, len(grid.rows[number]))
    return grid if len(set(map(len, grid.rows.values()))) == 1 else None


def _records(text: str, dialect: Dialect, *, strict: bool = True) -> Iterator[list[str]]:
    """Yield the cells of each row."""
    if dialect.separator is None:
        return ([line[2] if line[1] is None else line[1].replace('""', '"')] for line in _LINE.finditer(text))
    lines = io.StringIO(_without_blanks_after_quotes(text, dialect) if strict else text, newline="")
    return csv.reader(lines, delimiter=dialect.separator, skipinitialspace=dialect.spaced, strict=strict)


def _without_blanks_after_quotes(text: str, dialect: Dialect) -> str:
    """Remove spaces after a closing quote. They are invisible, but the csv module refuses them."""
    separator = re.escape(dialect.separator or "")
    blank = "[ \u00a0\u3000]" if dialect.separator == "\t" else "[ \t\u00a0\u3000]"
    if not re.search(f'"{blank}++(?![^{separator}\r\n])', text):
        return text
    quoted_cell = f'(?<![^{separator}\r\n]){" *+" if dialect.spaced else ""}"(?:[^"]++|"")*+"'
    return re.sub(f"({quoted_cell})(?:{blank}++(?![^{separator}\r\n]))?", r"\1", text)


def _sniff(text: str, score: HeaderScore | None) -> Dialect:
    """Find the separator from the header, or else from the first rows."""
    samples = {separator: _sample(text, separator) for separator in _SEPARATORS}
    if score:
        headers = {separator: max(rows, key=score, default=[]) for separator, rows in samples.items()}
        separator = max(headers, key=lambda separator: (score(headers[separator]), len(headers[separator])))
        if score(header := headers[separator]):
            return Dialect(separator=separator if len(header) > 1 else None, spaced=_is_spaced(header))
    # Without a header, choose the separator that splits the first row and gives most rows the same width.
    separator = max(samples, key=lambda separator: _regularity(samples[separator]))
    rows = samples[separator]
    if not rows or len(rows[0]) == 1 or _regularity(rows)[0] <= 0.5:
        return Dialect(separator=None)
    is_prose = separator != "\t" and all(_is_spaced(row) for row in rows if len(row) > 1)
    return Dialect(separator=None if is_prose else separator)


def _sample(text: str, separator: str) -> list[list[str]]:
    """Return the first filled rows, split at this separator."""
    rows: list[list[str]] = []
    with contextlib.suppress(csv.Error):
        filled = (row for row in _records(text, Dialect(separator=separator), strict=False) if any(map(trimmed, row)))
        rows += itertools.islice(filled, HEADER_WITHIN)
    return rows


def _regularity(rows: Sequence[Sequence[str]]) -> tuple[float, int]:
    """Return the share of rows that have the commonest number of cells above one, and that number."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count / len(rows), width) for width, count in widths.items()), default=(0, 1))


def _is_spaced(cells: Sequence[str]) -> bool:
    """Return whether a space follows each separator."""
    return len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:])
