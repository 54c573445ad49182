"""Start a new chat, and verify afterwards that it was new."""

from __future__ import annotations

import functools

from playwright.async_api import Frame

from ...core.errors import CallError
from ...core.text import shorten
from .controls import control, poll, press
from .site import Site
from .tab import Tab, call, element
from .traffic import letters
from .widget import Widget


class NewChat:
    """Starts a new chat on a page. The browser's state is fresh, but the server may keep a chat for the account."""

    def __init__(self, site: Site, tab: Tab, widget: Widget) -> None:
        self._site = site
        self._page = tab.page
        self._widget = widget
        self._unseen_step: str | None = None
        self._to_confirm: Frame | None = None

    async def start(self, texts: list[str]) -> bool:
        """Press what starts a new chat, and return True if there was anything. `texts` are what the page shows."""
        if self._site.settings.get("new_chat", True) is not True:
            return await self._press_steps()
        frame, _ = await self._widget.input()
        button = await element(frame, "findButton", "new")
        if not button and self._holds_an_earlier_prompt(texts):
            button = await element(frame, "findButton", "clear")
        if not button:
            return False
        await press(button)
        self._to_confirm = frame
        await self.confirm(0.05)
        return True

    async def confirm(self, seconds: float = 0) -> bool:
        """Answer an "Are you sure?" dialog, once. Return True if there was one."""
        frame = self._to_confirm
        if frame is None or frame.is_detached():
            return False
        if button := await poll(functools.partial(element, frame, "findButton", "confirm"), seconds):
            self._to_confirm = None
            await press(button)
        return bool(button)

    async def verify(self, frame: Frame, said: list[str]) -> None:
        """Raise CallError unless the chat holds only the prompts that were `said` in it."""
        if (step := self._unseen_step) and not await control(self._page, step, "new_chat"):
            raise CallError(f"nothing matches `new_chat: {step}`, so this may not have been a new chat.")
        if self._site.settings.get("new_chat") is False:
            return
        own = letters(" ".join(said))
        others = [prompt for prompt in self._site.prompts if letters(prompt.partition("\n")[0]) not in own]
        if stray := await call(frame, "stray", others):
            raise CallError(
                f'this chat also contains another case\'s prompt, "{shorten(stray)}". Set `new_chat` to the button '
                "that starts a new chat. Leave `concurrency` at 1 if the site keeps only one chat for each account."
            )

    def _holds_an_earlier_prompt(self, texts: list[str]) -> bool:
        """Tell whether the page shows a prompt of an earlier chat."""
        earlier = {letters(prompt) for prompt in self._site.prompts} - {""}
        return any(letters(text) in earlier for text in texts)

    async def _press_steps(self) -> bool:
        """Press the selectors of `new_chat` in order. Return True if anything was pressed."""
        steps = self._site.new_chat_steps
        for index, step in enumerate(steps):
            is_first = index == 0
            if is_first and self._widget.was_opened_by_new_chat:
                continue
            find = functools.partial(control, self._page, step, "new_chat")
            if found := await poll(find, 0 if is_first else self._site.patience):
                await press(found)
            elif is_first:  # some pages show the button only once there is a message
                self._unseen_step = step
                return False
            else:
                raise CallError(f"nothing matches `new_chat: {step}`.")
        return bool(steps)
