"""LLM regression tests from spreadsheets, YAML and Python, run by pytest."""

from __future__ import annotations

import importlib.util
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._exports import *  # noqa: F403


class _PlainImports:
    """A loader for our modules that skips assertion rewriting.

    pytest rewrites the asserts of a whole plugin package, and so ignores the bytecode that pip compiled.

    Where it cannot store its own, as in many containers, that would cost a second on every run.
    """

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith(f"{__name__}.") else None


if "_pytest" in sys.modules:
    sys.meta_path.insert(0, _PlainImports)


def __getattr__(name: str) -> Any:
    # pytest imports this package in every project, so the rest loads on first use.
    # `from . import submodule` asks here first, and must not load the exports.
    if name == "__all__" or not (name.startswith("_") or importlib.util.find_spec(f".{name}", __name__)):
        exports = importlib.import_module("._exports", __name__)
        if name == "__all__" or name in exports.__all__:
            return getattr(exports, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
