"""LLM regression tests from spreadsheets, YAML and Python, run by pytest."""

from __future__ import annotations

import importlib.util
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._exports import *  # noqa: F403


def __getattr__(name: str) -> Any:
    # pytest imports this package in every project, so the rest loads on first use.
    # `from . import submodule` asks here first, and must not load the exports.
    if name == "__all__" or not (name.startswith("_") or importlib.util.find_spec(f".{name}", __name__)):
        exports = importlib.import_module("._exports", __name__)
        if name == "__all__" or name in exports.__all__:
            return getattr(exports, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
