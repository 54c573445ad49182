"""Keep the garbage collector from scanning objects that live until the run ends. See docs/performance.md."""

from __future__ import annotations

import gc
import itertools

import pytest

_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # with Python's default of 700, the cases in flight are scanned again and again
_runs = itertools.count()


def spare_the_collector(config: pytest.Config) -> None:
    """Tune the garbage collector after collection, for a run that has only cases. Other runs keep the defaults."""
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
