"""Use replies that are already in the sheet."""

from __future__ import annotations

import json

from ..core.errors import CallError
from ..core.model.cells import ERROR_VALUE, Row, header_key, was_cut, yaml_text
from ..core.model.messages import Reply, Request
from ..core.model.targets import Target, TargetSetup, TargetType
from ..core.registry import TEXT
from ..core.text import suggest


class ColumnTarget(Target):
    """A target whose replies are already in a column of the sheet."""

    accepts = frozenset({"system", "history", "images", "attachments", "tools"})

    def __init__(self, setup: TargetSetup) -> None:
        self._column: str = setup.settings["column"]

    async def send(self, request: Request) -> Reply:
        """Return the row's cell as the reply, or raise CallError if the cell cannot be judged."""
        header = self._header(request)
        if isinstance(request.vars, Row) and header in request.vars.expectations:
            raise CallError(
                f"`{header}` is also read as an expectation, so it would be judged against itself. If it holds "
                f"replies, put `columns: {{ignore: {yaml_text(header)}}}` in llmeval.yaml."
            )
        value = request.vars[header]  # from JSON Lines, it may be of any type
        cell = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        if value is None or not cell.strip():
            raise CallError(f"the cell under `{header}` is empty, so there is no reply to judge.")
        if ERROR_VALUE.fullmatch(cell):
            raise CallError(
                f"the cell under `{header}` contains the error value {cell}, so there is no reply to judge."
            )
        if was_cut(cell):
            raise CallError(f"the reply under `{header}` was cut to fit its cell, so it cannot be judged.")
        return Reply(cell)

    def _header(self, request: Request) -> str:
        """Return the header that names the target's column, in the sheet's own spelling."""
        if self._column in request.vars:
            return self._column
        alike = [header for header in request.vars if header_key(header) == header_key(self._column)]
        if len(alike) != 1:
            raise CallError(f"there is no column `{self._column}`. {suggest(self._column, request.vars)}")
        return alike[0]


COLUMN = TargetType(
    "column", ColumnTarget, {"column": TEXT}, required=("column",), shorthand="column", own_modes=True, free=True
)
