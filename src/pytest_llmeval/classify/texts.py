"""Load texts and their labels from a sheet."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..core.errors import SetupError
from ..core.model.cells import header_key
from ..core.places import Place
from ..core.text import digest, normalise, quoted
from ..tables.grid import Grid, trimmed
from ..tables.layout import headers_of
from ..tables.reading import read_table
from .examples import Example
from .tasks import Task

# If a sheet has several of these headers, the first in the list is used.
_HEADERS = {
    "text": ("text", "prompt", "message", "sentence", "utterance", "question", "query", "input", "文本", "问题"),
    "label": ("label", "expected label", "class", "category", "intent", "标签", "类别"),
    "id": ("id",),
}


class TextTask(Task):
    """Classification of the texts in a table."""

    name = "text_classification"

    def examples(self) -> Iterator[Example]:
        """Yield an example for each row of the table."""
        path = self.settings.data
        if path is None or not path.is_file():
            raise SetupError("text_classification needs `data`, a CSV or XLSX file with a text and a label column.")
        spellings = {normalise(label): label for label in self.settings.classes}
        seen: Counter[str] = Counter()
        for written_id, text, label in self._rows(path):
            name = written_id or digest(text, 8)
            seen[name] += 1
            unique = name if written_id or seen[name] == 1 else f"{name}-{seen[name]}"
            yield Example(unique, spellings.setdefault(normalise(label), label), text)

    def _rows(self, path: Path) -> Iterator[tuple[str, str, str]]:
        """Return the id, text and label of each row of the first sheet that has a text and a label column."""
        table = read_table(path, self.settings.encoding)
        self.warnings += table.warnings
        grids = [grid for grid in table.grids if grid.rows and not grid.hidden]
        for grid in grids:
            header = next(iter(grid.rows))
            columns = [self._column(role, headers_of(grid, header)) for role in ("id", "text", "label")]
            if None not in columns[1:]:
                return _body(path, grid, header, columns)
        found = headers_of(grids[0], next(iter(grids[0].rows))) if grids else []
        raise SetupError(
            f"{Place(path)} needs a text column and a label column, but its columns are {quoted(found) or 'none'}. "
            "Name them with `columns: {text: ..., label: ...}` under `classify`."
        )

    def _column(self, role: str, headers: Sequence[str]) -> int | None:
        """Return the index of the column that has this role, if there is one."""
        keys = [header_key(header) for header in headers]
        names = [self.settings.columns[role]] if role in self.settings.columns else _HEADERS[role]
        return next((keys.index(header_key(name)) for name in names if header_key(name) in keys), None)


def _body(path: Path, grid: Grid, header: int, columns: Sequence[int | None]) -> Iterator[tuple[str, str, str]]:
    """Yield the id, text and label of each row below the header."""
    for number in (number for number in grid.rows if number > header):
        place = Place(path, grid.name, number)
        for column in columns:
            if column is not None and (trouble := grid.broken.get((number, column))):
                raise SetupError(f"{place}: {trouble}")
        name, text, label = ("" if column is None else trimmed(grid.cell(number, column)) for column in columns)
        if bool(text) != bool(label):
            raise SetupError(f"{place}: the {'label' if text else 'text'} is empty. Fill it in, or remove the row.")
        if text:
            yield name, text, " ".join(label.split())
