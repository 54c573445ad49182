"""Find the header row below any titles, and distinguish a sheet of prompts from a legend."""

from __future__ import annotations

import codecs
import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...core.model.cases import Settings
from ...core.model.cells import header_key
from ...core.registry import as_list
from ...core.templates import PLACEHOLDER
from ...core.text import nearest
from ...tables.csv_file import HEADER_WITHIN
from ...tables.grid import Grid, trimmed
from ...tables.layout import headers_of, is_results_header, is_serial
from . import names

_EXACT, _PARTIAL, _FAINT = 3, 2, 1  # scores for how closely a cell matches a name of the prompt column
_KNOWN = 4  # for each cell that is a known name
_HAS_PROMPT = 1000
_SURE = _HAS_PROMPT + 2 * _KNOWN + _EXACT  # the score of a row with the exact names of the prompt and one more column


@dataclass(frozen=True, slots=True)
class Header:
    """The names of a sheet's columns, and where they stand."""

    row: int  # the header's last row, or 0 if the sheet has no header
    cells: list[str]
    # Only one cell resembles a name of the prompt column, so the row may be the title of some notes.
    is_doubtful: bool = False


class HeaderFinder:
    """Recognises a header by the usual names of columns, and by those that the settings give."""

    def __init__(self, settings: Settings) -> None:
        self._has_header = settings.header
        self._skip_rows = as_list(settings.skip_rows)
        columns = settings.columns
        self._named = {header_key(name) for value in columns.values() for name in as_list(value)}
        prompts = (
            *as_list(columns.get("prompt")),
            *as_list(columns.get(names.GOAL)),
            *placeholders(settings.prompt or ""),
        )
        self._prompts = set(map(header_key, prompts))
        # longer cells cannot be headers
        self._longest = 200 + 2 * max(map(len, self._named | self._prompts), default=0)

    def score(self, cells: Sequence[str]) -> int:
        """Score how much a row looks like the header. A row with a prompt column beats any without."""
        if not self._has_header:
            return _is_added_header(cells) * len(cells)
        texts = [text for text in map(trimmed, cells) if text]
        known = sum(map(self._is_known, texts))
        prompt = max(map(self._prompt_match, texts), default=0)
        return _HAS_PROMPT + _KNOWN * known + prompt if prompt else known

    def find(self, grid: Grid) -> Header | None:
        """Return the header, even one that lacks a prompt column if it has expectations."""
        if not self._has_header:
            return Header(int(_is_added_header(grid.rows.get(1, ()))), [""] * grid.width)
        filled = ((n, cells) for n, cells in grid.rows.items() if n not in self._skip_rows and any(map(trimmed, cells)))
        rows = dict(itertools.islice(filled, HEADER_WITHIN))
        scores = {number: score for number, cells in rows.items() if (score := self.score(cells))}
        # Take the first certain header, so that a later table cannot hide it. A row directly above another certain
        # header only names groups of columns.
        sure = [number for number, score in scores.items() if score >= _SURE]
        first = [number for number in sure if scores.get(number + 1, 0) < scores[number]][:1]
        for number in (*first, *sorted(scores, key=lambda number: -scores[number])):
            if self._may_be_header(grid, number, rows):
                return self._header(grid, number)
        return None

    def resembles_prompt(self, header: str) -> bool:
        """Return whether a header is a misspelling of a prompt column's name."""
        return names.resembles_prompt(header) or bool(nearest(header_key(header), self._prompts, cutoff=0.8))

    def rules_out(self, path: Path) -> bool:
        """Return whether the first lines of an unreadable CSV show that it is no suite."""
        if not self._has_header or path.suffix.lower() not in (".csv", ".tsv"):
            return False
        try:
            with path.open("rb") as file:
                lines = file.read(20_000).removeprefix(codecs.BOM_UTF8).splitlines()[:HEADER_WITHIN]
        except OSError:
            return False
        rows = [re.split('[,;\t|"]', line.decode("latin-1")) for line in lines]
        is_legible = bool(rows) and len(rows[0]) > 1 and all(c.isascii() and c.isprintable() for c in rows[0])
        return is_legible and not any(map(self.score, rows)) and not any(map(self.resembles_prompt, rows[0]))

    def _is_known(self, text: str) -> bool:
        """Return whether a cell is the name of a column that we know."""
        if len(text) > self._longest:
            return False
        is_named = header_key(text) in self._named or header_key(text) in self._prompts
        is_serial_name = is_serial(text) and not text.isalpha()  # `No` is as often an answer
        return bool(is_named or names.role_of(text) or names.is_promptfoo(text) or is_serial_name)

    def _prompt_match(self, text: str) -> int:
        """Score how much a cell looks like the name of a prompt column."""
        if len(text) <= self._longest and header_key(text) in self._prompts:
            return _EXACT
        rank = names.prompt_rank(text)
        if rank is None:
            return _FAINT if len(text) <= 80 and names.is_goal(text) else 0
        if rank == names.LAST_RESORT:
            return _FAINT
        return _EXACT if rank < 2 else _PARTIAL

    def _may_be_header(self, grid: Grid, number: int, rows: Mapping[int, list[str]]) -> bool:
        """Return whether a row with known names is a header, and not data or part of a legend."""
        texts = {index: text for index, text in enumerate(map(trimmed, rows[number])) if text}
        marks = [index for index, text in texts.items() if self._is_known(text) or self._prompt_match(text)]
        if len(marks) > 1:
            return True
        # One known word is weak evidence: it may be a value, or an entry in a legend of the columns.
        (column,) = marks
        others = {names.role_of(trimmed(grid.cell(other, column))) for other in rows}
        others -= {None, names.role_of(texts[column])}
        if len(others) > 1 or others & {"prompt", *names.CHECK_ROLES}:
            return False
        earlier = ([text for text in map(trimmed, cells) if text] for other, cells in rows.items() if other < number)
        for cells in earlier:
            is_rival = len(cells) > 1 and any(self._is_known(cell) or self.resembles_prompt(cell) for cell in cells)
            if len(cells) >= len(texts) and (is_rival or not self._is_known(texts[column])):
                return False
        above = sum(bool(trimmed(cell)) for cell in rows.get(number - 1, ()))
        return above < len(texts) or (above == 1 and self._prompt_match(texts[column]) == _EXACT)

    def _header(self, grid: Grid, number: int) -> Header:
        """Return the header at this row, joined with the rows that its cells are merged over."""
        tall = [area for area in grid.merges if area.top <= number <= area.bottom and grid.cell(area.top, area.left)]
        top = max(number - 2, min((area.top for area in tall), default=number))
        bottom = min(number + 2, max((area.bottom for area in tall), default=number))
        last = max(row for row in range(number, bottom + 1) if row in grid.rows)
        cells = headers_of(grid, last, top=top)
        if top == last:  # a group's name above may still decide the meaning: `Forbidden` over `Keywords`
            joined = headers_of(grid, last, top=max(1, last - 1))
            cells = [
                both if own and names.role_of(both) not in (None, names.role_of(own)) else own
                for own, both in zip(cells, joined, strict=True)
            ]
        filled = list(dict.fromkeys(filter(None, cells)))
        return Header(last, cells, is_doubtful=len(filled) == 1 and not self._is_known(filled[0]))


def _is_added_header(cells: Sequence[str]) -> bool:
    """Return whether the row is the header of column letters that was added to the results of a headerless CSV."""
    return is_results_header(cells) and cells[0] == "A"


def placeholders(template: str) -> list[str]:
    """Return the distinct names that a template uses."""
    return list(dict.fromkeys(found[2] for found in PLACEHOLDER.finditer(template) if not found[1]))
