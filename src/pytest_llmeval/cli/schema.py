"""Print the JSON Schema of suites and llmeval.yaml, for an editor."""

from __future__ import annotations

import argparse
import json

from ..running.run_context import installed_registry
from ..suites.schema import build_schema


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add nothing, since the command has no arguments."""


def run(args: argparse.Namespace) -> int:
    """Print the schema, with the checks and targets of installed extensions."""
    print(json.dumps(build_schema(installed_registry()), indent=1))
    return 0
