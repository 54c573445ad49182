"""pytest's flags, for a command."""

from __future__ import annotations

import argparse
import functools
from pathlib import Path
from typing import Any

from ..core.flags import FLAGS, SWITCH, flag_of, parsed

CALL_FLAGS = ("concurrency", "timeout", "retries", "max_calls", "max_cost", "cache", "cache_dir", "env_file")


def add_flags(parser: argparse.ArgumentParser, *names: str) -> None:
    for name in names:
        kind, metavar, text = FLAGS[name]
        if kind is SWITCH:
            parser.add_argument(flag_of(name), action="store_true", dest=name, help=text)
        else:
            read = functools.partial(_value, name)
            parser.add_argument(flag_of(name), type=read, dest=name, metavar=metavar, help=text)


def add_rootdir(parser: argparse.ArgumentParser) -> None:
    text = "pytest's rootdir (default: found from the working directory, or from the run)"
    parser.add_argument("--rootdir", type=absolute_path, help=text)


def absolute_path(text: str) -> Path:
    return Path(text).absolute()


def _value(name: str, text: str) -> Any:
    try:
        value = parsed(name, text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return value.expanduser().absolute() if isinstance(value, Path) else value
