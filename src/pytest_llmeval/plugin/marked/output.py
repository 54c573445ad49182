"""Hold a prefetched test's prints, logs and warnings, so that pytest reports them with that test."""

from __future__ import annotations

import contextlib
import copy
import functools
import logging
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import pytest

from ...core.concurrency.activity import CURRENT, Activity
from .. import pytest_internals

_STREAMS = ("stdout", "stderr")


def _held() -> list[Callable[[], object]] | None:
    """Return the list in which the current test's output waits, if it is held."""
    activity = CURRENT.get()
    return activity.held_output if activity else None


def release(activity: Activity) -> None:
    """Repeat a test's held output, now that its capturing and warning filters are in force."""
    held, activity.held_output = activity.held_output or [], None
    for say in held:
        say()


def holds_a_warning(activity: Activity) -> bool:
    """Return whether a test gave a warning before its turn."""
    return any(getattr(say, "func", None) is warnings.warn_explicit for say in activity.held_output or ())


def warning_filters(config: pytest.Config) -> list[str]:
    """Return the warning filters of the ini file and the command line."""
    return [*config.getini("filterwarnings"), *(config.getoption("pythonwarnings", None) or ())]


def has_error_filter(filters: list[str]) -> bool:
    """Return whether any of these filters makes a warning an error."""
    return any(text.startswith("error") for text in filters)


class HeldOutput:
    """Diverts the prints, logs and warnings of prefetched tests. All other output is passed on."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._undo = contextlib.ExitStack()
        self._watched: list[object] = []

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        """Divert output for the whole run, because prefetched tests go on between items too."""
        with self._undo, warnings.catch_warnings(), pytest.MonkeyPatch.context() as patch:
            # Between items, pytest's filters are not in force. No other filter may drop a warning then.
            warnings.filterwarnings("always", category=_HeldWarning)
            # pytest swaps the public `showwarning` for each item, and this is what calls it.
            show = getattr(warnings, "_showwarnmsg", None)
            patch.setattr(warnings, "_showwarnmsg", functools.partial(_hold_warning, show), raising=False)
            self._hold_logs()
            self.watch()
            yield

    def watch(self) -> None:
        """Divert the streams and log handlers in force now. pytest has other ones during a test's call."""
        for name in _STREAMS:
            stream = getattr(sys, name)
            if stream not in self._watched and hasattr(stream, "__dict__"):
                self._watched.append(stream)
                patch = self._undo.enter_context(pytest.MonkeyPatch.context())
                patch.setitem(vars(stream), "write", functools.partial(_hold_text, name, stream.write))
        for handler in pytest_internals.log_handlers():
            if handler not in self._watched:
                self._watched.append(handler)
                handler.addFilter(_is_not_held)
                self._undo.callback(handler.removeFilter, _is_not_held)

    def _hold_logs(self) -> None:
        """Install the handler that keeps the logs of prefetched tests."""
        root, handler = logging.getLogger(), _HoldingHandler()
        root.addHandler(handler)
        self._undo.callback(root.removeHandler, handler)
        level = pytest_internals.log_level(self._config)
        if level is not None and level < root.level:  # pytest lowers it only while an item runs
            self._undo.callback(root.setLevel, root.level)
            root.setLevel(level)


def _hold_text(name: str, write: Callable[[str], int], text: str) -> int:
    """Write text to a stream, or keep it if the current test's output is held."""
    held = _held()
    if held is None or not isinstance(text, str):
        return write(text)
    held.append(lambda: getattr(sys, name).write(text))
    return len(text)


def _is_not_held(record: logging.LogRecord) -> bool:
    """Let a log through unless the current test's output is held."""
    return _held() is None


class _HoldingHandler(logging.Handler):
    """Keeps the logs that pytest's own handlers now refuse."""

    def emit(self, record: logging.LogRecord) -> None:
        """Keep a log for its test's turn."""
        held = _held()
        if held is not None:
            kept = copy.copy(record)
            kept.msg, kept.args = record.getMessage(), None  # its arguments may change before its turn
            held.append(functools.partial(_log_for_pytest, kept))


def _log_for_pytest(record: logging.LogRecord) -> None:
    """Give a kept log to pytest's own handlers."""
    for handler in pytest_internals.log_handlers():
        if record.levelno >= handler.level:
            handler.handle(record)


class _WhileHeld(type):
    """A metaclass whose classes count as a base of every class while output is held, and of none at other times."""

    def __subclasscheck__(cls, subclass: type) -> bool:
        return _held() is not None


class _HeldWarning(Warning, metaclass=_WhileHeld):
    """A warning category for filters, which matches any warning of a prefetched test."""


def _hold_warning(show: Any, warning: warnings.WarningMessage) -> None:
    """Show a warning, or keep it if the current test's output is held."""
    held = _held()
    if held is None:
        show(warning)
    else:
        again = (warning.message, warning.category, warning.filename, warning.lineno)
        held.append(functools.partial(warnings.warn_explicit, *again))
