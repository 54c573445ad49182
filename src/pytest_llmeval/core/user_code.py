"""Loading the user's own code from `package.module:name`."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import re
import sys
import threading
from pathlib import Path
from types import ModuleType
from typing import Any

from .errors import SetupError, describe_exception
from .text import digest, suggest

# Targets open on threads of their own, and one's change to sys.path could give another the wrong module.
_IMPORTING = threading.RLock()


def module_in(folder: Path, reference: str) -> Path | None:
    """The file or package in `folder` that the reference starts with."""
    top = reference.partition(":")[0].partition(".")[0]
    candidates = (folder / top / "__init__.py", folder / f"{top}.py", folder / top)
    return next((path for path in candidates if top and path.exists()), None)


def load_object(reference: str, folder: Path) -> Any:
    module_name, _, attribute = reference.partition(":")
    if not module_name or not attribute:
        raise SetupError(f"`{reference}` must have the form package.module:function.")
    if re.search(r"[/\\]|\.py$", module_name):
        dotted = re.sub(r"[/\\]+", ".", module_name.removesuffix(".py")).strip(".")
        raise SetupError(f"`{reference}` names a file. Write it as for an import: {dotted}:{attribute}.")
    try:
        with _IMPORTING:
            module = _import(module_name, folder)
    except Exception as error:
        raise SetupError(
            f"cannot import `{module_name}` ({describe_exception(error)}). "
            "It must be installed, or lie beside the suite or in the working directory."
        ) from error
    try:
        found = functools.reduce(getattr, attribute.split("."), module)
    except AttributeError:
        names = [name for name, value in vars(module).items() if callable(value)]
        raise SetupError(f"`{module_name}` has no `{attribute}`. {suggest(attribute, names)}") from None
    if not callable(found):
        raise SetupError(f"`{reference}` is not a function.")
    return found


def _import(name: str, folder: Path) -> ModuleType:
    local = module_in(folder, name)
    if local is None:
        return importlib.import_module(name)
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    top, dot, rest = name.partition(".")
    file = local if local.is_file() else folder.joinpath(*name.split(".")).with_suffix(".py")
    if not file.is_file() or _is_importable_as(top if local.is_file() else name, file):
        return importlib.import_module(name)
    # Another folder's module has the name, and its bot must not answer for this one.
    alias = f"{top}_{digest(str(file), 8)}"
    if alias not in sys.modules:
        spec = importlib.util.spec_from_file_location(alias, file)
        assert spec and spec.loader
        sys.modules[alias] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[alias])
    return importlib.import_module(alias + dot + rest if local.is_file() else alias)


def _is_importable_as(name: str, file: Path) -> bool:
    spec = importlib.util.find_spec(name)
    return bool(spec and spec.origin and Path(spec.origin).resolve() == file.resolve())
