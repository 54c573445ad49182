"""The columns that a results sheet has for each model, and what people have typed into them."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from ...core.model.cells import cell_text
from ...tables.csv_file import HEADER_WITHIN, undefused
from ...tables.grid import Grid, trimmed
from ...tables.layout import HUMAN_NOTES, HUMAN_VERDICT, OUTPUT, headers_of, unique_names

EARLIER = "earlier run: "  # in front of a verdict that is not about the reply beside it


def label_of(model: str, models: Collection[str]) -> str:
    """Return the name for a model's columns.

    The verdicts on `column:HKChat Output` are HKChat's, unless HKChat itself is asked too.
    """
    short = model.removeprefix("column:").removesuffix(f" {OUTPUT}")
    return short if model.startswith("column:") and short not in models else model


def named(model: str, kind: str) -> str:
    """Return the header of a model's column of one kind."""
    return " ".join(cell_text(f"{model} {kind}").split())


def plain(header: str) -> str:
    """Normalise a header's case and spacing. Unlike `header_key`, it keeps gpt-4.1 and gpt-41 apart."""
    return re.sub(r"[\s_]+", "", header).casefold()


@dataclass(frozen=True, slots=True)
class ReviewRow:
    """One row of a results sheet, for one model."""

    sheet: str | None
    row: int
    cells: dict[str, str]  # by header
    prefix: str  # of the model's columns, in plain form: empty where only one model was judged

    def cell(self, kind: str) -> str:
        """Return the model's cell under a header such as `Human Notes`."""
        wanted = self.prefix + plain(kind)
        return "\n".join(text for header, text in self.cells.items() if text and _base(header) == wanted)

    @property
    def verdict(self) -> str:
        """Return the verdict that was typed for this reply."""
        return typed_verdict(self.cell(HUMAN_VERDICT))

    @property
    def note(self) -> str:
        """Return the typed note, unless it belongs to an earlier run's verdict."""
        return "" if self.is_from_earlier_run else undefused(self.cell(HUMAN_NOTES))

    @property
    def is_from_earlier_run(self) -> bool:
        """Tell whether the typed verdict is marked as one on an earlier reply."""
        return self.cell(HUMAN_VERDICT).startswith(EARLIER)


def typed_verdict(cell: str) -> str:
    """Return a cell's verdict, or "" if it is marked as one on an earlier reply."""
    return "" if cell.startswith(EARLIER) else trimmed(cell)


def header_score(cells: Sequence[str]) -> int:
    """Count the models that have columns for a person in this row."""
    return len(_prefixes(cells))


def review_rows(grid: Grid) -> Iterator[ReviewRow]:
    """Yield each row once for each model that has columns for a person."""
    top = itertools.islice(grid.rows.items(), HEADER_WITHIN)
    header = next((number for number, cells in top if header_score(cells)), None)
    if header is None:
        return
    headers = unique_names(headers_of(grid, header))
    prefixes = _prefixes(headers)
    for number, cells in grid.rows.items():
        if number > header:
            by_header = dict(itertools.zip_longest(headers, map(trimmed, cells), fillvalue=""))
            yield from (ReviewRow(grid.name, number, by_header, prefix) for prefix in prefixes)


def _prefixes(headers: Sequence[str]) -> list[str]:
    """Return the prefixes of the columns for a person: one for each model."""
    endings = (plain(HUMAN_VERDICT), plain(HUMAN_NOTES))
    names = (_base(header) for header in headers if len(header) < 300)
    return list(dict.fromkeys(name.removesuffix(end) for name in names for end in endings if name.endswith(end)))


@functools.lru_cache(maxsize=4096)
def _base(header: str) -> str:
    """Normalise a header, so that a copied column such as `Human Notes (K)` counts too."""
    return plain(re.sub(r" \([A-Z]{1,3}\)$", "", header))
