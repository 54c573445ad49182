"""A target's slow import or download, done by the thread that is waiting for the event loop.

In the background it would span several items. pytest would hide its progress bar, and swap the warning filters
under it, so that it floods the summary or, under -W error, fails.
"""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import queue
import sys
import warnings
from collections.abc import Callable
from pathlib import Path

from ..core.errors import SetupError
from ..core.targets import TargetSpec, TargetType
from .target_settings import expanded


class Preloader:
    """Hands slow preparations, and lines to show, from the event loop to the waiting thread."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._queue: queue.SimpleQueue[tuple[TargetSpec, TargetType, concurrent.futures.Future[None]]]
        self._queue = queue.SimpleQueue()
        self._lines: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._done: set[tuple[TargetSpec, str]] = set()
        self.in_view: Callable[[], contextlib.AbstractContextManager[object]] = contextlib.nullcontext

    async def request(self, spec: TargetSpec, kind: TargetType) -> None:
        if kind.preload and (spec, kind.name) not in self._done:
            future: concurrent.futures.Future[None] = concurrent.futures.Future()
            self._queue.put((spec, kind, future))
            await asyncio.wrap_future(future)

    def say(self, line: str) -> None:
        """Has the waiting thread show a line: only it can get past pytest's capturing."""
        self._lines.put(line)

    def serve(self) -> None:
        while not self._lines.empty():
            with contextlib.suppress(queue.Empty), self.in_view():
                print(f"\nllmeval: {self._lines.get_nowait()}", file=sys.stderr, flush=True)
        with contextlib.suppress(queue.Empty):
            while True:
                spec, kind, future = self._queue.get_nowait()
                if future.set_running_or_notify_cancel():
                    try:
                        self.run(spec, kind)
                    finally:
                        future.set_result(None)

    def run(self, spec: TargetSpec, kind: TargetType) -> None:
        """If this fails, so will opening the target, and that is reported."""
        if kind.client_for:
            with contextlib.suppress(SetupError):
                kind = kind.client_for(expanded(spec.settings), None)
        if kind.preload and (spec, kind.name) not in self._done:
            with self.in_view(), warnings.catch_warnings(action="ignore"), contextlib.suppress(Exception):
                kind.preload(expanded({"model": spec.settings.get("model")})["model"], spec.folder or self._root)
            self._done.add((spec, kind.name))
