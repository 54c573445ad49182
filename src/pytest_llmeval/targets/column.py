"""Replies that are already in the sheet."""

from __future__ import annotations

from ..core.errors import CallError
from ..core.messages import Reply, Request
from ..core.targets import Target, TargetSetup, TargetType
from ..core.text import normalise, suggest
from ..core.vocabulary import TEXT


class ColumnTarget(Target):
    accepts = frozenset({"system", "history", "images", "tools"})

    def __init__(self, setup: TargetSetup) -> None:
        self._column: str = setup.settings["column"]

    async def send(self, request: Request) -> Reply:
        cells = {normalise(header): cell for header, cell in request.vars.items()}
        cell = cells.get(normalise(self._column))
        if cell is None:
            raise CallError(f"there is no column `{self._column}`. {suggest(self._column, request.vars)}")
        if not str(cell).strip():
            raise CallError(f"the cell under `{self._column}` is empty, so there is no reply to judge.")
        return Reply(str(cell))


COLUMN = TargetType(
    "column", ColumnTarget, {"column": TEXT}, required=("column",), shorthand="column", own_modes=True, free=True
)
