"""Run the `llmeval` command, which does everything except run tests."""

from __future__ import annotations

import argparse
import importlib
import pkgutil
import sys
from collections.abc import Sequence

from ..core.errors import CallError, SetupError
from ..core.secrets import Secrets
from ..core.text import printable


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one subcommand, and return its exit code.

    Each public module here is a command, with a docstring, `add_arguments(parser)` and `run(args) -> int`.
    """
    parser = argparse.ArgumentParser(prog="llmeval", description="To run suites, use pytest.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in (found.name for found in pkgutil.iter_modules(__path__) if not found.name.startswith("_")):
        module = importlib.import_module(f".{name}", __name__)
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    parsed = parser.parse_args(arguments)
    if hasattr(sys.stdout, "reconfigure"):  # a pipe on Windows may be unable to encode some characters of a reply
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return int(parsed.run(parsed))
    except (SetupError, CallError, OSError) as error:
        print(f"llmeval: {printable(Secrets().mask(str(error)))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
