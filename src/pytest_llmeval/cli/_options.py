"""Add pytest's flags to a command, and open the run context for commands that call models."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import functools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..calls.options import Options
from ..core.env_file import variables_from
from ..core.flags import FLAGS, SWITCH, flag_of, parsed
from ..core.text import printable
from ..running.run_context import RunContext, installed_registry

CALL_FLAGS = ("concurrency", "timeout", "retries", "max_calls", "max_cost", "cache", "cache_dir", "env_file")


def add_flags(parser: argparse.ArgumentParser, *names: str) -> None:
    """Add these of pytest's --llm-* flags to a command."""
    for name in names:
        kind, metavar, text = FLAGS[name]
        if kind is SWITCH:
            parser.add_argument(flag_of(name), action="store_true", dest=name, help=text)
        else:
            read = functools.partial(_value, name)
            parser.add_argument(flag_of(name), type=read, dest=name, metavar=metavar, help=text)


def add_rootdir(parser: argparse.ArgumentParser) -> None:
    """Add --rootdir to a command."""
    text = "pytest's rootdir (default: found from the working directory, or from the run)"
    parser.add_argument("--rootdir", type=absolute_path, help=text)


def absolute_path(text: str) -> Path:
    """Turn an argument into an absolute path."""
    return Path(text).absolute()


def _value(name: str, text: str) -> Any:
    """Parse a flag's value by the same rules as under pytest."""
    try:
        value = parsed(name, text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return value.expanduser().absolute() if isinstance(value, Path) else value


@contextlib.contextmanager
def running(args: argparse.Namespace) -> Iterator[RunContext]:
    """Open a run context with the options that `args` has, and print its warnings at the end."""
    given = {f.name: getattr(args, f.name, None) for f in dataclasses.fields(Options)}
    options = Options(**{name: value for name, value in given.items() if value is not None})
    with variables_from(options.env_file) if options.env_file else contextlib.nullcontext():
        run_context = RunContext(options, installed_registry())
        try:
            yield run_context
        finally:
            run_context.close(interrupted=isinstance(sys.exception(), KeyboardInterrupt))
            for warning in run_context.dispatcher.warnings:
                print(f"Warning: {printable(warning)}", file=sys.stderr)
