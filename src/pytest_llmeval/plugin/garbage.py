"""Keeps the garbage collector off what stays to the end anyway. See docs/performance.md for what that saves."""

from __future__ import annotations

import gc
import itertools

import pytest

_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # with Python's 700, the cases in flight are scanned again and again
_runs = itertools.count()


def spare_the_collector(config: pytest.Config) -> None:
    """For a run of nothing but cases, once they are collected. Other tests keep the collector as it is."""
    # A process that calls pytest.main() again and again must not keep every session.
    if next(_runs) > 0 or gc.get_freeze_count():
        return
    config.pluginmanager.register(_SparedCollector())


class _SparedCollector:
    """Freezes what is there now, collects less often during the run, and freezes what is left at its end."""

    def __init__(self) -> None:
        self._threshold = gc.get_threshold()[0]
        gc.freeze()
        if self._threshold:  # 0 turns the collector off
            gc.set_threshold(max(self._threshold, _OBJECTS_BETWEEN_COLLECTIONS))

    @pytest.hookimpl(tryfirst=True)
    def pytest_unconfigure(self) -> None:
        gc.collect()  # so that what the run's fixtures dropped is still finalized, and pytest hears of it
        gc.freeze()
        gc.set_threshold(self._threshold)
