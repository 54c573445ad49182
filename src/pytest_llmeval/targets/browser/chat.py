"""Load a chat page, and hold one chat on it."""

from __future__ import annotations

import contextlib
import functools
import time

from playwright.async_api import Error

from ...core.errors import CallError, Fault
from ...core.model.messages import Reply
from .chromium import first_line
from .controls import poll
from .modes import Modes
from .new_chat import NewChat
from .site import Site
from .tab import Tab, call
from .traffic import letters
from .turn import PagePrompt, PageTurn
from .uploading import raise_if_refused, upload
from .widget import Widget

_LAST_SNAPSHOT = 2.0  # seconds
_CALM = 1.5  # seconds of unchanged text after which a page that could still greet is taken as ready
_LONGEST_UNREST = 6.0


class PageChat:
    """A conversation in one tab. It gets the page ready for each prompt, and hands the prompt to a `PageTurn`."""

    def __init__(self, site: Site, tab: Tab) -> None:
        self.tab = tab
        self.turn: PageTurn | None = None
        self.said: list[PagePrompt] = []
        self._site = site
        self._modes = Modes(site)
        self._widget = Widget(site, tab)
        self._new_chat = NewChat(site, tab, self._widget)
        self._until_calm = functools.partial(_until_calm, site, tab, self._widget)

    async def open(self, first: PagePrompt) -> None:
        """Load the page and start a new chat."""
        site = self._site
        self._widget.label = first.text if first.is_press else None
        await _load(site, self.tab)
        texts = await self._until_calm(site.opening)
        self.tab.traffic.begin()
        if await self._new_chat.start(texts):
            texts = await self._until_calm(site.opening, after_click=True)
            if await self._new_chat.confirm():  # a dialog that was slow to show
                texts = await self._until_calm(site.opening, after_click=True)
        site.opening = texts

    async def ask(self, prompt: PagePrompt, mode: str | None) -> Reply:
        """Send a prompt in a mode, and return the reply."""
        earlier_turn, self.turn = self.turn, None
        site, widget = self._site, self._widget
        widget.label = prompt.text if prompt.is_press else None
        frame, field = await widget.input()
        self.tab.traffic.begin()
        if await self._modes.choose(frame, mode):
            await self._until_calm(None, after_click=True, calm=0.3)
            frame, field = await widget.input()
        widget.may_be_closed = False
        if earlier_turn:
            await earlier_turn.raise_if_grown()
        if prompt.files:
            await upload(site, self.tab, frame, field, prompt.files)
            await self._until_calm(None, after_click=True)
            await raise_if_refused(self.tab, frame)
            frame, field = await widget.input()
        self.said.append(prompt)
        if not prompt.is_press and letters(prompt.text) not in map(letters, site.opening or ()):
            site.prompts.append(prompt.text)
        self.turn = PageTurn(site, self.tab, frame, prompt, earlier_turn)
        if prompt.is_press:
            await self.turn.press(await widget.button(frame))
        else:
            await self.turn.send(field)
        reply = await self.turn.reply()
        await self._new_chat.verify(frame, [one.text for one in self.said])
        await self.turn.raise_if_grown()
        return reply

    async def late_growth(self) -> CallError | None:
        """Return an error if the last reply has grown since it was taken. A page that has died shows no growth."""
        if self.turn:
            with contextlib.suppress(CallError, Error, TimeoutError):
                async with self.tab.within(_LAST_SNAPSHOT):
                    return await self.turn.late_growth()
        return None


async def _load(site: Site, tab: Tab) -> None:
    """Open the page's address. Raise CallError if it is down, asks for a login or is an API."""
    url = site.settings["url"]
    try:
        if "#" in url:  # going to a fragment of the same page would load nothing
            await tab.page.goto("about:blank")
        response = await tab.page.goto(url, wait_until="commit", timeout=site.timeout * 1000)
    except Error as error:
        if tab.has_crashed or tab.page.is_closed():
            raise
        raise CallError(f"cannot open the page: {first_line(error)}", Fault.UNREACHABLE) from None
    if response is None:
        return
    status = response.status
    if status == 401:
        raise site.login_wall()
    if status >= 500 or status == 429:
        raise CallError(f"the page answered with HTTP {status}.", Fault.TRANSIENT)
    if status == 405 or "json" in response.headers.get("content-type", ""):
        raise CallError(
            f"this address answers like an API (HTTP {status}), but a plain URL is treated as a chat page. Describe "
            "the API under `targets:` with `type: http`, or with `type: direct` if it uses the OpenAI protocol."
        )


async def _until_calm(
    site: Site, tab: Tab, widget: Widget, usual: list[str] | None, *, after_click: bool = False, calm: float = _CALM
) -> list[str]:
    """Wait for a greeting or old messages, which could be taken for the reply. Return the page's texts.

    `usual` are the texts that this page had when it was last ready, if they are known.
    """
    frame, _ = await widget.input()
    traffic = tab.traffic
    texts: list[str] = []
    changed_at = started = time.monotonic()

    async def is_calm() -> bool:
        nonlocal frame, texts, changed_at
        if frame.is_detached():
            frame, _ = await widget.input()
        state = await call(frame, "state")
        now = time.monotonic()
        if len(state["texts"]) != len(texts) or (usual is None and state["texts"] != texts):
            changed_at = now
        texts = state["texts"]
        if state["is_busy"] or (after_click and now - started < 0.1):
            return False
        if usual is not None and len(texts) == len(usual) and not (after_click and traffic.is_loading):
            return True
        if traffic.is_idle and not state["is_live"]:
            return True
        is_expecting = traffic.is_loading or (state["is_about_to_act"] and not after_click)
        return now - changed_at >= calm and not is_expecting

    await poll(is_calm, min(_LONGEST_UNREST, site.timeout / 2))
    return texts
