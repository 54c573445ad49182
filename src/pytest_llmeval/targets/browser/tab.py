"""Manage one page in its own browser context. It is wiped and reused, because a new one loads three times slower."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import json
from collections.abc import AsyncIterator
from importlib import resources
from typing import Any

from playwright.async_api import Browser, Dialog, ElementHandle, Error, Frame, Page

from .chromium import first_line
from .logins import Login, origin_of
from .traffic import Traffic

_SCRIPTS = (
    "activity",
    "dom",
    "controls",
    "signs",
    "text",
    "changes",
    "blocks",
    "reply",
    "transcript",
    "buttons",
    "taken",
    "watch",
)
_RESTORE_SESSION = """
for (const [name, value] of Object.entries(%s[location.origin] ?? {})) {
  if (sessionStorage.getItem(name) === null) sessionStorage.setItem(name, value);
}"""
_SCREENSHOT_MS = 5000


@functools.cache
def page_script() -> str:
    """Return the scripts under page/ as one script."""
    folder = resources.files(__package__) / "page"
    return "(() => {\n" + "\n".join((folder / f"{name}.js").read_text("utf-8") for name in _SCRIPTS) + "\n})();"


async def call(frame: Frame, name: str, argument: object = None) -> Any:
    """Run a function of page/watch.js, and return its value."""
    return await frame.evaluate(f"argument => window.__llmeval.{name}(argument)", argument)


async def element(frame: Frame, name: str, argument: object = None) -> ElementHandle | None:
    """Run a function of page/watch.js, and return the element that it finds."""
    return (await frame.evaluate_handle(f"argument => window.__llmeval.{name}(argument)", argument)).as_element()


def is_navigation(error: Error) -> bool:
    """Tell whether a call failed because the document was replaced, so that the next call may work."""
    signs = ("context was destroyed", "detached", "Cannot find context", "not attached", "navigat", "of undefined")
    return any(sign in first_line(error) for sign in signs)


def has_crashed(error: Exception) -> bool:
    """Tell whether an error says that the page crashed."""
    return first_line(error).startswith(("Target crashed", "Page crashed"))


class Tab:
    """A page with cookies and storage of its own, which holds one chat at a time."""

    def __init__(self, page: Page, login: Login) -> None:
        self.page = page
        self.traffic = Traffic(page)
        self._login = login
        self.has_crashed = False
        self._deadline: asyncio.Timeout | None = None
        page.on("crash", self._on_crash)
        page.on("dialog", _accept)

    @classmethod
    async def open(cls, browser: Browser, login: Login) -> Tab:
        """Open a tab that has the saved login."""
        state: Any = {"cookies": login.cookies, "origins": login.origins}
        # A service worker would hide the page's requests, and keep state from one chat to the next.
        context = await browser.new_context(storage_state=state, service_workers="block")
        await context.add_init_script(page_script())
        if login.session:
            await context.add_init_script(_RESTORE_SESSION % json.dumps(login.session))
        return cls(await context.new_page(), login)

    @contextlib.asynccontextmanager
    async def within(self, seconds: float) -> AsyncIterator[None]:
        """Limit a block's time, and end it early if the page crashes: a call under way may never return."""
        try:
            async with asyncio.timeout(seconds) as self._deadline:
                yield
        finally:
            self._deadline = None

    async def wipe(self) -> bool:
        """Delete all that the last chat stored, except the login. Return False if that fails."""
        if any(origin.get("indexedDB") for origin in self._login.origins):
            return False
        context = self.page.context
        frames = [frame for frame in self.page.frames if frame.url.startswith("http")]
        origins = {origin_of(frame.url) for frame in frames}
        try:
            async with asyncio.timeout(10):
                for frame in frames:
                    await call(frame, "resetStorage", self._login.origins)
                await context.clear_cookies()
                await context.add_cookies(self._login.cookies)
                session = await context.new_cdp_session(self.page)
                for origin in origins:
                    await session.send("Storage.clearDataForOrigin", {"origin": origin, "storageTypes": "indexeddb"})
                await session.detach()
        except (Error, TimeoutError):
            return False
        self.traffic.forget()
        return len(context.pages) == 1

    async def screenshot(self) -> bytes | None:
        """Return a PNG of the page, or None if it cannot be taken."""
        if self.has_crashed:
            return None
        with contextlib.suppress(Error):
            return await self.page.screenshot(timeout=_SCREENSHOT_MS)
        return None

    async def close(self) -> None:
        """Close the tab and its browser context."""
        with contextlib.suppress(Error):
            await self.page.context.close()

    def _on_crash(self, page: Page) -> None:
        """Note the crash, and end the block that `within` limits."""
        self.has_crashed = True
        if self._deadline and not self._deadline.expired():
            self._deadline.reschedule(asyncio.get_running_loop().time())


async def _accept(dialog: Dialog) -> None:
    """Accept a browser dialog, such as "Start a new chat?"."""
    with contextlib.suppress(Error):
        await dialog.accept()
