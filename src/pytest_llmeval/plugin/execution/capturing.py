"""Switches --llm-capture on for the length of a pytest run."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Generator

import pytest

from ...calls.capture.dispatcher import CapturingDispatcher
from ...calls.dispatcher import Dispatcher
from ..collection.items import item_of

_LEFT_ALONE = (
    "This test called a model, but has no @pytest.mark.llm_case. --llm-capture leaves such tests alone, so the call "
    "was sent, even under --llm-cache replay. To capture it, add the mark."
)


def start_capturing(config: pytest.Config, dispatcher: Dispatcher) -> None:
    """Patch the HTTP clients until pytest ends. A dry run makes no call, and patches nothing."""
    if isinstance(dispatcher, CapturingDispatcher):
        patches = contextlib.ExitStack()
        patches.enter_context(dispatcher.installed())
        config.add_cleanup(patches.close)
        config.pluginmanager.register(_OutsideCases(dispatcher))


class _OutsideCases:
    """Leaves the calls of the project's other tests alone, and reports the refused calls of fixtures."""

    def __init__(self, dispatcher: CapturingDispatcher) -> None:
        self._capture = dispatcher.capture

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        """Tell the capture whether the running test is one of ours, and warn if another one called a model."""
        self._capture.is_in_other_test, self._capture.has_let_a_call_through = item_of(item) is None, False
        result = yield
        if self._capture.has_let_a_call_through:
            # Not with `warnings.warn`: under `-W error` that would fail a test that mocks its provider.
            message = warnings.WarningMessage(UserWarning(_LEFT_ALONE), UserWarning, str(item.path), 0)
            arguments = {"warning_message": message, "when": "runtest", "nodeid": item.nodeid, "location": None}
            item.ihook.pytest_warning_recorded.call_historic(kwargs=arguments)
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self) -> Generator[None, None, None]:
        """Make the item an error if a replay refused a call, even if a fixture or an import caught that."""
        yield
        refusal, self._capture.refusal_outside = self._capture.refusal_outside, None
        if refusal:
            pytest.fail(refusal, pytrace=False)

    pytest_runtest_teardown = pytest_runtest_setup
