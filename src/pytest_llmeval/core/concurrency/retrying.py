"""Compute the wait before a retry, and retry calls that do not go through a target."""

from __future__ import annotations

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from ..errors import CallError, Fault, SetupError, describe_exception

_FIRST, _LONGEST = 0.5, 8.0


def backoff(retried: int) -> float:
    """Return the seconds to wait before a retry, with jitter so that calls do not all come back together."""
    return min(_FIRST * 2.0 ** min(retried, 10), _LONGEST) * random.uniform(0.5, 1)


_T = TypeVar("_T")


async def retrying(name: str, call: Callable[[], Awaitable[_T]], retries: int) -> _T:
    """Await `call`, and retry it after any exception but a CallError that says a retry is useless."""
    tries = 0
    while True:
        tries += 1
        count = f" (tried {tries} times)" if tries > 1 else ""
        try:
            return await call()
        except SetupError:
            raise
        except CallError as error:
            if tries > retries or error.fault in (Fault.PERMANENT, Fault.FATAL):
                raise error.reworded(f"{error}{count}") from error.__cause__
        except Exception as error:
            if tries > retries:
                raise CallError(f"{name} raised {describe_exception(error)}{count}") from error
        await asyncio.sleep(backoff(tries - 1))
