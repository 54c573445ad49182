"""What the source of a test, and of the user's helpers that it names, says about it."""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import json
import linecache
import re
import tokenize
import types
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ...core.user_code import is_users_function

_DATA = (str, int, float, list, tuple, dict)
_CALLS_THAT_ASSERT = frozenset({"expect", "fail", "raises", "xfail", "run_experiment", "AssertionError"})


@dataclass(frozen=True, slots=True)
class Source:
    """One function's text, as far as it matters here."""

    body: str = ""  # with no comments, docstring or layout
    names: frozenset[str] = frozenset()  # of the variables and attributes that it uses
    asserts: bool = False


def source_of(function: Any) -> Source:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return _read(code) if code else Source()


@functools.cache
def names_used(function: Any) -> frozenset[str]:
    return frozenset(name for source in _with_helpers(function, ()) for name in source.names)


def asserts(function: Any, arguments: Iterable[object]) -> bool:
    return any(source.asserts for source in _with_helpers(function, tuple(arguments)))


def _with_helpers(test: Any, arguments: tuple[object, ...]) -> Iterator[Source]:
    functions = [inspect.unwrap(test)]
    for function in functions:
        source = source_of(function)
        yield source
        for value in _named_in(function, source, arguments):
            helper = _function_in(value)
            if helper and helper not in functions and is_users_function(helper):
                functions.append(helper)


def _named_in(function: Any, source: Source, arguments: tuple[object, ...]) -> Iterator[object]:
    """The arguments and globals, and those of their attributes that the function could mean."""
    scope = getattr(function, "__globals__", {})
    owners = [*arguments, *(scope[name] for name in source.names if name in scope)]
    for cell in getattr(function, "__closure__", None) or ():
        with contextlib.suppress(ValueError):  # an empty cell
            owners.append(cell.cell_contents)
    for owner in owners:
        yield owner
        for name in (*source.names, "__call__"):
            yield inspect.getattr_static(owner, name, None)


def _function_in(value: object) -> Any:
    # By type alone, because isinstance() would wake a lazy proxy.
    if type(value) in (staticmethod, classmethod, types.MethodType):
        value = value.__func__  # type: ignore[attr-defined]
    if type(value) is functools.partial:
        value = value.func
    return inspect.unwrap(value) if type(value) is types.FunctionType else None


def _read(code: types.CodeType) -> Source:
    return _read_once(code, code.co_filename)  # code objects from two files can be equal


@functools.cache
def _read_once(code: types.CodeType, file: str) -> Source:
    try:
        # inspect.getsource() would first search every loaded module.
        text = "".join(inspect.getblock(linecache.getlines(file)[code.co_firstlineno - 1 :]))
        tree = ast.parse(f"if True:\n{text}" if text[0].isspace() else text)
    except (IndexError, SyntaxError, tokenize.TokenError):  # there is no source, or it is part of an expression
        return Source(names=frozenset(code.co_names))
    definition = next((n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)), None)
    statements = definition.body if definition else tree.body
    if definition and ast.get_docstring(definition):
        statements = statements[1:]
    nodes = [node for statement in statements for node in ast.walk(statement)]
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    names |= {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    calls_assert = any(name in _CALLS_THAT_ASSERT or name.startswith("assert") for name in names)
    has_assert = any(isinstance(node, ast.Assert) and not _always_holds(node.test) for node in nodes)
    return Source("\n".join(map(ast.unparse, statements)), frozenset(names), calls_assert or has_assert)


def _always_holds(test: ast.expr) -> bool:
    """As in `assert True`, and `assert (x == y, "message")`."""
    if isinstance(test, ast.Tuple):
        return bool(test.elts)
    return isinstance(test, ast.Constant) and bool(test.value)


def parameter_text(value: object) -> str:
    """The same in every process: with no address, and with sets in order."""
    try:
        return json.dumps(value, default=_plain)
    except Exception:  # noqa: BLE001  (keys that JSON cannot hold, a circle, or a fault in the user's class)
        return _repr_of(value)


def _plain(part: Any) -> object:
    """The data of an object whose repr() shortens it, or leaves it out."""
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
    try:
        return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))
    except Exception:  # noqa: BLE001  (pytest runs a test with such a parameter)
        return type(value).__qualname__
