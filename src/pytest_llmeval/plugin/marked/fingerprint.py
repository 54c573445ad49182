"""Describe a test's body and parameters as text that changes only when the test is edited."""

from __future__ import annotations

import ast
import functools
import inspect
import json
import linecache
import re
import tokenize
import types
from typing import Any

_DATA = (str, int, float, list, tuple, dict)


def body_of(function: Any) -> str:
    """Return a function's statements, with no comments, docstring or layout."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    return _body_of_code(code, code.co_filename) if code else ""  # code objects from two files can be equal


@functools.cache
def _body_of_code(code: types.CodeType, file: str) -> str:
    """Read a function's statements from its file. They are empty if there is no source."""
    try:
        # inspect.getsource() would first search every loaded module.
        text = "".join(inspect.getblock(linecache.getlines(file)[code.co_firstlineno - 1 :]))
        tree = ast.parse(f"if True:\n{text}" if text[0].isspace() else text)
    except (IndexError, SyntaxError, tokenize.TokenError):  # there is no source, or it is part of an expression
        return ""
    definition = next((n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)), None)
    statements = definition.body if definition else tree.body
    if definition and ast.get_docstring(definition):
        statements = statements[1:]
    return "\n".join(map(ast.unparse, statements))


def parameter_text(value: object) -> str:
    """Return a parameter as text that is the same in every process: with no address, and with sets in order."""
    try:
        return json.dumps(value, default=_plain)
    except Exception:  # noqa: BLE001  (keys that JSON cannot hold, a circle, or a fault in the user's class)
        return _repr_of(value)


def _plain(part: Any) -> object:
    """Return the data of an object whose repr() shortens it, or leaves it out."""
    kind: Any = type(part)
    if isinstance(part, set | frozenset):
        return sorted(map(_repr_of, part))
    if kind.__module__.startswith("pandas") and hasattr(part, "to_csv"):
        return part.to_csv()
    if kind.__module__ == "numpy":
        return part.tolist()
    if kind.__repr__ is object.__repr__ and hasattr(part, "__dict__"):
        public = {name: value for name, value in vars(part).items() if not name.startswith("_")}
        return [_repr_of(part), {name: value for name, value in public.items() if isinstance(value, _DATA)}]
    return _repr_of(part)


def _repr_of(value: object) -> str:
    """Return an object's repr() without its address."""
    try:
        return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))
    except Exception:  # noqa: BLE001  (pytest runs a test with such a parameter)
        return type(value).__qualname__
