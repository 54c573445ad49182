"""Digests of the user's own code, so that a result is not kept past an edit to the bot or to a check."""

from __future__ import annotations

import ast
import contextlib
import functools
import hashlib
import importlib.util
import inspect
import re
import types
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ..core.text import digest
from ..core.user_code import is_users_file, module_in

_SIMPLE = (str, int, float, bool, type(None))
_DEEPEST = 4  # how far functions and objects that hold one another are followed


class UserCode:
    """Reads each file once. A module counts together with the project's modules that it imports."""

    def __init__(self) -> None:
        self.of_bytes = functools.cache(_digest_of_bytes)
        self.of_module = functools.cache(self._of_module)
        self.of_reference = functools.cache(self._of_reference)
        self._imports = functools.cache(self._imported_by)
        self._root_of = functools.cache(_root_of)

    def of_object(self, value: object, depth: int = 0) -> object:
        """A function or an object: its code, and the simple values that it was made with."""
        if type(value) in _SIMPLE:
            return value
        if depth > _DEEPEST or type(value) in (list, set):  # these may be a log of its calls
            return None
        return [self._code_of(value), [self.of_object(part, depth + 1) for part in _parts_of(value)]]

    def of_file_of(self, function: object) -> str | None:
        code = getattr(inspect.unwrap(function), "__code__", None)  # type: ignore[arg-type]
        return code and self.of_module(Path(code.co_filename))

    def of_class(self, kind: type) -> object:
        own = [base for base in kind.__mro__ if not _is_library_class(base)]
        return [kind.__qualname__, [self.of_module(Path(inspect.getfile(base))) for base in own]]

    def _code_of(self, value: object) -> object:
        if type(value) is types.FunctionType:
            return [value.__qualname__, self.of_file_of(value), source_of(value)]
        return self.of_class(type(value))

    def _of_reference(self, reference: str, folder: Path | None) -> list[str]:
        """For `package.module:function`. Nothing is imported."""
        return [self.of_module(file) for file in self._files_of(reference.partition(":")[0], folder)]

    def _of_module(self, file: Path) -> str:
        files, seen = [file], {file}
        for one in files:
            new = self._imports(one) - seen
            files += new
            seen |= new
        own = _without_tests(file) if _holds_tests(file) else self.of_bytes(file)
        return digest([own, sorted(map(self.of_bytes, files[1:]))], 16)

    def _imported_by(self, file: Path) -> set[Path]:
        if not is_users_file(file):
            return set()
        files: set[Path] = set()
        for node in ast.walk(_tree_of(file)):
            if isinstance(node, ast.Import):
                files.update(found for alias in node.names for found in self._files_of(alias.name, file.parent))
            elif isinstance(node, ast.ImportFrom):
                for name in (f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names):
                    if node.level == 0:
                        files.update(self._files_of(name, file.parent))
                    elif node.level <= len(file.parents):
                        files.update(_files_under(file.parents[node.level - 1], name))
        return {found for found in files if is_users_file(found)}

    def _files_of(self, module: str, folder: Path | None) -> list[Path]:
        top = module.partition(".")[0]
        roots = [folder] if folder and module_in(folder, top) else []
        roots += filter(None, [self._root_of(top)])
        return list(dict.fromkeys(file for root in roots for file in _files_under(root, module)))


@functools.cache
def source_of(function: types.FunctionType) -> str:
    try:
        return inspect.getsource(function)
    except (OSError, TypeError):
        return ""


def _parts_of(value: object) -> Iterator[object]:
    # By type alone, because isinstance() would wake a lazy proxy.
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
    elif not _is_library_class(type(value)):
        with contextlib.suppress(AttributeError):
            yield from list(object.__getattribute__(value, "__dict__").values())


def texts_named_by(function: types.FunctionType) -> list[str]:
    """The globals that it reads and that are text, such as a prompt that was read from a file."""
    values = (function.__globals__.get(name) for name in function.__code__.co_names if not name.startswith("__"))
    return [value for value in values if type(value) is str]


def _root_of(top: str) -> Path | None:
    """The folder from which Python would import this name."""
    try:
        spec = importlib.util.find_spec(top)
    except (ImportError, ValueError, AttributeError):
        return None
    if spec is None:
        return None
    places = [*(spec.submodule_search_locations or ()), spec.has_location and spec.origin]
    return next((Path(place).parent for place in places if place), None)


def _files_under(root: Path, module: str) -> Iterator[Path]:
    """The module's file, and that of each package on the way to it."""
    for part in module.split("."):
        yield from (file for file in (root / part / "__init__.py", root / f"{part}.py") if file.is_file())
        root /= part


def _is_library_class(kind: type) -> bool:
    try:
        return not is_users_file(inspect.getfile(kind))
    except (TypeError, OSError):
        return True


def _digest_of_bytes(file: Path) -> str:
    try:
        return hashlib.sha256(file.read_bytes()).hexdigest()
    except OSError:
        return ""


def _tree_of(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError):  # whoever imports it will say what is wrong
        return ast.Module([], [])


def _holds_tests(file: Path) -> bool:
    return file.name.startswith("test_") or file.name.endswith("_test.py")


def _without_tests(file: Path) -> str:
    """All but the test functions, so that an edit to one test does not have the others asked again."""
    tree = _tree_of(file)
    mentions = Counter(re.findall(r"\btest\w*", ast.unparse(tree)))

    def is_test(node: ast.stmt) -> bool:
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            return False
        return mentions[node.name] == 1 and not any("fixture" in ast.unparse(mark) for mark in node.decorator_list)

    owners: list[ast.Module | ast.ClassDef] = [tree, *(node for node in tree.body if isinstance(node, ast.ClassDef))]
    for owner in owners:
        owner.body = [node for node in owner.body if not is_test(node)]
    return digest(ast.unparse(tree))
