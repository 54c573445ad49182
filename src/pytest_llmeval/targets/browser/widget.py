"""Find the field to type in or the button to press, and open the widget that may hide it."""

from __future__ import annotations

import time
from collections.abc import Sequence

from playwright.async_api import ElementHandle, Frame

from ...core.errors import CallError
from ...core.text import matching_label, quoted
from .controls import best_input, control, poll, press
from .site import Site
from .tab import Tab, call, element

# seconds that a page which is still changing gets to show its input, before we look for a button that opens the chat
_TO_SHOW = 1.5
_TO_OFFER = 5.0  # seconds for a button to appear
_LOGIN_FORM_STAYS = 1.5  # a page may show its login form while it checks the session


class Widget:
    """The part of a page that is the chat. One in a page's corner has no input until its button is pressed."""

    def __init__(self, site: Site, tab: Tab) -> None:
        self._site = site
        self._tab = tab
        self._doubt: CallError | None = None
        self._login_shown_at: float | None = None
        # the label of the button to press next. If that button is there, the chat needs no input
        self.label: str | None = None
        self.may_be_closed = True
        self.was_opened_by_new_chat = False  # by the first step of `new_chat`, which must not be pressed again

    async def input(self) -> tuple[Frame, ElementHandle]:
        """Wait for the field to type in, and return it with its frame."""
        self._doubt = None
        self._login_shown_at = None
        started = time.monotonic()
        field = await poll(lambda: self._look_for_input(started), self._site.patience)
        if not field and await self._tab.page.evaluate("document.readyState") == "loading":
            await self._tab.page.wait_for_load_state("domcontentloaded", timeout=self._site.timeout * 1000)
            field = await poll(lambda: self._look_for_input(started), self._site.patience)
        if field and (frame := await field.owner_frame()):
            return frame, field
        raise await self._why_there_is_no_input()

    async def button(self, frame: Frame) -> ElementHandle:
        """Wait for the button that has the `label`, and return it."""
        if button := await poll(lambda: self._button_in(frame), min(_TO_OFFER, self._site.patience)):
            return button
        raise await self._why_there_is_no_button([frame])

    async def _button_in(self, frame: Frame) -> ElementHandle | None:
        """Return the frame's button that has the `label`. Of several, it is the latest."""
        labels = await call(frame, "labelsToPress")
        label = matching_label(self.label or "", labels)
        return None if label is None else await element(frame, "buttonToPress", label)

    async def _why_there_is_no_button(self, frames: Sequence[Frame]) -> CallError:
        """Return the error that lists what can be pressed."""
        labels = dict.fromkeys([label for frame in frames for label in await call(frame, "labelsToPress")])
        offered = f"It has {quoted(list(labels)[:10])}." if labels else "It has no buttons."
        return CallError(f"the page has no button {quoted([self.label])} to press. {offered}")

    async def _look_for_input(self, started: float) -> ElementHandle | None:
        """Return the field, or the button to press, if it is ready. Otherwise try to open the widget."""
        for frame in self._tab.page.frames if self.label else ():
            if frame.url and (button := await self._button_in(frame)):
                return button
        if field := await self._field():
            return field if await field.is_enabled() else None
        await self._raise_for_login_wall()
        may_open = self.may_be_closed and not (self._doubt or self._login_shown_at)
        if may_open and (time.monotonic() - started > _TO_SHOW or await self._is_still()):
            await self._open()
        return None

    async def _field(self) -> ElementHandle | None:
        """Return the field that `input` selects, or else the likeliest one."""
        if selector := self._site.settings.get("input"):
            return await control(self._tab.page, selector, "input")
        try:
            return await best_input(self._tab.page)
        except CallError as doubt:
            if await self._is_still():
                raise
            self._doubt = doubt  # the doubt may disappear when the page has finished drawing
            return None

    async def _raise_for_login_wall(self) -> None:
        """Raise CallError if a login form has stayed on the page."""
        if not await call(self._tab.page.main_frame, "isLoginWall"):
            self._login_shown_at = None
        elif self._login_shown_at is None:
            self._login_shown_at = time.monotonic()
        elif time.monotonic() - self._login_shown_at > _LOGIN_FORM_STAYS:
            raise self._site.login_wall()

    async def _why_there_is_no_input(self) -> CallError:
        """Return the error that explains why no field was found."""
        doubt = self._doubt
        if selector := self._site.settings.get("input"):
            doubt = CallError(f"no text field matches `input: {selector}`.")
        if await call(self._tab.page.main_frame, "isLoginWall" if doubt else "asksForLogin"):
            return self._site.login_wall()
        if self.label:
            return await self._why_there_is_no_button([frame for frame in self._tab.page.frames if frame.url])
        return doubt or CallError(
            "no chat input was found. Set `input` to its selector, or `new_chat` to the button that opens the chat. "
            "An API needs `type: http`."
        )

    async def _open(self) -> None:
        """Press the button that opens the chat, if there is one."""
        page = self._tab.page
        steps = self._site.new_chat_steps
        if steps and (button := await control(page, steps[0], "new_chat")):
            self.was_opened_by_new_chat = True
        else:
            buttons = [await element(frame, "findButton", "launcher") for frame in page.frames if frame.url]
            button = next(filter(None, buttons), None)
        if button:
            self.may_be_closed = False
            await press(button)

    async def _is_still(self) -> bool:
        """Tell whether the page has finished loading and drawing itself."""
        state = await call(self._tab.page.main_frame, "state")
        return self._tab.traffic.is_idle and not (state["is_busy"] or state["is_live"])
