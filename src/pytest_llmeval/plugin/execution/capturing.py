"""Switches --llm-capture on for the length of a pytest run."""

from __future__ import annotations

import contextlib
from collections.abc import Generator

import pytest

from ...calls.capture.dispatcher import CapturingDispatcher
from ...calls.dispatcher import Dispatcher
from ..collection.items import item_of


def start_capturing(config: pytest.Config, dispatcher: Dispatcher) -> None:
    """Patch the HTTP clients until pytest ends. A dry run makes no call, and patches nothing."""
    if isinstance(dispatcher, CapturingDispatcher):
        patches = contextlib.ExitStack()
        patches.enter_context(dispatcher.installed())
        config.add_cleanup(patches.close)
        config.pluginmanager.register(_OtherTests(dispatcher))


class _OtherTests:
    """Leaves the calls of the project's other tests alone."""

    def __init__(self, dispatcher: CapturingDispatcher) -> None:
        self._capture = dispatcher.capture

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        """Tell the capture whether the running test is one of ours."""
        self._capture.is_in_other_test = item_of(item) is None
        return (yield)
