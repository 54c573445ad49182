"""A case of a suite as a pytest item."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from ..running.job import Job


class CaseItem(pytest.Function):
    """One case on one model. It is a Function, because only those get fixtures."""

    def __init__(self, *, job: Job, run: Callable[[CaseItem], None], **arguments: Any) -> None:
        super().__init__(**arguments)
        self.job = job
        self._run = run

    def runtest(self) -> None:
        self._run(self)

    def reportinfo(self) -> tuple[Path, int, str]:
        place = self.job.case.place
        return place.path, (place.row or place.line or 1) - 1, self.name

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException]) -> Any:  # type: ignore[override]
        if isinstance(excinfo.value, pytest.fail.Exception) and not excinfo.value.pytrace:
            return excinfo.getrepr(style="value", chain=False, tbfilter=lambda info: info.traceback[-1:])
        return super().repr_failure(excinfo)
