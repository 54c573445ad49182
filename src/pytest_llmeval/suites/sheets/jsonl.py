"""Read the cases of JSON Lines or a JSON array. The keys are read as a sheet's headers, and the objects as rows."""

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
from ...tables.jsonl_file import read_json_objects
from ..config import Configs
from . import names
from .columns import Columns, check_named_columns, check_roles
from .header import Header
from .messages import listed_messages
from .row_reader import RowReader
from .unused import no_prompt_column, refuse_chat_log, review_unused

# The roles that take a list, and what is put between its items.
_JOINED = {"tags": "\n", "image": "\n", "attachments": "\n", "context": "\n\n", "evidence": "\n\n"}


def read_jsonl_suite(path: Path, configs: Configs, settings: Settings | None = None) -> Suite:
    """Read JSON Lines or a JSON array as a suite."""
    settings = dataclasses.replace(settings or configs.settings_for(path), header=True)
    check_roles(settings, configs.registry.checks)
    found, keys, warnings = read_json_objects(path, settings.encoding)
    skipped = set(as_list(settings.skip_rows))
    objects = [(line, values) for line, values in found if line not in skipped]
    if not objects:
        raise SetupError(f'{Place(path)}: the file is empty. Add an object such as {{"prompt": "Hello"}}.')
    grid = Grid(rows={row: [_text(values.get(key)) for key in keys] for row, (_, values) in enumerate(objects, 1)})
    columns = Columns(grid, Header(0, keys), settings, configs.registry.checks, Place(path))
    columns.take_dataset_answer()
    refuse_chat_log(columns)
    if not columns.prompt:
        raise SetupError(f"{Place(path)}: {_no_prompt(path, keys, grid, settings)}")
    warnings += review_unused(columns)
    reader = RowReader(path, columns, settings, configs)
    cases = []
    for (line, values), (row, cells) in zip(objects, grid.rows.items(), strict=True):
        try:
            cases.append(_case(Place(path, line=line), values, cells, columns, reader))
        except SetupError as error:
            which = f"in object {row}, " if len(objects) > 1 and objects[0][0] == objects[-1][0] else ""
            raise SetupError(f"{Place(path, line=line)}: {which}{error}") from None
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
    return (
        f"the `prompt` template at {settings.places['prompt']} uses none of the keys {', '.join(keys)}. Use one of "
        "them in the template."
    )


def _case(place: Place, values: Mapping[str, Any], written: list[str], columns: Columns, reader: RowReader) -> Case:
    """Build the case of one object."""
    cells = [trimmed(cell) for cell in written]
    if not any(cells[index] for index in columns.prompt):
        raise SetupError(f"this object has no `{columns.names[columns.prompt[0]]}`. Add one, or delete the object.")
    for role, indexes in columns.roles.items():
        for index in indexes:
            key, value = columns.names[index], values.get(columns.names[index])
            is_nested = role in names.CASE_ROLES and cells[index] and isinstance(value, list | dict)
            if is_nested and not (role in ("prompt", names.HISTORY) and listed_messages(value)):
                cells[index] = _joined(role, key, value)
    return reader.case(place, cells, written, values)


def _joined(role: str, key: str, value: Any) -> str:
    """Join a list into the text of one cell, for a role that takes several values."""
    if role not in _JOINED:
        raise SetupError(
            f"`{key}` is the {role}, so it must be one text. To send a list or an object as JSON, use a template such "
            f"as `prompt: '{{{{{key}}}}}'`."
        )
    return _JOINED[role].join(map(_text, as_list(value)))
