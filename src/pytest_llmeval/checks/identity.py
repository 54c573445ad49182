"""Tells whether a check that fails today is the one that failed when a person overruled it."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Mapping
from pathlib import Path

from ..core.model.cases import CheckSpec
from ..core.model.checks import CheckSetup
from ..core.registry import is_built_in
from ..core.text import digest
from ..core.user_code import load_object


def check_digest(spec: CheckSpec, setup: CheckSetup, evidence: str | None, row: Mapping[str, object]) -> str:
    """Return a digest of what a check expects: its value, its files and code, and the cells that it can read.

    People commit it with their reviews, so it holds no path, no version and no judge.
    """
    inner, _ = spec.innermost()
    kind, setup = setup.types[inner.name], setup.beside(spec)
    functions = [] if is_built_in(kind.build) else [kind.build]
    if inner.name == "python":
        reference = inner.value["function"] if isinstance(inner.value, Mapping) else inner.value
        functions.append(load_object(reference, setup.folder))
    named = kind.depends_on(inner.value, setup) if kind.depends_on else ()
    files = [*(one for one in named if isinstance(one, Path)), *map(_file_of, functions)]
    cells = row.items() if functions or kind.runs_user_code else ()
    filled = sorted(repr(cell) for cell in cells if not (isinstance(cell[1], str) and not cell[1]))
    return digest([spec.name, repr(spec.value), evidence, list(map(_lines_of, files)), filled], 12)


def _file_of(function: object) -> Path | None:
    """Return the file that defines a function, since its helpers and constants there decide with it."""
    function = inspect.unwrap(getattr(function, "func", function))  # type: ignore[arg-type]
    with contextlib.suppress(TypeError, OSError):
        return Path(inspect.getfile(function if inspect.isroutine(function) else type(function)))
    return None


def _lines_of(file: Path | None) -> list[bytes]:
    """Read a file's lines without their ends, which Git changes on Windows."""
    with contextlib.suppress(OSError):
        return file.read_bytes().splitlines() if file else []
    return []
