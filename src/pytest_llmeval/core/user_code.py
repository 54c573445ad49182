"""Recognise, load and call the user's own code, such as a function named by `package.module:name`."""

from __future__ import annotations

import asyncio
import contextvars
import functools
import importlib
import importlib.util
import inspect
import re
import sys
import sysconfig
import threading
import traceback
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from .concurrency.activity import CURRENT
from .concurrency.threads import WAITING, Threads
from .errors import CallError, SetupError, describe_exception
from .text import digest, suggest

_T = TypeVar("_T")

# Targets open on threads of their own, and one's change to sys.path could give another the wrong module.
_IMPORTING = threading.RLock()
_MOST_PIECES = 1_000_000  # of one reply; a generator that never ends would fill the memory
_CALLERS = ("pytest_llmeval", "asyncio", "concurrent", "importlib")  # their frames lead up to the user's own


@functools.cache
def is_users_file(name: str | Path) -> bool:
    """Return whether a source file belongs to the user's project, and not to Python or an installed package."""
    file = Path(name)
    if file.name == "conftest.py":
        return True
    homes = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), Path(__file__).parents[1])
    in_a_home = any(file.is_relative_to(home) for home in homes)
    is_installed = in_a_home or not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return not is_installed and not file.name.startswith("<")  # as in <string> and <frozen os>


def is_users_function(function: Callable[..., Any]) -> bool:
    """Return whether a function is the user's own, and not part of Python or an installed package."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    return code is None or is_users_file(code.co_filename)


def is_async_callable(function: object) -> bool:
    """Return whether a function, or an object's `__call__`, is an `async def`."""
    tests = (inspect.iscoroutinefunction, inspect.isasyncgenfunction)
    return any(is_async(one) for is_async in tests for one in (function, type(function).__call__))


class Pieces(list[Any]):
    """The pieces that a generator has yielded."""

    def add(self, piece: object) -> None:
        """Append a piece, or raise CallError if there are too many."""
        if len(self) >= _MOST_PIECES:
            raise CallError(f"the function yielded more than {_MOST_PIECES:,} pieces. Does it ever end?")
        self.append(piece)


def drained(result: Any) -> Any:
    """Run a generator to its end on this thread, and return its Pieces. For anything async, return an awaitable."""
    if inspect.isawaitable(result) or isinstance(result, AsyncIterator):
        return _drained_async(result)
    if not isinstance(result, Iterator):
        return result
    pieces = Pieces()
    for piece in result:
        pieces.add(piece)
    return pieces


async def _drained_async(result: Any) -> Any:
    """Await a result, and run it to its end if it is a generator."""
    if inspect.isawaitable(result):
        result = await result
    if not isinstance(result, AsyncIterator):
        return drained(result)
    pieces = Pieces()
    async for piece in result:
        pieces.add(piece)
    return pieces


async def run_plain(function: Callable[[], _T], threads: Threads) -> _T:
    """Run the user's blocking code: on pytest's thread where the case runs in place, and else on one of `threads`."""
    waiting = WAITING.get()
    run = waiting.run_interruptibly if waiting and waiting.is_waiting else threads.run
    return await run(functools.partial(contextvars.copy_context().run, function))


async def call_function(
    name: str, call: Callable[[], Any], threads: Threads | None, timeout: float | None = None, *, alone: bool = True
) -> Any:
    """Call one of the user's functions, and await its result if that is awaitable.

    A plain function needs `threads`. With `alone`, it is not called while an earlier call that timed out still runs.
    Whatever goes wrong is a CallError, whose message starts with `name`.
    """
    if threads and alone and not await threads.wait_for_abandoned():
        raise CallError(f"{name} was not called, because an earlier call that timed out is still running.")
    limit = asyncio.timeout(timeout)
    try:
        async with limit:
            result = await run_plain(call, threads) if threads else call()
            return await result if inspect.isawaitable(result) else result
    except CallError:
        raise
    except BaseException as error:  # `pytest.fail` and `sys.exit` too, which would end the event loop
        task = asyncio.current_task()
        if task and task.cancelling():  # by the caller's own timeout, or the end of the run
            raise
        if limit.expired():
            if threads:
                await threads.wait_for_abandoned()
            raise CallError(f"{name} timed out after {timeout:g} s. To allow more time, raise --llm-timeout.") from None
        frame = traceback.extract_tb(error.__traceback__)[-1]
        note_user_error(error)
        raise CallError(f"{name} raised {describe_exception(error)} (at {frame.filename}:{frame.lineno})") from error


def note_user_error(error: BaseException) -> None:
    """Keep an exception of the user's code with the current item, whose report shows its traceback."""
    step = error.__traceback__
    while step and step.tb_frame.f_globals.get("__name__", "").partition(".")[0] in _CALLERS:
        step = step.tb_next
    if step and (activity := CURRENT.get()):
        activity.user_errors.append(error.with_traceback(step))


def module_in(folder: Path, reference: str) -> Path | None:
    """Return the file or package in `folder` that a reference starts with, if there is one."""
    top = reference.partition(":")[0].partition(".")[0]
    candidates = (folder / top / "__init__.py", folder / f"{top}.py", folder / top)
    return next((path for path in candidates if top and path.exists()), None)


def load_object(reference: str, folder: Path) -> Any:
    """Import and return the function or class that `package.module:name` names."""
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
        note_user_error(error)
        raise SetupError(
            f"cannot import `{module_name}` ({describe_exception(error)}). It must be installed, or be in the suite's "
            "folder or the working directory."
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
    """Import a module, preferring one that lies in `folder`."""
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
    # A module of another folder already has this name, and must not be used in place of this one.
    alias = f"{top}_{digest(str(file), 8)}"
    if alias not in sys.modules:
        spec = importlib.util.spec_from_file_location(alias, file)
        assert spec and spec.loader
        sys.modules[alias] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[alias])
    return importlib.import_module(alias + dot + rest if local.is_file() else alias)


def _is_importable_as(name: str, file: Path) -> bool:
    """Return whether importing `name` would give this very file."""
    spec = importlib.util.find_spec(name)
    return bool(spec and spec.origin and Path(spec.origin).resolve() == file.resolve())
