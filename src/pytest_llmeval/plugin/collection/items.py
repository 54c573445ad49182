"""A case of a suite as a pytest item."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from ...running.jobs.base import Job
from .. import pytest_internals


class CaseItem(pytest.Function):
    """One case on one model. It is a Function, because only those get fixtures."""

    def __init__(self, *, job: Job, run: Callable[[CaseItem], None], **arguments: Any) -> None:
        super().__init__(**arguments)
        self.job = job
        self._run = run

    def setup(self) -> None:
        if self._needs_fixtures():
            super().setup()
        else:  # our own `llm_target` would only hand its parameter back, and pytest takes long over that
            self.funcargs["llm_target"] = self.callspec.params["llm_target"]

    def _needs_fixtures(self) -> bool:
        if not hasattr(self, "callspec") or "llm_target" not in self.callspec.params:
            return True
        if self.config.getoption("setupshow", False):
            return True
        is_overridden = len(pytest_internals.fixtures_of(self)["llm_target"]) > 1
        return is_overridden or not {"llm_target", "request"}.issuperset(self.fixturenames)

    def runtest(self) -> None:
        self._run(self)

    def reportinfo(self) -> tuple[Path, int, str]:
        place = self.job.case.place
        return place.path, (place.row or place.line or 1) - 1, self.name

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException]) -> Any:  # type: ignore[override]
        if isinstance(excinfo.value, pytest.fail.Exception) and not excinfo.value.pytrace:
            return excinfo.getrepr(style="value", chain=False, tbfilter=lambda info: info.traceback[-1:])
        return super().repr_failure(excinfo)
