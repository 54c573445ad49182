"""`python`: a function of the user's own, which is given the Exchange."""

from __future__ import annotations

import asyncio
import dataclasses
import inspect
import traceback
from collections.abc import Callable
from typing import Any

from ...core.concurrency.threads import Threads
from ...core.errors import CallError, SetupError, describe_exception
from ...core.model.cells import own_copy
from ...core.model.checks import Check, CheckSetup, CheckType, Exchange, Verdict
from ...core.registry import TEXT, described
from ...core.text import shorten
from ...core.user_code import load_object


def _python(name: str, setup: CheckSetup) -> Check:
    function = load_object(name, setup.folder)
    _require_one_argument(function, name)
    threads: Threads = setup.shared.setdefault(_python, Threads())
    # A plain function runs for one reply at a time, as a Python target does, so it need not be safe for threads.
    one_at_a_time: asyncio.Lock = setup.shared.setdefault((_python, name), asyncio.Lock())

    async def call(exchange: Exchange) -> Any:
        exchange = dataclasses.replace(exchange, vars=own_copy(exchange.vars))
        if inspect.iscoroutinefunction(function):
            async with asyncio.timeout(setup.timeout):
                return await function(exchange)
        async with one_at_a_time, asyncio.timeout(setup.timeout):
            result = await threads.run(lambda: function(exchange))
            return await result if inspect.isawaitable(result) else result

    async def check(exchange: Exchange) -> Verdict:
        try:
            return _as_verdict(await call(exchange), name)
        except CallError:
            raise
        except TimeoutError:
            raise CallError(f"`{name}` timed out. It has {setup.timeout:g} s (--llm-timeout).") from None
        except BaseException as error:  # `pytest.fail` and `sys.exit` too, which would end the event loop
            task = asyncio.current_task()
            if task and task.cancelling():
                raise
            frame = traceback.extract_tb(error.__traceback__)[-1]
            raise CallError(
                f"`{name}` raised {describe_exception(error)} (at {frame.filename}:{frame.lineno})"
            ) from error

    return check


def _require_one_argument(function: Callable[..., Any], name: str) -> None:
    try:
        inspect.signature(function).bind("the exchange")
    except (TypeError, ValueError):
        raise SetupError(f"names `{name}`, which must take one argument: the Exchange.") from None


def _as_verdict(result: Any, name: str) -> Verdict:
    if isinstance(result, Verdict):
        return result
    is_numpy_bool = type(result).__module__ == "numpy" and type(result).__name__ in ("bool", "bool_")
    if isinstance(result, bool) or is_numpy_bool:
        return Verdict(bool(result), f"`{name}` returned {result}")
    raise CallError(f"`{name}` returned {shorten(repr(result))}. It must return True, False or a Verdict.")


_SCHEMA = described(TEXT, "package.module:function. It takes the Exchange, and returns a bool or a Verdict")
CHECKS = (CheckType("python", _python, _SCHEMA),)
