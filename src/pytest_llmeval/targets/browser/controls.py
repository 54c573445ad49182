"""Find and press a page's controls."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from playwright.async_api import ElementHandle, Error, Frame, Page

from ...core.errors import CallError
from .chromium import first_line
from .tab import call, element, is_navigation

_T = TypeVar("_T")
POLL = 0.05
SLOW_POLL = 0.25  # seconds between looks, once a wait has already become long
_LONG = 5.0


async def poll(probe: Callable[[], Awaitable[_T | None]], seconds: float) -> _T | None:
    """Return the probe's first true result, or None when the time is up."""
    started = time.monotonic()
    while True:
        # measured before the probe, whose result may be out of date on a busy machine
        waited = time.monotonic() - started
        try:
            if found := await probe():
                return found
        except Error as error:
            if not is_navigation(error):
                raise
        if waited >= seconds:
            return None
        await asyncio.sleep(POLL if waited < _LONG else SLOW_POLL)


async def matches(frame: Frame, selector: str, setting: str) -> list[ElementHandle]:
    """Return the elements that match a selector. `setting` names the selector in an error."""
    try:
        return await frame.query_selector_all(selector)
    except Error as error:
        if "selector" in error.message.partition(":")[2] and not is_navigation(error):
            raise CallError(f"`{setting}` is not a valid selector: {first_line(error)}") from None
        raise


async def control(page: Page, selector: str, setting: str) -> ElementHandle | None:
    """Return the visible element that a selector means, in any frame."""
    for frame in page.frames:
        if (found := await matches(frame, selector, setting)) and (
            one := await element(frame, "likeliestControl", found)
        ):
            return one
    return None


async def best_input(page: Page) -> ElementHandle | None:
    """Return the field that looks most like a chat's. Raise CallError if two are equally likely."""
    found = [(field, frame) for frame in page.frames if frame.url for field in await call(frame, "inputs")]
    top = max((field["score"] for field, _ in found), default=None)
    best = [(field["name"], frame) for field, frame in found if field["score"] == top]
    if len(best) > 1:
        names = ", ".join(name for name, _ in best)
        raise CallError(f"cannot tell which field is the chat's input: {names}. Set `input` to its selector.")
    return await element(best[0][1], "input") if best else None


async def press(target: ElementHandle) -> None:
    """Click an element, or pick it if it is an option of a list."""
    if await target.evaluate("el => window.__llmeval.press(el)"):
        await target.click(force=True, no_wait_after=True)
