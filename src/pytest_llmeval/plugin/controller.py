"""The half that takes records off the reports, and alone writes results."""

from __future__ import annotations

import json
from collections.abc import Generator
from pathlib import Path

import pytest

from ..core.records import Outcome, Record
from ..core.text import printable
from ..reports.files import write_reports
from ..reports.terminal import summary
from ..results.folder import OutputFolder
from ..results.run import Run
from ..results.store import FILE_NAME
from .details import few_details
from .state import RECORD, State


class Controller:
    def __init__(self, config: pytest.Config, state: State) -> None:
        self._config, self._state = config, state
        self._folder = OutputFolder(state.out, is_default="out" not in state.flags)
        self._attempts: list[Record] = []
        self._notes: list[str] = []
        self._run: Run | None = None
        self._files: list[Path] = []

    def receive(self, report: pytest.TestReport) -> None:
        record = Record.from_dict(json.loads(getattr(report, RECORD)))
        # The terminal keeps every report to the end, and needs only these.
        delattr(report, RECORD)
        vars(report).update(llmeval_outcome=record.outcome.value, llmeval_reason=record.reason)
        self._notes += record.details.pop("notes", {}).get("lines", ())
        self._attempts.append(record)
        try:
            self._folder.append(record)
        except OSError as error:
            pytest.exit(
                f"cannot write results to {self._folder.path}: {error.strerror}. Choose another --llm-out.",
                pytest.ExitCode.USAGE_ERROR,
            )

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        is_recorded = report.skipped and getattr(report, "llmeval_outcome", None) == Outcome.RECORDED
        return ("recorded", "r", "RECORDED") if is_recorded else None

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self._attempts or session.exitstatus == pytest.ExitCode.USAGE_ERROR:
            self._folder.close()
            return
        run = self._run = Run(self._attempts, self._config.rootpath)
        if session.exitstatus == pytest.ExitCode.OK and run.nothing_judged and "record_only" not in self._state.flags:
            session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED
            run.headline = (
                "Nothing was judged: no case that ran has a check, so the exit code is 5. Add an `Expected Keywords` "
                "column or an `expect:` key, or pass --llm-record-only if collecting replies is the point."
            )
        run.passed = session.exitstatus == pytest.ExitCode.OK
        self._files = [self._folder.path / FILE_NAME, *write_reports(run, self._folder.path)]
        self._folder.close()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None, None, None]:
        with few_details(terminalreporter.stats) as left_out:
            yield
        if self._run:
            terminalreporter.section("llmeval")
            lines = [(printable(line), None) for line in (*dict.fromkeys(self._notes), *left_out)]
            for text, colour in (*lines, *summary(self._run, self._files)):
                terminalreporter.line(text, **({colour: True} if colour else {}))
