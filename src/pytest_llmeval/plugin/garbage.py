"""Keeps the garbage collector off what stays to the end anyway. See docs/performance.md for what that saves."""

from __future__ import annotations

import gc
import itertools

import pytest

_runs = itertools.count()


def spare_the_collector(config: pytest.Config) -> None:
    """For a run of nothing but cases, once they are collected. Other tests keep the collector as it is."""
    # A process that calls pytest.main() again and again must not keep every session.
    if next(_runs) > 0 or gc.get_freeze_count():
        return
    gc.freeze()
    config.add_cleanup(_before_exit)


def _before_exit() -> None:
    gc.collect()  # so that what the run's fixtures dropped is still finalized, and pytest hears of it
    gc.freeze()
