"""Find and start the browser."""

from __future__ import annotations

import asyncio
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from playwright.async_api import Browser, BrowserType, Error, Playwright, async_playwright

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
    """Return the path of the chosen browser, of Playwright's own, or of one that is installed."""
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
    """Return the cause in a Playwright error, without its long log, which quotes what was typed."""
    line = str(error).partition("\n")[0]
    return shorten(line.partition(": ")[2] or line, 300)


class _Processes:
    """Playwright's driver and its browsers. All the targets of a run share them, since each takes seconds to start."""

    def __init__(self) -> None:
        self.users: set[Chromium] = set()
        self.starting = asyncio.Lock()
        self.playwright: Playwright | None = None
        self.browsers: dict[tuple[str, bool], Browser] = {}  # by path, and whether it is headless


_PROCESSES: dict[asyncio.AbstractEventLoop, _Processes] = {}


class Chromium:
    """One target's use of a browser, which is started on first use and ends with its last user."""

    def __init__(self, settings: Mapping[str, Any], folder: Path) -> None:
        self._settings = settings
        self._folder = folder

    async def running(self) -> Browser:
        """Return the browser. Start it on first use, and again after a crash."""
        shared = _PROCESSES.setdefault(asyncio.get_running_loop(), _Processes())
        shared.users.add(self)
        async with shared.starting:
            shared.playwright = shared.playwright or await async_playwright().start()
            chromium = shared.playwright.chromium
            path = find_browser(chromium.executable_path, self._settings.get("executable"), self._folder)
            key = (path, self._settings.get("headless", True))
            if key not in shared.browsers or not shared.browsers[key].is_connected():
                shared.browsers[key] = await _launch(chromium, *key)
            return shared.browsers[key]

    async def close(self) -> None:
        """Stop the browser, unless another target still uses it."""
        loop = asyncio.get_running_loop()
        if shared := _PROCESSES.get(loop):
            shared.users.discard(self)
            if not shared.users:
                del _PROCESSES[loop]
                if shared.playwright:
                    await shared.playwright.stop()


async def _launch(chromium: BrowserType, path: str, is_headless: bool) -> Browser:
    """Start a browser process."""
    try:
        # Ctrl-C is ours to handle. The driver ends the browser when this process has gone.
        return await chromium.launch(executable_path=path, headless=is_headless, args=_ARGUMENTS, handle_sigint=False)
    except Error as error:
        hint = "" if is_headless else " A visible browser needs a display."
        raise SetupError(f"{path} did not start: {first_line(error)}.{hint}") from None
