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

from ...core.model.records import NOT_PASSED, Outcome, Record
from ...core.text import printable
from ...reports.failure_text import failure_text
from ...results.storage.results_file import to_line
from ..reporting.outcomes import properties_of
from ..state import RECORD

# Seconds. While pytest is getting on with its items, a result's own report comes soon, and nothing is written twice.
_HELD_UP_AFTER, _LONGEST_WAIT = 0.1, 5.0

# Makes a record ready for the results, or returns None if its outcome is not settled before the item's turn.
Complete = Callable[[Record], Record | None]


class EarlyResults:
    """Sends prefetched results to the controller from a thread of its own, since pytest's may be held up."""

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
        """Send an item's result once it is ready, unless its turn comes first."""
        self._watched[item] = future
        future.add_done_callback(functools.partial(self._note, item, complete))

    def send(self, record: Record) -> None:
        """Send a record to the controller now."""
        self._send(to_line(record))

    def forget(self, item: pytest.Item) -> None:
        """Stop watching an item. Its turn has come, and its record is pytest's to change."""
        with self._lock:
            self._watched.pop(item, None)
            self._finished.pop(item, None)
            self._turns_taken += 1

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        """Run the sending thread, and send what is left at the end."""
        threading.Thread(target=self._serve, name="llmeval-early", daemon=True).start()
        try:
            return (yield)
        finally:
            self._is_over = True
            self._has_news.set()
            self._flush(math.inf)

    def _note(self, item: pytest.Item, complete: Complete, future: concurrent.futures.Future[Record]) -> None:
        """Queue a result that has just finished."""
        if future.cancelled() or future.exception() or self._watched.get(item) is not future:
            return
        record = future.result()
        is_stopping = self._halted.is_set() or self._session.shouldfail or self._session.shouldstop
        if not (is_stopping and record.outcome is Outcome.ERROR):  # that error is the stop's own doing
            self._finished[item] = (time.monotonic(), functools.partial(complete, record))
            self._has_news.set()

    def _serve(self) -> None:
        """Send the queued results whenever pytest is held up, or they have waited long."""
        while self._has_news.wait() and not self._is_over:
            turns_before = self._turns_taken
            time.sleep(_HELD_UP_AFTER)
            is_held_up = self._turns_taken == turns_before
            self._flush(time.monotonic() - (0 if is_held_up else _LONGEST_WAIT))

    def _flush(self, finished_by: float) -> None:
        """Send the results that finished by this time."""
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
    """Give each result that an interruption left without a report its own, for the terminal and JUnit."""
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
    """Build the report for a record whose item never had its turn."""
    line = record.row or record.line or 1
    location = (record.suite, line - 1, record.nodeid.partition("::")[2])
    report = pytest.TestReport(record.nodeid, location, {}, "passed", None, "call")
    report.duration = (record.usage.latency_ms or 0) / 1000
    if record.outcome is Outcome.RECORDED:
        report.outcome, report.longrepr = "skipped", (record.suite, line, f"recorded: {record.reason}")
    elif record.outcome is not Outcome.PASS:
        report.outcome, report.longrepr = "failed", failure_text(record, folder)
    if record.outcome is Outcome.ERROR:
        report.when = "setup"
    elif record.outcome in NOT_PASSED and not record.is_red:
        report.outcome, report.wasxfail = "skipped", printable(record.xfail or record.tolerated or "")
    report.user_properties = list(properties_of(record, has_failed=report.failed))
    return report


def _passed(when: Literal["setup", "teardown"], main: pytest.TestReport) -> pytest.TestReport:
    """Build a passed setup or teardown report."""
    return pytest.TestReport(main.nodeid, main.location, {}, "passed", None, when, user_properties=main.user_properties)
