"""Describe the user's functions and objects by plain values. Edits to their code are seen by core/project_files.py."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import inspect
import types
from collections.abc import Iterator
from pathlib import Path

from ..core.user_code import is_users_file

_SIMPLE = (str, int, float, bool, type(None))
DEEPEST = 4  # how far functions and objects that hold one another are followed


class UserCode:
    """Describes the user's functions and objects, and reads each of their files only once."""

    def __init__(self) -> None:
        self.of_bytes = functools.cache(_digest_of_bytes)

    def of_object(self, value: object, depth: int = 0) -> object:
        """Describe a function or an object by its name, its file and the simple values that it was made with."""
        if type(value) in _SIMPLE:
            return value
        if depth > DEEPEST or type(value) in (list, set):  # these may be a log of its calls
            return None
        code = value if type(value) is types.FunctionType else type(value)
        return [self.of_definition(code), [self.of_object(part, depth + 1) for part in _parts_of(value)]]

    def of_definition(self, code: type | types.FunctionType) -> object:
        """Describe a class or a function by its name and its file, which may be an installed package's."""
        file = _file_of(code)
        return [code.__qualname__, file and self.of_bytes(file)]


def _parts_of(value: object) -> Iterator[object]:
    """Yield the values that a function or an object holds. Only types are used, as isinstance wakes a lazy proxy."""
    if type(value) is types.FunctionType:
        yield from value.__defaults__ or ()
        yield from texts_named_by(value)
        for cell in value.__closure__ or ():
            with contextlib.suppress(ValueError):  # an empty cell
                yield cell.cell_contents
    elif type(value) is types.MethodType:
        yield from (value.__func__, value.__self__)
    elif type(value) is functools.partial:
        yield from (value.func, *value.args, *value.keywords.values())
    elif type(value) is tuple:
        yield from value
    elif type(value) is dict:
        yield from (item for item in value.values() if type(item) in (str, float))
    elif (file := _file_of(type(value))) and is_users_file(file):
        with contextlib.suppress(AttributeError):
            yield from list(object.__getattribute__(value, "__dict__").values())


def texts_named_by(function: types.FunctionType) -> list[str]:
    """Return the globals that a function reads and that are text, such as a setting from the environment."""
    values = (function.__globals__.get(name) for name in function.__code__.co_names if not name.startswith("__"))
    return [value for value in values if type(value) is str]


def _file_of(code: type | types.FunctionType) -> Path | None:
    """Return the file that defines a class or a function, if it has one."""
    try:
        return Path(inspect.getfile(code))
    except (TypeError, OSError):
        return None


def _digest_of_bytes(file: Path) -> str:
    """Return a digest of a file, which is empty if it cannot be read."""
    try:
        return hashlib.sha256(file.read_bytes()).hexdigest()
    except OSError:
        return ""
