"""The line under pytest's own output that shows, on a terminal, how a long run is going."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any

import pytest

from ...core.model.call_counts import Progress
from ...core.text import printable
from ...reports.call_counts import progress_line
from .. import pytest_internals

_NAME = "llmeval-live-line"
_QUIET_START, _INTERVAL = 2.0, 0.5  # seconds
# The cursor stays where pytest left it. ESC D and ESC M make room below it, ESC 7 and ESC 8 keep its place, and
# wrapping is off meanwhile, so that the terminal itself cuts a line that is too long.
_DRAW = "\x1bD\x1bM\x1b7\x1b[B\r\x1b[?7l\x1b[K{}\x1b[?7h\x1b8"
_ERASE = "\x1b7\x1b[B\r\x1b[K\x1b8"


def wants_live_line(config: pytest.Config) -> bool:
    """Return whether the output is a terminal that no test writes to."""
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    if terminal is None or not terminal.isatty or hasattr(config, "workerinput"):
        return False
    if os.environ.get("CI") or os.environ.get("BUILD_NUMBER") or os.environ.get("TERM") == "dumb":
        return False
    if os.name == "nt" and not os.environ.keys() & {"WT_SESSION", "TERM_PROGRAM"}:  # the old console has no escapes
        return False
    shows_logs = config.pluginmanager.has_plugin("logging") and (
        config.getini("log_cli") or config.getoption("log_cli_level")
    )
    shows_more = shows_logs or config.getoption("setupshow", False)
    return config.getoption("capture", "no") in ("fd", "sys") and not shows_more


def show_live_line(session: pytest.Session, progress: Callable[[], Sequence[Progress]]) -> None:
    """Start the live line, if it is wanted. `progress` gives one entry for each process.

    Call it while pytest is not capturing.
    """
    if wants_live_line(session.config):
        session.config.pluginmanager.register(LiveLine(session, progress), _NAME)


@contextlib.contextmanager
def in_view(config: pytest.Config) -> Iterator[None]:
    """Return a context in which output reaches the terminal, and has it to itself."""
    line: LiveLine | None = config.pluginmanager.get_plugin(_NAME)
    with line.hidden() if line else contextlib.nullcontext(), pytest_internals.without_capture(config):
        yield


class Ticker:
    """Calls a function twice a second, on a thread of its own, until pytest's cleanup."""

    def __init__(self, config: pytest.Config, tick: Callable[[], None], delay: float = _INTERVAL) -> None:
        self._tick = tick
        self._stopped = threading.Event()
        config.add_cleanup(self._stopped.set)
        threading.Thread(target=self._run, args=(delay,), name="llmeval-ticker", daemon=True).start()

    def _run(self, delay: float) -> None:
        """Call the function until the ticker is stopped."""
        with contextlib.suppress(OSError):  # whoever was being told has gone
            while not self._stopped.wait(delay):
                self._tick()
                delay = _INTERVAL


class LiveLine:
    """Draws the line, and takes it away whenever pytest writes."""

    def __init__(self, session: pytest.Session, progress: Callable[[], Sequence[Progress]]) -> None:
        config = session.config
        self._session = session
        self._progress = progress
        self._reporter: Any = config.pluginmanager.get_plugin("terminalreporter")
        self._terminal = os.dup(1)  # during a test, pytest has the first one
        self._lock = threading.RLock()
        self._text = ""
        self._hiders = 0
        self._has_ended = False
        self._done: set[str] = set()
        self._started = time.monotonic()
        config.add_cleanup(self._end)
        Ticker(config, self._renew, _QUIET_START)

    @contextlib.contextmanager
    def hidden(self) -> Iterator[None]:
        """Take the line away while something else is written."""
        with self._lock:
            self._write(_ERASE)
            self._hiders += 1
        try:
            yield
        finally:
            with self._lock:
                self._hiders -= 1
                self._reporter.flush()
                self._write(_DRAW.format(self._text))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logstart(self) -> Generator[None, None, None]:
        """Hide the line while pytest names a test."""
        with self.hidden():
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None, None, None]:
        """Count a finished item, and hide the line while pytest reports."""
        if report.when == "teardown":
            self._done.add(report.nodeid)
        with self.hidden():
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logfinish(self) -> Generator[None, None, None]:
        """Hide the line while pytest writes its progress."""
        with self.hidden():
            return (yield)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        """End the line after the last item."""
        try:
            return (yield)
        finally:
            self._end()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self) -> Generator[None, None, None]:
        """End the line. Under xdist, the run loop had begun before this plugin was there."""
        self._end()
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_exception_interact(self, node: pytest.Item) -> None:
        """End the line before --pdb opens the debugger."""
        if node.config.getoption("usepdb", False):
            self._end()

    def pytest_enter_pdb(self) -> None:
        """End the line at a breakpoint."""
        self._end()

    def pytest_internalerror(self) -> None:
        """End the line before pytest shows an error of its own."""
        self._end()

    def _renew(self) -> None:
        """Draw the line with the current figures."""
        total = self._session.testscollected
        done = min(len(self._done), total)  # the gates report too
        text = progress_line(done, total, time.monotonic() - self._started, self._progress())
        with self._lock:
            self._text = " ".join(printable(text).split())
            self._write(_DRAW.format(self._text))

    def _end(self) -> None:
        """Erase the line for good."""
        with self._lock:
            if not self._has_ended:
                self._write(_ERASE)
                self._has_ended = True
                os.close(self._terminal)

    def _write(self, text: str) -> None:
        """Write to the terminal, unless the line is hidden or has ended."""
        if self._text and not (self._hiders or self._has_ended):
            with contextlib.suppress(OSError):  # the terminal has closed, and the run goes on
                os.write(self._terminal, text.encode(errors="replace"))
