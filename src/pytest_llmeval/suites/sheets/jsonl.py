"""Read the cases of JSON Lines. The keys are read as a sheet's headers, and the lines as its rows."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...core.errors import SetupError
from ...core.model.cases import Case, Settings, Suite
from ...core.places import Place
from ...core.registry import as_list
from ...tables.grid import Grid, trimmed
from ...tables.jsonl_file import read_json_lines
from ..config import Configs
from . import names
from .columns import Columns, check_named_columns, check_roles
from .header import Header
from .row_reader import RowReader
from .unused import no_prompt_column, refuse_chat_log, review_unused

# The roles that take a list, and what is put between its items.
_JOINED = {"tags": "\n", "image": "\n", "context": "\n\n", "evidence": "\n\n"}


def read_jsonl_suite(path: Path, configs: Configs, settings: Settings | None = None) -> Suite:
    """Read a JSON Lines file as a suite."""
    settings = dataclasses.replace(settings or configs.settings_for(path), header=True)
    check_roles(settings, configs.registry.checks)
    objects, keys, warnings = read_json_lines(path, settings.encoding)
    for line in as_list(settings.skip_rows):
        objects.pop(line, None)
    if not objects:
        raise SetupError(f'{Place(path)}: it is empty. Add a line such as {{"prompt": "Hello"}}.')
    grid = Grid(rows={line: [_text(values.get(key)) for key in keys] for line, values in objects.items()})
    columns = Columns(grid, Header(0, keys), settings, configs.registry.checks, Place(path))
    columns.take_dataset_answer()
    refuse_chat_log(columns)
    if not columns.prompt:
        raise SetupError(f"{Place(path)}: {_no_prompt(path, keys, grid, settings)}")
    warnings += review_unused(columns)
    reader = RowReader(path, columns, settings, configs)
    cases = [_case(Place(path, line=line), objects[line], cells, columns, reader) for line, cells in grid.rows.items()]
    reader.drop_shared_ids(cases)
    return Suite(
        path=path,
        cases=cases,
        settings=settings,
        notes=[f"{Place(path)}: {columns.describe()}"],
        warnings=[*warnings, *reader.warnings.values(), *check_named_columns(path, [columns], settings)],
        layouts={None: {"with_role": columns.with_role}},
    )


def _text(value: Any) -> str:
    """Return what a cell with this value would show."""
    if value is None or value == []:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _no_prompt(path: Path, keys: list[str], grid: Grid, settings: Settings) -> str:
    """Describe a file in which no key is the prompt."""
    if settings.prompt is None:
        return no_prompt_column(path, keys, list(grid.rows.values())[:200], may_lack_header=False)
    return f"the `prompt` template at {settings.places['prompt']} names none of {', '.join(keys)}. Name one of them."


def _case(place: Place, values: Mapping[str, Any], written: list[str], columns: Columns, reader: RowReader) -> Case:
    """Build the case of one object."""
    cells = [trimmed(cell) for cell in written]
    try:
        if not any(cells[index] for index in columns.prompt):
            raise SetupError(f"it has no `{columns.names[columns.prompt[0]]}`. Give it one, or delete the line.")
        for role, indexes in columns.roles.items():
            for index in indexes:
                key = columns.names[index]
                if role in names.CASE_ROLES and cells[index] and isinstance(values.get(key), list | dict):
                    cells[index] = _joined(role, key, values[key])
        return reader.case(place, cells, written, values)
    except SetupError as error:
        raise SetupError(f"{place}: {error}") from None


def _joined(role: str, key: str, value: Any) -> str:
    """Join a list into the text of one cell, for a role that takes several values."""
    if role not in _JOINED:
        raise SetupError(
            f"`{key}` is the {role}, so it must be one text. A template, such as `prompt: '{{{{{key}}}}}'`, "
            "sends a list or an object as JSON."
        )
    return _JOINED[role].join(map(_text, as_list(value)))
