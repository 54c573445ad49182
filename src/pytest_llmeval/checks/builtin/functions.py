"""`python`: a function of the user's own, which is given the Exchange."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import functools
import inspect
import math
import numbers
from collections.abc import Callable
from typing import Any, TypeGuard

from ...core.concurrency.threads import Threads
from ...core.errors import CallError, SetupError
from ...core.model.cells import own_copy
from ...core.model.checks import Check, CheckSetup, CheckType, Exchange, Verdict
from ...core.registry import TEXT, described, mapping
from ...core.text import shorten
from ...core.user_code import call_function, is_async_callable, load_object
from ..metrics import NAME, with_minimum


def _python(value: Any, setup: CheckSetup) -> Check:
    """Build the check that calls the user's function."""
    given = value if isinstance(value, dict) else {"function": value}
    name, least = given["function"], given.get("min")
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
        return _as_verdict(result, name) if least is None else _as_metric(result, name, least)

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
    if _is_bool(result):
        return Verdict(bool(result), f"`{name}` returned {result}")
    fix = "To return a score, give the check a `min`." if _is_score(result) else ""
    raise CallError(
        f"`{name}` returned {shorten(repr(result))}. It must return True, False or a Verdict. {fix}".strip()
    )


def _as_metric(result: Any, name: str, least: float) -> Verdict:
    """Turn what the function returned into a Verdict that fails below the score `least`."""
    if _is_bool(result) or (isinstance(result, Verdict) and result.score is None and not result.passed):
        return _as_verdict(result, name)
    verdict = result if isinstance(result, Verdict) else Verdict(True, score=result)
    if not _is_score(verdict.score):  # ragas gives NaN for what it could not measure
        raise CallError(
            f"`{name}` returned {shorten(repr(result))}. With `min`, it must return a number or a Verdict with a score."
        )
    verdict = with_minimum(dataclasses.replace(verdict, score=float(verdict.score)), least)
    return dataclasses.replace(verdict, reason=verdict.reason or f"`{name}` gave the score {verdict.score:g}")


def _is_bool(value: object) -> bool:
    """Tell whether a value is Python's or numpy's True or False."""
    return isinstance(value, bool) or (type(value).__module__ == "numpy" and type(value).__name__ in ("bool", "bool_"))


def _is_score(value: object) -> TypeGuard[float]:
    """Tell whether a value is a finite number."""
    return isinstance(value, numbers.Real) and math.isfinite(value)


_MIN = described({"type": "number"}, "The lowest score that passes. With it, the function may return a number")
_SCHEMA = described(
    mapping({"function": TEXT, "name": NAME, "min": _MIN}, required=["function"], also=["string"]),
    "package.module:function. It takes the Exchange, and returns a bool or a Verdict",
)
CHECKS = (CheckType("python", _python, _SCHEMA, runs_user_code=True, takes_name=True),)
