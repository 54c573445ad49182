"""Results that finish before their turn. They go to disk at once, so that an interruption does not lose them."""

from __future__ import annotations

import concurrent.futures
import functools
import math
import threading
import time
from collections.abc import Callable, Generator, Iterable
from pathlib import Path
from typing import Literal

import pytest

from ...core.model.records import Outcome, Record
from ...core.text import printable
from ...reports.failure_text import story
from ...results.storage.results_file import to_line
from ..reporting.outcomes import properties_of
from ..state import RECORD

# Seconds. While pytest is getting on with its items, a result's own report comes soon, and nothing is written twice.
_HELD_UP_AFTER, _LONGEST_WAIT = 0.1, 5.0

# Makes a record ready for the results, or returns None if its outcome is not settled before the item's turn.
Complete = Callable[[Record], Record | None]


class EarlyResults:
    """Sends them to the controller from a thread of its own, since pytest's may be held up for any time."""

    def __init__(self, session: pytest.Session, halted: threading.Event, send: Callable[[str], None]) -> None:
        self._session = session
        self._halted = halted
        self._send = send
        self._lock = threading.RLock()
        self._watched: dict[pytest.Item, concurrent.futures.Future[Record]] = {}
        self._finished: dict[pytest.Item, tuple[float, Callable[[], Record | None]]] = {}  # with the time
        self._turns_taken = 0
        self._has_news = threading.Event()
        self._is_over = False

    def watch(self, item: pytest.Item, future: concurrent.futures.Future[Record], complete: Complete) -> None:
        self._watched[item] = future
        future.add_done_callback(functools.partial(self._note, item, complete))

    def send(self, record: Record) -> None:
        self._send(to_line(record))

    def forget(self, item: pytest.Item) -> None:
        """The item's turn has come, and its record is pytest's to change."""
        with self._lock:
            self._watched.pop(item, None)
            self._finished.pop(item, None)
            self._turns_taken += 1

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        threading.Thread(target=self._serve, name="llmeval-early", daemon=True).start()
        try:
            return (yield)
        finally:
            self._is_over = True
            self._has_news.set()
            self._flush(math.inf)

    def _note(self, item: pytest.Item, complete: Complete, future: concurrent.futures.Future[Record]) -> None:
        if future.cancelled() or future.exception() or self._watched.get(item) is not future:
            return
        record = future.result()
        is_stopping = self._halted.is_set() or self._session.shouldfail or self._session.shouldstop
        if not (is_stopping and record.outcome is Outcome.ERROR):  # that error is the stop's own doing
            self._finished[item] = (time.monotonic(), functools.partial(complete, record))
            self._has_news.set()

    def _serve(self) -> None:
        while self._has_news.wait() and not self._is_over:
            turns_before = self._turns_taken
            time.sleep(_HELD_UP_AFTER)
            is_held_up = self._turns_taken == turns_before
            self._flush(time.monotonic() - (0 if is_held_up else _LONGEST_WAIT))

    def _flush(self, finished_by: float) -> None:
        if not self._is_over:
            self._has_news.clear()
        for item, (finished_at, complete) in self._finished.copy().items():
            if finished_at > finished_by:
                self._has_news.set()
                return
            with self._lock:
                if self._finished.pop(item, None) and item in self._watched and (record := complete()):
                    self.send(record)


def report_early_results(session: pytest.Session, records: Iterable[Record], folder: Path) -> None:
    """After an interruption, gives each the report that its item never got, for the terminal and JUnit."""
    hook = session.config.hook
    for record in records:
        main = _report_of(record, folder)
        setattr(main, RECORD, to_line(record))
        hook.pytest_runtest_logstart(nodeid=main.nodeid, location=main.location)
        if main.when == "call":
            hook.pytest_runtest_logreport(report=_passed("setup", main))
        hook.pytest_runtest_logreport(report=main)
        hook.pytest_runtest_logreport(report=_passed("teardown", main))
        hook.pytest_runtest_logfinish(nodeid=main.nodeid, location=main.location)


def _report_of(record: Record, folder: Path) -> pytest.TestReport:
    line = record.row or record.line or 1
    location = (record.suite, line - 1, record.nodeid.partition("::")[2])
    report = pytest.TestReport(record.nodeid, location, {}, "passed", None, "call")
    report.duration = (record.usage.latency_ms or 0) / 1000
    if record.outcome is Outcome.RECORDED:
        report.outcome, report.longrepr = "skipped", (record.suite, line, f"recorded: {record.reason}")
    elif record.outcome is not Outcome.PASS:
        report.outcome, report.longrepr = "failed", story(record, folder)
    if record.outcome is Outcome.ERROR:
        report.when = "setup"
    elif record.outcome is Outcome.FAIL and not record.is_red:
        report.outcome, report.wasxfail = "skipped", printable(record.xfail or record.tolerated or "")
    report.user_properties = list(properties_of(record, has_failed=report.failed))
    return report


def _passed(when: Literal["setup", "teardown"], main: pytest.TestReport) -> pytest.TestReport:
    return pytest.TestReport(main.nodeid, main.location, {}, "passed", None, when, user_properties=main.user_properties)
