"""Retries for calls that do not go through a target: the user's `llm_fn` and detectors."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from ..core.backoff import backoff
from ..core.errors import CallError, Fault, SetupError, describe_exception

_T = TypeVar("_T")


async def retrying(name: str, call: Callable[[], Awaitable[_T]], retries: int) -> _T:
    """Any exception may be an outage, unless it is a CallError that says otherwise. Raises only ours."""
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
