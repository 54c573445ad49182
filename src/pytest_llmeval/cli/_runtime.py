"""A runtime for the commands that call models, with the same flags as under pytest."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import sys
from collections.abc import Iterator

from ..core.text import printable
from ..engine.extensions import installed_vocabulary
from ..engine.options import Options
from ..engine.runtime import Runtime


@contextlib.contextmanager
def running(args: argparse.Namespace) -> Iterator[Runtime]:
    """Takes each of the Options that `args` has, such as `models` and `judges`."""
    given = {f.name: getattr(args, f.name, None) for f in dataclasses.fields(Options)}
    runtime = Runtime(Options(**{k: v for k, v in given.items() if v is not None}), installed_vocabulary())
    try:
        yield runtime
    finally:
        runtime.close(interrupted=isinstance(sys.exception(), KeyboardInterrupt))
        for warning in runtime.engine.warnings:
            print(f"Warning: {printable(warning)}", file=sys.stderr)
