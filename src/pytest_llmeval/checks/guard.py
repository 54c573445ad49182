"""A time limit for a user's patterns.

`re` cannot be stopped, and holds up every thread while it backtracks. Another engine would read some patterns
differently. So `re` itself runs, in a process that can end.
"""

from __future__ import annotations

import asyncio
import contextlib
import pickle
import subprocess
import sys
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

from ..core.concurrency.threads import Threads
from ..core.errors import CallError
from ..core.model.checks import CheckSetup
from ..core.text import shorten
from . import guarded_worker

SECONDS = 2
_MOST_PROCESSES = 4
_T = TypeVar("_T")
_Process = subprocess.Popen[bytes]


class Guard:
    """The worker processes of one run. They start when first needed, and end with it."""

    def __init__(self) -> None:
        self._idle: list[_Process] = []
        self._running: set[_Process] = set()
        self._slots = asyncio.Semaphore(_MOST_PROCESSES)
        self._threads = Threads()
        weakref.finalize(self, _end_all, self._running)

    @classmethod
    def of(cls, setup: CheckSetup) -> Guard:
        if cls not in setup.shared:
            setup.shared[cls] = cls()
        guard: Guard = setup.shared[cls]
        return guard

    async def run(self, function: Callable[..., _T], *arguments: Any, too_slow: str) -> _T:
        """Calls a function of `guarded_worker`. Raises CallError with `too_slow` when the time is up."""
        request = pickle.dumps((function.__name__, arguments, SECONDS))
        async with self._slots:
            process = self._idle.pop() if self._idle else self._start()
            try:
                answer: tuple[_T, str | None] = await self._threads.run(lambda: _exchange(process, request))
            except (EOFError, OSError):
                self._running.remove(process)
                _end(process)
                raise CallError(too_slow) from None
            except asyncio.CancelledError:
                process.kill()
                raise
            self._idle.append(process)
        result, failure = answer
        if failure:
            raise CallError(f"the check raised {shorten(failure, 200)}")
        return result

    def _start(self) -> _Process:
        process = subprocess.Popen(
            [sys.executable, "-I", "-S", guarded_worker.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is pytest's to handle
        )
        assert process.stdin
        pickle.dump(list(map(str, sys.path)), process.stdin)
        self._running.add(process)
        return process


def _exchange(process: _Process, request: bytes) -> Any:
    assert process.stdin and process.stdout
    process.stdin.write(request)
    process.stdin.flush()
    return pickle.load(process.stdout)


def _end(process: _Process) -> None:
    with contextlib.suppress(OSError), process:  # leaving it closes its pipes and waits
        process.kill()


def _end_all(processes: set[_Process]) -> None:
    while processes:
        _end(processes.pop())
