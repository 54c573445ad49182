"""Which environment variables are set just now. A fixture can change that between two calls."""

from __future__ import annotations

import functools
import os


def variable_names() -> tuple[str, ...]:
    """Going through `os.environ` decodes every name again, which is too slow to do for each call."""
    return _decoded(tuple(getattr(os.environ, "_data", os.environ)))


@functools.lru_cache(maxsize=4)
def _decoded(names: tuple[str | bytes, ...]) -> tuple[str, ...]:
    return tuple(map(os.fsdecode, names))
