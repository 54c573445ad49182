"""Open a visible browser in which a person logs in."""

from __future__ import annotations

import asyncio
import contextlib
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from playwright.async_api import Error, Page

from ...core.errors import CallError, SetupError
from .chromium import Chromium, first_line
from .logins import Login, origin_of
from .tab import call, page_script

_LOOK_EVERY = 0.25
_LOOKS_IN_THE_CHAT = 8  # a site may set its last cookies a moment after the chat shows


async def sign_in(settings: Mapping[str, Any], folder: Path, finished: threading.Event) -> Login:
    """Let a person log in, and return the login.

    It ends when they say so, close the window, or have gone from a login form to the chat.
    """
    chromium = Chromium({**settings, "headless": False}, folder)
    try:
        context = await (await chromium.running()).new_context(no_viewport=True)
        await context.add_init_script(page_script())
        page = await context.new_page()
        await page.goto(settings["url"], wait_until="domcontentloaded")
        visit = _Visit(origin_of(settings["url"]))
        while context.pages and not finished.is_set() and visit.looks_in_the_chat < _LOOKS_IN_THE_CHAT:
            await asyncio.sleep(_LOOK_EVERY)
            with contextlib.suppress(Error, IndexError):  # it is loading, or has just been closed
                await visit.look(context.pages[-1])
        if visit.asks_for_login:
            raise SetupError("the page still asked for a login, so nothing was saved.")
        state = await context.storage_state(indexed_db=True)
        return Login(state["cookies"], state["origins"], visit.session)
    except Error as error:
        raise CallError(f"nothing was saved: {first_line(error)}") from None
    finally:
        await chromium.close()


class _Visit:
    """The progress of a person's login so far."""

    def __init__(self, origin: str) -> None:
        self._origin = origin
        self._has_asked_for_login = False
        self.asks_for_login = False
        self.looks_in_the_chat = 0
        self.session: dict[str, dict[str, str]] = {}

    async def look(self, page: Page) -> None:
        """Note whether the page shows a login form or the chat, and read its session storage."""
        has_input = origin_of(page.url) == self._origin and await call(page.main_frame, "hasChatInput")
        self.asks_for_login = not has_input and await call(page.main_frame, "isLoginWall")
        self._has_asked_for_login |= self.asks_for_login
        self.looks_in_the_chat = self.looks_in_the_chat + 1 if has_input and self._has_asked_for_login else 0
        if origin_of(page.url) == self._origin:
            self.session = {self._origin: await page.evaluate("({...sessionStorage})")}
