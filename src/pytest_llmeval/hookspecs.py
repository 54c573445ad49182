"""Declare the hooks for other packages. Implement them in a pytest plugin or in the top-level conftest.py."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from .core.model.checks import CheckType
    from .core.model.targets import TargetType

_hookspec = pluggy.HookspecMarker("pytest")


@_hookspec
def pytest_llmeval_checks() -> Iterable[CheckType] | None:
    """Return the checks to add to `expect`."""


@_hookspec
def pytest_llmeval_targets() -> Iterable[TargetType] | None:
    """Return the target types to add to `targets:` and `--llm-model`."""
