"""One chat on a page, from its opening to its last turn."""

from __future__ import annotations

import contextlib
import functools

from playwright.async_api import Error

from ...core.errors import CallError
from .loading import load, until_calm
from .modes import Modes
from .new_chat import NewChat
from .site import Site
from .tab import Tab
from .traffic import letters
from .turn import Turn
from .widget import Widget

_LAST_LOOK = 2.0  # seconds


class Chat:
    """A conversation in one tab. It gets the page ready for each prompt, and hands the prompt to a `Turn`."""

    def __init__(self, site: Site, tab: Tab) -> None:
        self.tab = tab
        self.turn: Turn | None = None
        self.said: list[str] = []
        self._site = site
        self._modes = Modes(site)
        self._widget = Widget(site, tab)
        self._new_chat = NewChat(site, tab, self._widget)
        self._until_calm = functools.partial(until_calm, site, tab, self._widget)

    async def open(self) -> None:
        site = self._site
        await load(site, self.tab)
        texts = await self._until_calm(site.opening)
        self.tab.traffic.begin()
        if await self._new_chat.start(texts):
            texts = await self._until_calm(site.opening, after_click=True)
            if await self._new_chat.confirm():  # a dialog that was slow to show
                texts = await self._until_calm(site.opening, after_click=True)
        site.opening = texts

    async def ask(self, prompt: str, mode: str | None) -> tuple[str, float]:
        """The reply, and the seconds from sending to its last change."""
        earlier_turn, self.turn = self.turn, None
        site = self._site
        frame, field = await self._widget.input()
        self.tab.traffic.begin()
        if await self._modes.choose(frame, mode):
            await self._until_calm(None, after_click=True, calm=0.3)
            frame, field = await self._widget.input()
        self._widget.may_be_closed = False
        if earlier_turn:
            await earlier_turn.raise_if_grown()
        self.said.append(prompt)
        if letters(prompt) not in map(letters, site.opening or ()):
            site.prompts.append(prompt)
        self.turn = Turn(site, self.tab, frame, prompt, earlier_turn)
        await self.turn.send(field)
        text, seconds = await self.turn.reply()
        await self._new_chat.verify(frame, self.said)
        await self.turn.raise_if_grown()
        return text, seconds

    async def late_growth(self) -> CallError | None:
        """A last look at the last reply, before the tab is used again. A page that has died by now shows none."""
        if self.turn:
            with contextlib.suppress(CallError, Error, TimeoutError):
                async with self.tab.within(_LAST_LOOK):
                    return await self.turn.late_growth()
        return None
