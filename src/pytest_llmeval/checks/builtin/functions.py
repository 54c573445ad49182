"""`python`: a function of the user's own, which is given the Exchange."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any

from ...core.concurrency.threads import Threads
from ...core.errors import CallError, SetupError
from ...core.model.cells import own_copy
from ...core.model.checks import Check, CheckSetup, CheckType, Exchange, Verdict
from ...core.registry import TEXT, described
from ...core.text import shorten
from ...core.user_code import call_function, is_async_callable, load_object


def _python(name: str, setup: CheckSetup) -> Check:
    """Build the check that calls the function `name`."""
    function = load_object(name, setup.folder)
    _require_one_argument(function, name)
    threads: Threads = setup.shared.setdefault((Threads, name), Threads())
    # A plain function runs for one reply at a time, as a Python target does, so it need not be safe for threads.
    one_at_a_time: asyncio.Lock = setup.shared.setdefault((_python, name), asyncio.Lock())

    is_async = is_async_callable(function)

    async def check(exchange: Exchange) -> Verdict:
        call = functools.partial(function, dataclasses.replace(exchange, vars=own_copy(exchange.vars)))
        async with contextlib.nullcontext() if is_async else one_at_a_time:
            result = await call_function(f"`{name}`", call, None if is_async else threads, setup.timeout)
        return _as_verdict(result, name)

    return check


def _require_one_argument(function: Callable[..., Any], name: str) -> None:
    """Refuse a function that cannot be called with just the Exchange."""
    try:
        inspect.signature(function).bind("the exchange")
    except (TypeError, ValueError):
        raise SetupError(f"names `{name}`, which must take one argument: the Exchange.") from None


def _as_verdict(result: Any, name: str) -> Verdict:
    """Turn what the function returned into a Verdict."""
    if isinstance(result, Verdict):
        return result
    is_numpy_bool = type(result).__module__ == "numpy" and type(result).__name__ in ("bool", "bool_")
    if isinstance(result, bool) or is_numpy_bool:
        return Verdict(bool(result), f"`{name}` returned {result}")
    raise CallError(f"`{name}` returned {shorten(repr(result))}. It must return True, False or a Verdict.")


_SCHEMA = described(TEXT, "package.module:function. It takes the Exchange, and returns a bool or a Verdict")
CHECKS = (CheckType("python", _python, _SCHEMA, runs_user_code=True),)
