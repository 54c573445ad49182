"""End a run on SIGTERM as on Ctrl-C, and build the command that resumes it."""

from __future__ import annotations

import _thread
import os
import signal
import sys
import threading
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path

import pytest

from ...calls.target_settings import learn_secrets
from ...core.places import relative_path, shown_command
from ...core.secrets import Secrets
from ..state import data_of

_RESUMING_FLAGS = ("--llm-resume", "--llm-retest")


class _Termination:
    """Turns the first SIGTERM into a KeyboardInterrupt. Later ones are ignored, so that the reports are written."""

    def __init__(self) -> None:
        self._pid = os.getpid()
        self._is_ending = False

    def handle(self, number: int, _frame: object) -> None:
        """Raise KeyboardInterrupt, unless the run is ending already."""
        if os.getpid() != self._pid:  # a child that the user's code forked
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        elif not self._is_ending and not isinstance(sys.exception(), KeyboardInterrupt):
            self._is_ending = True
            raise KeyboardInterrupt("SIGTERM")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self) -> Generator[None, None, None]:
        """Ignore SIGTERM while the reports are written."""
        self._is_ending = True
        return (yield)

    def pytest_unconfigure(self) -> None:
        """Remove the handler."""
        if signal.getsignal(signal.SIGTERM) == self.handle:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def interrupt_on_sigterm(config: pytest.Config) -> None:
    """Treat SIGTERM like Ctrl-C, unless another handler is installed."""
    if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        termination = _Termination()
        config.pluginmanager.register(termination)
        signal.signal(signal.SIGTERM, termination.handle)


def stop_worker(halted: threading.Event) -> None:
    """Interrupt an xdist worker whose controller has stopped. Any thread may call this."""
    halted.set()
    _thread.interrupt_main(signal.SIGTERM)


def resume_command(config: pytest.Config, folder: Path) -> str:
    """Return the run's own command line, changed to resume from `folder`."""
    flags = data_of(config).flags
    here = config.invocation_params.dir
    run = relative_path(folder, here) if folder.is_relative_to(here) else folder
    # Written as one argument, or pytest would use the folder to find its rootdir.
    resuming = f"--llm-retest={run}" if "retest" in flags else f"--llm-resume={run}"
    words = ["pytest", *_without_resuming([str(word) for word in config.invocation_params.args]), resuming]
    secrets = Secrets()
    for name in (*flags.get("model", ()), *flags.get("judge", ())):
        learn_secrets("model", {"url": name[max(0, name.find("http")) :]}, secrets)
    words = [secrets.mask(word) for word in words]
    return shown_command(words)


def _without_resuming(words: Sequence[str]) -> Iterator[str]:
    """Yield a command's words, apart from --llm-resume and --llm-retest."""
    for before, word in zip(("", *words), words, strict=False):
        if before not in _RESUMING_FLAGS and word.partition("=")[0] not in _RESUMING_FLAGS and word != "--":
            yield word
