"""One chat on a page: opening it, and getting it ready for each turn."""

from __future__ import annotations

import functools
import time

from playwright.async_api import ElementHandle, Error, Frame

from ...core.errors import CallError, Fault
from ...core.text import shorten
from ...core.vocabulary import as_list
from .chromium import first_line
from .controls import best_input, control, poll, press
from .modes import Modes
from .site import Site
from .tab import Tab, call, element
from .traffic import letters
from .turn import Turn

# Seconds of unchanged text after which a page that could still greet is taken as ready, and the most to wait.
_CALM, _LONGEST_UNREST = 1.5, 6.0
_WALL_STAYS = 1.5  # a page may show its login form while it checks the session


class Chat:
    def __init__(self, site: Site, tab: Tab) -> None:
        self.tab, self._site = tab, site
        self._modes = Modes(site)
        self._unseen_new_chat: str | None = None
        self._to_confirm: Frame | None = None
        self._has_opened_widget = False
        self._steps_taken = 0  # of `new_chat`, to open it
        self.turn: Turn | None = None
        self.said: list[str] = []

    async def open(self) -> None:
        site = self._site
        try:
            if "#" in site.settings["url"]:  # going to a fragment of the same page would load nothing
                await self.tab.page.goto("about:blank")
            response = await self.tab.page.goto(site.settings["url"], wait_until="commit", timeout=site.timeout * 1000)
        except Error as error:
            if self.tab.has_crashed or self.tab.page.is_closed():
                raise
            raise CallError(f"cannot open the page: {first_line(error)}", Fault.UNREACHABLE) from None
        status = response.status if response else 200
        if status == 401:
            raise site.login_wall()
        if status >= 500 or status == 429:
            raise CallError(f"the page answered with HTTP {status}.", Fault.TRANSIENT)
        if status == 405 or (response and "json" in response.headers.get("content-type", "")):
            raise CallError(
                f"this address answers like an API (HTTP {status}), and a bare URL stands for a chat page. "
                "Describe it under `targets:` with `type: http`, or `type: direct` for the OpenAI protocol."
            )
        texts = await self._until_calm(site.opening)
        self.tab.traffic.begin()
        if await self._start_new_chat(texts):
            texts = await self._until_calm(site.opening, after_click=True)
            if await self._confirm():  # a dialog that was slow to show
                texts = await self._until_calm(site.opening, after_click=True)
        site.opening = texts

    async def ask(self, prompt: str, mode: str | None) -> tuple[str, float]:
        """The reply, and the seconds from sending to its last change."""
        self.turn = None
        site = self._site
        frame, field = await self._input()
        self.tab.traffic.begin()
        if await self._modes.choose(frame, mode):
            await self._until_calm(None, after_click=True, calm=0.3)
            frame, field = await self._input()
        self.said.append(prompt)
        if letters(prompt) not in map(letters, site.opening or ()):
            site.prompts.append(prompt)
        self.turn = Turn(site, self.tab, frame, prompt)
        await self.turn.send(field)
        text, seconds = await self.turn.reply()
        await self._require_own_chat(frame)
        return text, seconds

    async def _input(self) -> tuple[Frame, ElementHandle]:
        page, selector = self.tab.page, self._site.settings.get("input")
        doubt: CallError | None = None
        walled_since: float | None = None
        started = time.monotonic()

        async def probe() -> ElementHandle | None:
            nonlocal doubt, walled_since
            try:
                field = await (control(page, selector, "input") if selector else best_input(page))
            except CallError as error:
                if selector or await self._is_still():
                    raise
                field, doubt = None, error
            if field:
                return field if await field.is_enabled() else None
            walled_since = (walled_since or time.monotonic()) if await call(page.main_frame, "isLoginWall") else None
            if walled_since and time.monotonic() - walled_since > _WALL_STAYS:
                raise self._site.login_wall()
            may_open = not (doubt or walled_since or self.said or self._has_opened_widget)
            if may_open and (time.monotonic() - started > _CALM or await self._is_still()):
                await self._open_widget()
            return None

        field = await poll(probe, self._site.patience)
        if field and (frame := await field.owner_frame()):
            return frame, field
        if selector:
            doubt = CallError(f"nothing to type in matches `input: {selector}`.")
        if await call(page.main_frame, "isLoginWall" if doubt else "asksForLogin"):
            raise self._site.login_wall()
        raise doubt or CallError(
            "no chat input was found. Set `input` to its selector, or `new_chat` to the button that opens the chat. "
            "An API needs `type: http`."
        )

    async def _open_widget(self) -> None:
        """A chat in a page's corner has no input until its button is pressed."""
        page, setting = self.tab.page, self._site.settings.get("new_chat")
        steps = [] if isinstance(setting, bool) else as_list(setting)
        if steps and (button := await control(page, steps[0], "new_chat")):
            self._steps_taken = 1
        else:
            buttons = [await element(frame, "findButton", "launcher") for frame in page.frames if frame.url]
            button = next(filter(None, buttons), None)
        if button:
            self._has_opened_widget = True
            await press(button)

    async def _is_still(self) -> bool:
        state = await call(self.tab.page.main_frame, "state")
        return self.tab.traffic.is_idle and not (state["is_busy"] or state["is_live"])

    async def _until_calm(
        self, usual: list[str] | None, *, after_click: bool = False, calm: float = _CALM
    ) -> list[str]:
        """Waits for a greeting or old messages, which would else be taken for the reply. Returns the page's texts."""
        frame, _ = await self._input()
        traffic = self.tab.traffic
        texts: list[str] = []
        changed_at = started = time.monotonic()

        async def is_calm() -> bool:
            nonlocal frame, texts, changed_at
            if frame.is_detached():
                frame, _ = await self._input()
            state, now = await call(frame, "state"), time.monotonic()
            if len(state["texts"]) != len(texts) or (usual is None and state["texts"] != texts):
                changed_at = now
            texts = state["texts"]
            if state["is_busy"] or (after_click and now - started < 0.1):
                return False
            if usual is not None and len(texts) == len(usual) and not (after_click and traffic.is_loading):
                return True
            is_expecting = traffic.is_loading or (state["is_about_to_act"] and not after_click)
            return (traffic.is_idle and not state["is_live"]) or (now - changed_at >= calm and not is_expecting)

        await poll(is_calm, min(_LONGEST_UNREST, self._site.timeout / 2))
        return texts

    async def _start_new_chat(self, texts: list[str]) -> bool:
        """The browser's state is fresh, but the server may keep a chat for the account. True if it pressed anything."""
        setting = self._site.settings.get("new_chat", True)
        if setting is not True:
            return await self._press_new_chat(as_list(setting or None))
        frame, _ = await self._input()
        button = await element(frame, "findButton", "new")
        if not button and {*map(letters, texts)} & {*map(letters, self._site.prompts)} - {""}:
            button = await element(frame, "findButton", "clear")
        if not button:
            return False
        await press(button)
        self._to_confirm = frame
        await self._confirm(0.05)
        return True

    async def _confirm(self, seconds: float = 0) -> bool:
        """Answers a new chat's "Are you sure?", once."""
        frame = self._to_confirm
        if frame is None or frame.is_detached():
            return False
        if button := await poll(functools.partial(element, frame, "findButton", "confirm"), seconds):
            self._to_confirm = None
            await press(button)
        return bool(button)

    async def _press_new_chat(self, steps: list[str]) -> bool:
        for index, step in list(enumerate(steps))[self._steps_taken :]:
            find = functools.partial(control, self.tab.page, step, "new_chat")
            if found := await poll(find, self._site.patience if index else 0):
                await press(found)
            elif index:
                raise CallError(f"nothing matches `new_chat: {step}`.")
            else:  # some pages show the button only once there is a message
                self._unseen_new_chat = step
                return False
        return bool(steps)

    async def _require_own_chat(self, frame: Frame) -> None:
        if (step := self._unseen_new_chat) and not await control(self.tab.page, step, "new_chat"):
            raise CallError(f"nothing matches `new_chat: {step}`, so this may not have been a new chat.")
        if self._site.settings.get("new_chat") is False:
            return
        own = letters(" ".join(self.said))
        others = [prompt for prompt in self._site.prompts if letters(prompt.partition("\n")[0]) not in own]
        if stray := await call(frame, "stray", others):
            raise CallError(
                f'this chat also holds another case\'s prompt, "{shorten(stray)}". Set `new_chat` to what starts '
                "a new chat, and leave `concurrency` at 1 if the site keeps one chat for an account."
            )
