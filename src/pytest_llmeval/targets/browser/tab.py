"""One page in a browser context of its own. It is wiped and used again, as a cold one loads three times slower."""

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
    folder = resources.files(__package__) / "page"
    return "(() => {\n" + "\n".join((folder / f"{name}.js").read_text("utf-8") for name in _SCRIPTS) + "\n})();"


async def call(frame: Frame, name: str, argument: object = None) -> Any:
    """Runs a function of page/watch.js."""
    return await frame.evaluate(f"argument => window.__llmeval.{name}(argument)", argument)


async def element(frame: Frame, name: str, argument: object = None) -> ElementHandle | None:
    return (await frame.evaluate_handle(f"argument => window.__llmeval.{name}(argument)", argument)).as_element()


def is_navigation(error: Error) -> bool:
    """The document went away under a call, and the next one may do."""
    signs = ("context was destroyed", "detached", "Cannot find context", "not attached", "navigat", "of undefined")
    return any(sign in first_line(error) for sign in signs)


def has_crashed(error: Exception) -> bool:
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
        state: Any = {"cookies": login.cookies, "origins": login.origins}
        # A service worker would hide the page's requests, and keep state from one chat to the next.
        context = await browser.new_context(storage_state=state, service_workers="block")
        await context.add_init_script(page_script())
        if login.session:
            await context.add_init_script(_RESTORE_SESSION % json.dumps(login.session))
        return cls(await context.new_page(), login)

    @contextlib.asynccontextmanager
    async def within(self, seconds: float) -> AsyncIterator[None]:
        """Times out early if the page crashes, because a call that was under way may never return."""
        try:
            async with asyncio.timeout(seconds) as self._deadline:
                yield
        finally:
            self._deadline = None

    async def wipe(self) -> bool:
        """Leaves nothing of the last chat but the login. False if it cannot."""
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
        if self.has_crashed:
            return None
        with contextlib.suppress(Error):
            return await self.page.screenshot(timeout=_SCREENSHOT_MS)
        return None

    async def close(self) -> None:
        with contextlib.suppress(Error):
            await self.page.context.close()

    def _on_crash(self, page: Page) -> None:
        self.has_crashed = True
        if self._deadline and not self._deadline.expired():
            self._deadline.reschedule(asyncio.get_running_loop().time())


async def _accept(dialog: Dialog) -> None:
    """Such as "Start a new chat?"."""
    with contextlib.suppress(Error):
        await dialog.accept()
