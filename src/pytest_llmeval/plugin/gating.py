"""Gates, where they meet single items."""

from __future__ import annotations

from typing import Protocol

import pytest

from ..core.records import Record


class ItemGates(Protocol):
    def apply(self, record: Record, report: pytest.TestReport) -> None: ...
