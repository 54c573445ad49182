"""A runtime for the commands that call models, with the same flags as under pytest."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import sys
from collections.abc import Iterator

from ..calls.options import Options
from ..core.env_file import variables_from
from ..core.text import printable
from ..running.extensions import installed_vocabulary
from ..running.services import Services


@contextlib.contextmanager
def running(args: argparse.Namespace) -> Iterator[Services]:
    """Takes each of the Options that `args` has, such as `models` and `judges`."""
    given = {f.name: getattr(args, f.name, None) for f in dataclasses.fields(Options)}
    options = Options(**{name: value for name, value in given.items() if value is not None})
    with variables_from(options.env_file) if options.env_file else contextlib.nullcontext():
        services = Services(options, installed_vocabulary())
        try:
            yield services
        finally:
            services.close(interrupted=isinstance(sys.exception(), KeyboardInterrupt))
            for warning in services.dispatcher.warnings:
                print(f"Warning: {printable(warning)}", file=sys.stderr)
