"""A tool's mock as it stands in a suite."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .places import Place


@dataclass(frozen=True, slots=True)
class MockSpec:
    """The mock of one tool, as the user wrote it: one entry or a list of them, which the schema has accepted."""

    value: Any
    place: Place | None = None
