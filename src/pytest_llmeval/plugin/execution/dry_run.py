"""--llm-dry-run: takes the place of pytest's run loop, so no test and no fixture runs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

import pytest

from ...core.model.call_counts import Forecast
from ...core.model.targets import TargetSpec
from ...core.text import plural, printable
from ...reports.call_counts import forecast_lines
from ...running.dry_run import CaseToAsk, forecast_calls
from ..collection import models
from ..collection.items import CaseItem
from ..prefetch.prefetcher import may_be_skipped
from ..state import data_of
from .worker import is_ours, worker_of


class DryRun:
    """Rehearses the selected cases, and says what they would use."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._forecast: Forecast | None = None
        self._not_counted: Counter[str] = Counter()  # items, by their kind

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        option = self._config.option
        if option.collectonly or (session.testsfailed and not option.continue_on_collection_errors):
            return None  # pytest's own loop runs nothing then
        forecast = Forecast()
        items = [item for item in session.items if is_ours(item) and not _is_skipped(item)]
        if cases := list(self._cases_to_ask(items, forecast)):
            worker_of(self._config).run_context.loop.run(forecast_calls(cases, forecast))
        session.testsfailed += len(forecast.errors)
        self._forecast = forecast
        return True

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._forecast:
            terminalreporter.section("llmeval dry run")
            secrets = worker_of(self._config).run_context.secrets
            for line in self._lines(self._forecast):
                terminalreporter.line(printable(secrets.mask(line)))

    def _cases_to_ask(self, items: Sequence[pytest.Item], forecast: Forecast) -> Iterator[CaseToAsk]:
        """Counts the other items on the way."""
        for item in items:
            target = models.parameter_of(item)
            if not isinstance(item, CaseItem):
                self._not_counted["Python test"] += 1
            elif models.is_overridden(item) or not isinstance(target, TargetSpec):
                self._not_counted["case"] += 1
            else:
                forecast.cases += 1
                if sampling := worker_of(self._config).sampling_unless_kept(item, target):
                    yield item.job, target, sampling
                else:
                    forecast.kept += 1

    def _lines(self, forecast: Forecast) -> Iterator[str]:
        yield from forecast_lines(forecast, data_of(self._config).flags)
        if count := self._not_counted["Python test"]:
            yield f"Not counted: {plural(count, 'Python test')}, whose calls are known only by running."
        if count := self._not_counted["case"]:
            yield f"Not counted: {plural(count, 'case')} on an `llm_target` fixture, which was not run."
        yield f"DRY RUN of {plural(forecast.cases, 'case')}: no call was made, and nothing was judged or written."


def _is_skipped(item: pytest.Item) -> bool:
    """A condition that is written as text may yet be false."""
    conditions = (condition for mark in item.iter_markers("skipif") for condition in mark.args)
    return may_be_skipped(item) and not any(isinstance(condition, str) for condition in conditions)
