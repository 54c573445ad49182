"""Takes the records off pytest's reports and writes the results. Under xdist, only the main process does this."""

from __future__ import annotations

import json
from collections.abc import Generator
from pathlib import Path

import pytest

from ...core.errors import SetupError
from ...core.model.records import Outcome, Record
from ...core.text import printable
from ...reports.files import write_reports
from ...reports.terminal import details, summary
from ...results.conclusion import Conclusion
from ...results.run import RunResults, was_cut_short
from ...results.storage.log import ResultsLog
from ...results.storage.results_file import FILE_NAME, to_line
from ...results.storage.resuming import earlier_warnings, read_earlier_results, require_first_tries
from ..execution.interruption import resume_command
from ..prefetch.early_results import report_early_results
from ..state import CONTROLLER, RECORD, PluginData, data_of
from .earlier_run import folder_of
from .gates import remember_for_last_failed, report_gates, shorten_failed_gates
from .terminal import few_details, other_failures

_NOTHING_CAPTURED = (
    "--llm-capture saw no model call from your own code. It sees the OpenAI, Anthropic and Google SDKs in this "
    "process, but no other client and no subprocess."
)


class Controller:
    """Writes each record as it arrives, and at the end concludes the run and writes its reports."""

    def __init__(self, config: pytest.Config, data: PluginData) -> None:
        self._config, self._data = config, data
        try:
            self.conclusion = Conclusion(data.flags, config.rootpath)
            self.earlier = read_earlier_results(data.resumed) if data.resumed else []
            require_first_tries(self.earlier, data.flags)
        except SetupError as error:
            raise pytest.UsageError(str(error)) from None
        self._folder = folder_of(config)
        self._log = ResultsLog(self._folder, self.earlier)
        self._attempts = self._log.attempts
        self._notes: list[str] = []
        self._run: RunResults | None = None
        self._files: list[Path] = []
        self._was_stopped_by_flag = False

    @property
    def has_reached_every_suite(self) -> bool:
        """Return whether the run ended with a result for everything that it selected."""
        return bool(self._files and self._run and not self._run.interrupted and not self._run.other_failures)

    def receive_early(self, line: str) -> None:
        """Store a result that finished before its turn. Any thread may call this."""
        self._log.add_early(Record.from_dict(json.loads(line)), line)

    def receive(self, report: pytest.TestReport) -> None:
        """Take the record off a report, and store it."""
        line = getattr(report, RECORD)
        record = Record.from_dict(json.loads(line))
        # The terminal keeps every report to the end, and needs only these.
        delattr(report, RECORD)
        vars(report).update(llmeval_outcome=record.outcome.value, llmeval_reason=record.reason)
        if notes := record.details.pop("notes", None):
            self._notes += notes["lines"]
            line = to_line(record)
        try:
            self._log.add(record, line)
        except OSError as error:
            pytest.exit(
                f"cannot write results to {self._folder.path}: {error.strerror}. Make room there, or choose another "
                "--llm-out.",
                pytest.ExitCode.USAGE_ERROR,
            )

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        """Show RECORDED in the place of a skip, and NEEDS REVIEW in the place of a failure."""
        outcome = getattr(report, "llmeval_outcome", None)
        if report.failed and outcome == Outcome.NEEDS_REVIEW:
            return "failed", "?", Outcome.NEEDS_REVIEW.in_words
        return ("recorded", "r", "RECORDED") if report.skipped and outcome == Outcome.RECORDED else None

    def conclude(self, session: pytest.Session) -> None:
        """Apply the gates to all records, after the last item that will run."""
        waiting = self._log.left_waiting()
        # After -x, pytest promises that no further test is reported.
        self._was_stopped_by_flag = bool(session.shouldfail or session.shouldstop)
        if not self._was_stopped_by_flag:
            report_early_results(session, waiting, self._folder.path)
        self._log.finish()
        # A gate in the ini file must not fail a run of the project's other tests.
        is_asked_for = any(self._config.getoption(f"llm_{name}") for name in ("min_pass_rate", "baseline"))
        if not self._attempts and (not is_asked_for or session.testsfailed):
            return
        run = self._run = RunResults(self._attempts, self._config.rootpath)
        run.interrupted = was_cut_short(self._attempts)
        run.other_failures = other_failures(self._data.failures_with_no_record, run.records)
        if "capture" in self._data.flags and not _has_captured_a_call(run):
            run.warnings.append(_NOTHING_CAPTURED)
        run.warnings += earlier_warnings(self.earlier, run)
        if run.cases or is_asked_for:
            self.conclusion.gates.evaluate(run)
            report_gates(session, run.gates)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Set the exit code, and write the baseline and the reports."""
        run = self._run
        if run and session.exitstatus != pytest.ExitCode.USAGE_ERROR:
            session.exitstatus = self.conclusion.reach(run, _code_without_gates(session, run))
            if run.records:
                run.warnings += self._folder.warnings
                reports = write_reports(run, self._folder.path)
                self._files = [self._folder.path / FILE_NAME, *self.conclusion.files, *reports]
        last_warnings = self._folder.close()
        if run:
            run.warnings += last_warnings

    def pytest_unconfigure(self) -> None:
        """Add the cases of failed gates to pytest's list for --lf."""
        if self._run:  # only now has pytest written its own list
            remember_for_last_failed(self._config, self._run.gates, self._log.withdrawn)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None, None, None]:
        """Show the closing summary after pytest's own."""
        if self._files:
            shorten_failed_gates(terminalreporter.stats)
        with few_details(terminalreporter.stats) as left_out:
            yield
        if self._run and self._files:
            verbose = self._config.get_verbosity() > 0
            terminalreporter.section("llmeval details", "-")
            for line in (*dict.fromkeys(self._notes), *left_out, *details(self._run, self._files, verbose=verbose)):
                terminalreporter.line(printable(line))
            terminalreporter.section("llmeval")
            for text, colour in summary(self._run, self._files, verbose=verbose):
                terminalreporter.line(text, **({colour: True} if colour else {}))
            if self._run.interrupted and not self._was_stopped_by_flag:
                terminalreporter.line(printable(f"To go on: {resume_command(self._config, self._folder.path)}"))


def _has_captured_a_call(run: RunResults) -> bool:
    """Return whether any case's own code was seen to call a model."""
    return any(call["is_captured"] for record in run.records for call in record.details.get("calls", ()))


def _code_without_gates(session: pytest.Session, run: RunResults) -> int:
    """Return pytest's exit code as it would be without the gates' own reports."""
    only_gates_failed = session.testsfailed == sum(not gate.passed for gate in run.gates) > 0
    if session.exitstatus == pytest.ExitCode.TESTS_FAILED and only_gates_failed:
        return pytest.ExitCode.OK
    return session.exitstatus


def controller_of(config: pytest.Config) -> Controller:
    """Return the run's controller, which starts on first use."""
    controller: Controller | None = config.pluginmanager.get_plugin(CONTROLLER)
    if controller is None:
        controller = Controller(config, data_of(config))
        config.pluginmanager.register(controller, CONTROLLER)
    return controller
