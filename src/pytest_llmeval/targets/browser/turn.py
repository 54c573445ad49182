"""Send one prompt on a page, and capture its reply."""

from __future__ import annotations

import asyncio
import dataclasses
import re
import time
from typing import Any, NamedTuple

from playwright.async_api import ElementHandle, Error, FilePayload, Frame

from ...core.errors import CallError, Fault, GivenReply
from ...core.model.messages import Reply
from ...core.text import shorten
from .cleaning import cleaned, has_grown, is_same_message
from .controls import POLL, control, matches, poll, press
from .ending import ReplyWait, Snapshot
from .site import Site
from .tab import Tab, call, element, is_navigation

_KEY = re.compile(r"((Control|Shift|Alt|Meta|ControlOrMeta)\+)*Enter")
_TO_TAKE = 2.0  # seconds for a page to react to one way of sending


class PagePrompt(NamedTuple):
    """The user's action in one turn: typing a text, perhaps with files, or pressing the button with that label."""

    text: str
    is_press: bool = False
    files: tuple[FilePayload, ...] = ()


class PageTurn:
    """One exchange on a page: it types and sends the prompt, waits for the reply and captures it."""

    def __init__(self, site: Site, tab: Tab, frame: Frame, prompt: PagePrompt, earlier: PageTurn | None) -> None:
        self._site = site
        self._settings = site.settings
        self._traffic = tab.traffic
        self._frame = frame
        self._prompt = prompt.text.replace("\r\n", "\n")
        self._earlier_prompt = earlier._prompt if earlier else ""
        self._earlier_given = earlier.given if earlier else None
        self.given: GivenReply | None = None  # once the target has returned this turn's reply
        busy = self._settings.get("busy")
        self._watch: dict[str, Any] = {
            "prompt": self._prompt,
            "files": [file["name"] for file in prompt.files],
            "greetings": site.opening or [],
            "busy": None if busy is True else busy,
            "settle": site.settle,
        }
        self._sent_at = time.monotonic()
        self._snapshot = Snapshot()
        self._unanswered: list[Snapshot] = []  # the snapshots at which no response had come, as far as we knew

    @property
    def partial(self) -> str:
        """Return the reply's text so far."""
        return cleaned(self._snapshot.text)

    async def send(self, field: ElementHandle) -> None:
        """Type the prompt, and try each way of sending until the page takes it."""
        # The texts so far, in case sending loads another document.
        self._watch["keys"] = await call(self._frame, "begin", {**self._watch, "field": field})
        ways = [self._settings["send"]] if "send" in self._settings else self._site.ways_to_send
        await self._type(field)
        await call(self._frame, "sending")
        self._traffic.begin(self._prompt)
        for way in ways:
            self._sent_at = time.monotonic()
            if await self._try(way, field):
                self._site.ways_to_send = sorted(ways, key=lambda other: other != way)
                return
        if "send" not in self._settings:
            raise CallError(
                "pressing Enter or a button did not send the prompt. Set `send` to the selector of the send button."
            )

    async def press(self, button: ElementHandle) -> None:
        """Press one of the bot's buttons in place of typing."""
        field = await element(self._frame, "input")
        self._watch["is_press"] = True
        self._watch["keys"] = await call(self._frame, "begin", {**self._watch, "field": field, "button": button})
        await call(self._frame, "sending")
        self._traffic.begin(self._prompt)
        self._sent_at = time.monotonic()
        await press(button)

    async def _type(self, field: ElementHandle) -> None:
        """Put the prompt into the field. Raise CallError if the field changes it."""
        await field.fill(self._prompt, timeout=self._site.patience * 1000)
        typed = await call(self._frame, "valueOf", field)
        if len(_lines(typed)) < len(_lines(self._prompt)) and await field.evaluate("el => el.isContentEditable"):
            await self._type_line_by_line(field)
            typed = await call(self._frame, "valueOf", field)
        if _lines(typed) != _lines(self._prompt):
            cause = "accepts only one line" if "\n" in self._prompt and "\n" not in typed else "cut or changed it"
            raise CallError(f'the prompt was not sent: the page\'s input {cause}. It contains "{shorten(typed)}".')

    async def _type_line_by_line(self, field: ElementHandle) -> None:
        """Type the prompt one line at a time, since a rich editor may join the lines of a pasted text."""
        keyboard = self._frame.page.keyboard
        first, *others = self._prompt.split("\n")
        await field.fill(first)
        for line in others:
            await keyboard.press("Shift+Enter")
            await keyboard.insert_text(line)

    async def _try(self, way: str | None, field: ElementHandle) -> bool:
        """Try one way of sending, and return True if the page took the prompt.

        A way is a key, a selector, None for the button that is called send, or "" for the likeliest other button.
        """
        before = await call(self._frame, "valueOf", field)
        if way and _KEY.fullmatch(way):
            await field.focus()
            await self._frame.page.keyboard.press(way)
        elif button := await self._button(way, field):
            await press(button)
        else:
            return False

        async def reaction() -> str | None:
            return "taken" if self._traffic.has_prompt else await call(self._frame, "reaction", before)

        outcome = await poll(reaction, _TO_TAKE)
        if outcome == "typed":  # Enter makes a new line here
            await self._type(field)
        return outcome == "taken"

    async def _button(self, way: str | None, field: ElementHandle) -> ElementHandle | None:
        """Return the send button for a way of sending, once it is enabled."""
        if way:
            button = await poll(lambda: control(self._frame.page, way, "send"), min(5, self._site.patience))
            if not button:
                raise CallError(f"nothing matches `send: {way}`.")
        else:
            button = await element(self._frame, "sendButton" if way is None else "otherButton", field)
        is_enabled = button is not None and bool(await poll(button.is_enabled, _TO_TAKE))
        return button if is_enabled else None

    async def reply(self) -> Reply:
        """Wait for the reply, and return it. Its latency runs from sending to its last change."""
        wait = ReplyWait(self._site, self._traffic, time.monotonic())
        while True:
            asked_at = time.monotonic()
            snapshot = await self._take_snapshot()
            now = time.monotonic()
            if snapshot:
                self._snapshot = snapshot
                if self._traffic.is_unanswered and not snapshot.is_connected:
                    self._unanswered.append(snapshot)
                has_ended = wait.has_ended(snapshot, asked_at, now)
                self._raise_for_trouble(is_over=has_ended or now - wait.changed_at > 1)
                if has_ended:
                    break
            else:
                self._unanswered.clear()
            if now - self._sent_at > self._site.timeout:
                raise CallError(
                    f"timed out after {self._site.timeout:g} s (--llm-timeout), waiting for {wait.waiting_for}.",
                    Fault.TIMEOUT,
                )
            await asyncio.sleep(wait.pause(now) if snapshot else POLL)
        text = await self._captured()
        if not wait.has_evidence:
            self._site.note_silent_ending()
        buttons = tuple(cleaned(label, may_be_code=True) for label in self._snapshot.buttons)
        return Reply(text, buttons=buttons, latency_ms=round((wait.changed_at - self._sent_at) * 1000, 1))

    async def late_growth(self) -> CallError | None:
        """Return an error if the reply has grown since it was taken."""
        snapshot = await self._take_snapshot()
        if not snapshot or not has_grown(self._snapshot.text, snapshot.text):
            return None
        self._snapshot = snapshot
        return self._site.note_late_growth(self._prompt, self.given)

    async def raise_if_grown(self) -> None:
        """Raise CallError if the reply has grown since it was taken."""
        if growth := await self.late_growth():
            raise growth

    def _early_tick(self) -> int:
        """Return the last snapshot before any response: what stood on the page by then is not from the bot.

        We learn of a response late, especially on a busy machine, so the browser's clock decides.
        """
        answered_at = self._traffic.first_answered_at
        return next(
            (snapshot.tick for snapshot in reversed(self._unanswered[:-3]) if snapshot.taken_at < answered_at), 0
        )

    async def _take_snapshot(self) -> Snapshot | None:
        """Take a snapshot of the page. Return None while another document loads."""
        frame, reply, busy = self._frame, self._settings.get("reply"), self._watch["busy"]
        try:
            found = await matches(frame, reply, "reply") if reply else None
            seen = await call(frame, "look", {"matches": found, "earlyTick": self._early_tick()})
            if seen is None:
                await frame.wait_for_load_state("domcontentloaded")
                await call(frame, "begin", {**self._watch, "field": await element(frame, "input")})
                return None
            snapshot = Snapshot(**seen)
            if busy and await control(frame.page, busy, "busy"):
                return dataclasses.replace(snapshot, signs={"stop": busy})
            return snapshot
        except Error as error:
            if is_navigation(error) and not frame.is_detached():
                return None
            raise

    def _raise_for_trouble(self, *, is_over: bool) -> None:
        """Raise CallError if the page shows a failure, or a request has failed."""
        snapshot = self._snapshot
        if snapshot.earlier_reply_grew:
            raise self._site.note_late_growth(self._earlier_prompt, self._earlier_given)
        if not is_over:
            return
        if snapshot.asks_for_login:
            raise self._site.login_wall()
        shown = f' The page says: "{shorten(snapshot.error, 300)}"' if snapshot.error else ""
        if failure := self._traffic.failure(shown, self._site.login_command):
            raise failure
        if snapshot.was_dropped:
            raise CallError(f"the page lost its connection before the reply was complete.{shown}", Fault.TRANSIENT)
        if snapshot.error:
            raise CallError(f'the page shows an error: "{shorten(snapshot.error, 300)}"')

    async def _captured(self) -> str:
        """Return the reply's final text. Raise CallError if there is none, or it is ambiguous."""
        snapshot, selector = self._snapshot, self._settings.get("reply")
        if snapshot.other_prompt:
            raise CallError(
                f'the page shows another prompt, "{shorten(snapshot.other_prompt)}". Set `input` and `send`.'
            )
        if snapshot.doubt:
            options = "; ".join(f'{name} contains "{shorten(text, 40)}"' for name, text in snapshot.doubt[:5])
            raise CallError(f"cannot tell which text is the reply: {options}. Set `reply` to its selector.")
        if not snapshot.text:
            if snapshot.buttons:
                return ""
            news = f' New on the page: "{shorten(snapshot.news, 200)}".' if snapshot.news else ""
            if selector:
                raise CallError(f"no new message matches `reply: {selector}`.{news}")
            raise CallError(f"no reply was found.{news} If the screenshot shows one, set `reply` to its selector.")
        copied = await self._copied()
        return cleaned(copied) if copied else cleaned(snapshot.text, may_be_code=snapshot.has_code)

    async def _copied(self) -> str | None:
        """Return what the reply's copy button copies, or None to use the rendered text."""
        setting = self._settings.get("copy", True)
        if setting is True:
            copied = await call(self._frame, "copy")
            return str(copied) if copied and is_same_message(copied, self._snapshot.text) else None
        if setting is False:
            return None

        async def by_selector() -> str | None:
            text: str | None = await call(self._frame, "copy", await matches(self._frame, setting, "copy"))
            return text

        if text := await poll(by_selector, min(3, self._site.patience)):
            return text
        raise CallError(f"this reply has no button that matches `copy: {setting}` and copies text.")


def _lines(text: str) -> list[list[str]]:
    """Split a text into lines of words. A rich editor keeps those, but not always the spaces between them."""
    return [line.split() for line in text.splitlines() if line.strip()]
