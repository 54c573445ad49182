"""Replace pytest's run loop under --llm-dry-run, so that no test and no fixture runs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

import pytest

from ...core.model.call_counts import Forecast
from ...core.model.targets import TargetSpec
from ...core.text import plural, printable
from ...reports.call_counts import forecast_lines
from ...running.dry_run import CaseToAsk, forecast_calls
from ...running.weak_checks import weak_case_lines
from ..collection import models
from ..collection.items import LlmItem, item_of
from ..collection.rows import Row
from ..state import data_of
from .worker import worker_of


class DryRun:
    """Forecasts what the selected cases would use, in place of running them."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._forecast: Forecast | None = None
        self._not_counted: Counter[str] = Counter()  # items, by their kind
        self._weak_cases: list[str] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        """Make the forecast in place of pytest's run loop."""
        option = self._config.option
        if option.collectonly or (session.testsfailed and not option.continue_on_collection_errors):
            return None  # pytest's own loop runs nothing then
        forecast = Forecast()
        items = [item for item in map(item_of, session.items) if item and not _is_skipped(item)]
        if cases := list(self._cases_to_ask(items, forecast)):
            worker_of(self._config).run_context.loop.run(forecast_calls(cases, forecast))
        if rows := [(item.job.case, item.file) for item in items if isinstance(item, Row)]:
            self._weak_cases = worker_of(self._config).run_context.loop.run(weak_case_lines(rows))
        session.testsfailed += len(forecast.errors)
        self._forecast = forecast
        return True

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        """Show the forecast."""
        if self._forecast:
            terminalreporter.section("llmeval dry run")
            secrets = worker_of(self._config).run_context.secrets
            for line in self._lines(self._forecast):
                terminalreporter.line(printable(secrets.mask(line)))

    def _cases_to_ask(self, items: Sequence[LlmItem], forecast: Forecast) -> Iterator[CaseToAsk]:
        """Yield the rows that would be asked, and count the other items on the way."""
        for item in items:
            target = models.parameter_of(item.node)
            if not isinstance(item, Row):
                self._not_counted["Python test"] += 1
            elif models.is_overridden(item.node) or not isinstance(target, TargetSpec):
                self._not_counted["case"] += 1
            else:
                forecast.cases += 1
                if sampling := worker_of(self._config).runner.sampling_unless_kept(item, target):
                    yield item.job, target, sampling
                else:
                    forecast.kept += 1

    def _lines(self, forecast: Forecast) -> Iterator[str]:
        """Yield the forecast as lines of text."""
        yield from forecast_lines(forecast, data_of(self._config).flags)
        if count := self._not_counted["Python test"]:
            yield f"Not counted: {plural(count, 'Python test')}, because their calls are known only when they run."
        if count := self._not_counted["case"]:
            yield (
                f"Not counted: {plural(count, 'case')} on an `llm_target` fixture, because a dry run does not run "
                "fixtures."
            )
        for warning in worker_of(self._config).run_context.dispatcher.warnings:
            yield f"Warning: {warning}"
        yield from self._weak_cases
        yield f"DRY RUN of {plural(forecast.cases, 'case')}: no call was made, and nothing was judged or written."


def _is_skipped(item: LlmItem) -> bool:
    """Return whether a mark is sure to skip the item. A condition that is written as text may yet be false."""
    conditions = (condition for mark in item.node.iter_markers("skipif") for condition in mark.args)
    return item.may_be_skipped and not any(isinstance(condition, str) for condition in conditions)
