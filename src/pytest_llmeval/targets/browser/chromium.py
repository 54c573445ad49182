"""Finding and starting the browser."""

from __future__ import annotations

import asyncio
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from playwright.async_api import Browser, Error, Playwright, async_playwright

from ...core.errors import SetupError
from ...core.text import shorten

_ON_PATH = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge")
_ELSEWHERE = (
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
)
_ARGUMENTS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def find_browser(playwrights_own: str, chosen: str | None = None, folder: Path = Path()) -> str:
    if chosen := chosen or os.environ.get("LLMEVAL_BROWSER"):
        if found := shutil.which(folder / Path(chosen).expanduser()) or shutil.which(chosen):
            return found
        raise SetupError(f"there is no browser at {chosen}. Correct `executable` or LLMEVAL_BROWSER.")
    if found := next(filter(None, map(shutil.which, (playwrights_own, *_ON_PATH, *_ELSEWHERE))), None):
        return found
    raise SetupError(
        "no browser was found. Run `playwright install chromium`, put Chromium or Chrome on PATH, "
        "or set `executable` or LLMEVAL_BROWSER."
    )


def first_line(error: BaseException) -> str:
    """Playwright's messages open with the method's name and end in a long log."""
    line = str(error).partition("\n")[0]
    return shorten(line.partition(": ")[2] or line, 300)


class Chromium:
    """The browser's process, started on first use."""

    def __init__(self, settings: Mapping[str, Any], folder: Path) -> None:
        self._settings = settings
        self._folder = folder
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._starting = asyncio.Lock()

    async def running(self) -> Browser:
        """Starts it, or starts it again after a crash."""
        async with self._starting:
            if self._browser and self._browser.is_connected():
                return self._browser
            self._playwright = self._playwright or await async_playwright().start()
            chromium = self._playwright.chromium
            path = find_browser(chromium.executable_path, self._settings.get("executable"), self._folder)
            is_headless = self._settings.get("headless", True)
            try:
                # Ctrl-C is ours to handle. The driver ends the browser when this process has gone.
                self._browser = await chromium.launch(
                    executable_path=path, headless=is_headless, args=_ARGUMENTS, handle_sigint=False
                )
            except Error as error:
                cure = "" if is_headless else " A visible browser needs a display."
                raise SetupError(f"{path} did not start: {first_line(error)}.{cure}") from None
            return self._browser

    async def close(self) -> None:
        if self._playwright:
            playwright, self._playwright = self._playwright, None
            await playwright.stop()
