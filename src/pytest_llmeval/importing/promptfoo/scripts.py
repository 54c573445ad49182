"""Run the Python files that a config names for its prompts, vars and tests, and write the module for the others."""

from __future__ import annotations

import inspect
import json
from pathlib import Path
from typing import Any

from ...core.errors import describe_exception
from ...core.places import relative_path
from . import adapters
from .source import SCRIPT, NotImported, matching_files

NAME = "\0"  # in a definition, since no source code holds this character


def python_file(reference: str, folder: Path, default_name: str) -> tuple[Path, str]:
    """Return the file and the function that a reference such as `file://a.py:f` names."""
    found = SCRIPT.fullmatch(reference)
    if not found or found[2] != "py":
        raise NotImported(f"`{reference}` cannot be run here, because it is not Python.")
    return matching_files(folder, found[1])[0], found[3] or default_name


def run_python(reference: str, folder: Path, default_name: str, *arguments: Any) -> Any:
    """Call a function of one of the config's Python files, and return its result as JSON data."""
    path, name = python_file(reference, folder, default_name)
    if not name:
        raise NotImported(f"`{reference}` names no function. Write it as {reference}:FUNCTION.")
    try:
        result = adapters.call(adapters.script(path, name), *json.loads(json.dumps(arguments)))
        return json.loads(json.dumps(result))
    except (Exception, SystemExit) as error:  # noqa: BLE001  (it is the user's code)
        raise NotImported(f"`{reference}` raised {describe_exception(error)}.") from None


class AdapterModule:
    """The Python file beside the suite: a copy of `adapters`, and a line for each provider and assertion."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_needed = False
        self._names: dict[str, str] = {}  # by their definition

    def reference(self, name: str) -> str:
        """Return what a suite writes to name a function of this module."""
        self.is_needed = True
        return f"{self.path.stem}:{name}"

    def define(self, kind: str, definition: str) -> str:
        """Add a definition in which NAME stands for its name, and return the reference to it."""
        return self.reference(self._names.setdefault(definition, f"{kind}_{len(self._names) + 1}"))

    def relative(self, path: Path) -> str:
        """Return a file's path as this module names it."""
        return relative_path(path, self.path.parent)

    def text(self) -> str:
        """Return the module's source."""
        definitions = (definition.replace(NAME, name) for definition, name in self._names.items())
        return "\n\n\n".join([inspect.getsource(adapters).rstrip(), *definitions]) + "\n"
