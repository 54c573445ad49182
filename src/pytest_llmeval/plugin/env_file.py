"""Loads --llm-env-file before any conftest.py is imported, since the user's own code may read its keys then."""

from __future__ import annotations

import argparse
import contextlib

import pytest

from .flags import read_flag

_IS_LOADED = pytest.StashKey[bool]()


def load_env_file(config: pytest.Config, arguments: argparse.Namespace) -> None:
    """Not for an xdist worker, which inherits the variables."""
    if _IS_LOADED in config.stash or not (path := read_flag(config, arguments, "env_file")):
        return
    from ..core.env_file import variables_from
    from ..core.errors import SetupError

    loaded = contextlib.ExitStack()
    try:
        loaded.enter_context(variables_from(path))
    except SetupError as error:
        raise pytest.UsageError(str(error)) from None
    config.add_cleanup(loaded.close)
    config.stash[_IS_LOADED] = True
