"""The browser target: a tab for each chat, and an ERROR with a screenshot for each way that it can fail."""

from __future__ import annotations

import asyncio
import contextlib
import functools
from urllib.parse import urlsplit

from playwright.async_api import Error, FilePayload

from ...core.errors import CallError, Fault, GivenReply, SetupError
from ...core.model.messages import ChatState, Message, Reply, Request
from ...core.model.targets import Target, TargetSetup
from ...core.places import shown_command
from .chat import PageChat
from .chromium import Chromium, first_line
from .logins import Login, login_path, origin_of
from .site import Site
from .tab import Tab, has_crashed
from .turn import PagePrompt

# For loading the page and capturing the reply, on top of the wait. It catches a page that has frozen.
_SPARE_SECONDS = 20


class BrowserTarget(Target):
    """A chat web page that is asked in Chromium, as a person would ask it."""

    replays_history = True
    accepts = frozenset({"history", "images", "attachments", "press"})
    concurrency = 1

    def __init__(self, setup: TargetSetup) -> None:
        if urlsplit(setup.settings["url"]).scheme not in ("http", "https", "file"):
            raise SetupError(f"the address {setup.settings['url']!r} must start with http:// or https://.")
        login_command = shown_command(["llmeval", "login", *(setup.arguments or [origin_of(setup.settings["url"])])])
        self._site = Site(setup.name, setup.settings, setup.timeout, setup.notify, login_command)
        self._secrets = setup.secrets
        self._chromium = Chromium(setup.settings, setup.folder)
        self._login_path = login_path(setup.settings)
        self._login = Login.load(self._login_path)
        self._finished: list[PageChat] = []  # their tabs are free to be used again
        self._learn_tokens()

    async def open(self) -> None:
        """Start the browser."""
        try:
            await self._chromium.running()
        except BaseException:
            await self._chromium.close()
            raise

    async def send(self, request: Request) -> Reply:
        """Ask the prompt in the conversation's tab, or in a new chat."""
        state = request.chat or ChatState()
        earlier = [_page_prompt(message) for message in request.history if message.role == "user"]
        chat: PageChat | None = state.values.pop("chat", None)
        # The earlier turns came from the cache, or their page was lost.
        if chat is None or chat.said != earlier:
            if chat:
                self._finished.append(chat)
            chat = PageChat(self._site, await self._tab())
        try:
            reply = await self._play(chat, earlier, request, state)
        except (CallError, Error, TimeoutError) as error:
            failure = await self._explained(error, chat)
            await chat.tab.close()
            raise failure from None
        except asyncio.CancelledError:
            chat.turn = None
            self._finished.append(chat)
            raise
        assert chat.turn is not None
        chat.turn.given = GivenReply(request, reply.text)
        state.values["chat"] = chat
        state.on_close[:] = [functools.partial(self._release, state)]
        if request.chat is None:
            await state.close()
        return reply

    async def _play(self, chat: PageChat, earlier: list[PagePrompt], request: Request, state: ChatState) -> Reply:
        """Send the earlier prompts that the page has not seen, and then the new one."""
        modes = state.values.setdefault("modes", {})  # by turn, to play each again as it was
        modes[len(earlier)] = request.mode
        timeout = self._site.timeout + _SPARE_SECONDS
        prompts = [*earlier, _page_prompt(request.message)]
        if not chat.said:
            async with chat.tab.within(timeout):
                await chat.open(prompts[0])
                await self._renew_login(chat.tab)
        for index, prompt in list(enumerate(prompts))[len(chat.said) :]:
            async with chat.tab.within(timeout):
                reply = await chat.ask(prompt, modes.get(index, request.mode))
        return reply

    async def _tab(self) -> Tab:
        """Return a wiped tab of a finished chat, or a new one."""
        while self._finished:
            chat = self._finished.pop()
            # That reply has its verdict already. The case that finds out takes the ERROR, and withdraws the reply.
            if growth := await chat.late_growth():
                await chat.tab.close()
                raise growth
            if await chat.tab.wipe():
                return chat.tab
            await chat.tab.close()
        try:
            return await Tab.open(await self._chromium.running(), self._login)
        except Error as error:
            raise CallError(f"the browser gave no new page: {first_line(error)}", Fault.TRANSIENT) from None

    async def _release(self, state: ChatState) -> None:
        """Free a finished chat's tab for the next chat."""
        if chat := state.values.pop("chat", None):
            self._finished.append(chat)

    async def _renew_login(self, tab: Tab) -> None:
        """Save the login again if the site has replaced its cookies."""
        if self._login.cookies and self._login.renew(await tab.page.context.cookies()):
            self._learn_tokens()
            with contextlib.suppress(OSError):  # CI may give it read-only
                self._login.save(self._login_path)

    def _learn_tokens(self) -> None:
        """Register the login's tokens as secrets."""
        for token in self._login.tokens():
            self._secrets.add("login", token)

    async def _explained(self, error: Exception, chat: PageChat) -> CallError:
        """Convert any failure to a CallError with the text so far and a screenshot."""
        tab = chat.tab
        if isinstance(error, CallError):
            message, fault = str(error), error.fault
        elif isinstance(error, TimeoutError) and not tab.has_crashed:
            message, fault = "timed out: the page has stopped responding.", Fault.TIMEOUT
        elif tab.has_crashed or tab.page.is_closed() or has_crashed(error):
            message, fault = "the page crashed or was closed.", Fault.TRANSIENT
        else:
            message, fault = f"the browser failed: {first_line(error)}", Fault.TRANSIENT
        if "Set `" in message and self._site.settings.keys() == {"url"}:
            message += " That goes in llmeval.yaml, as `targets: {bot: {type: browser, url: URL, KEY: VALUE}}`."
        partial = chat.turn and chat.turn.partial
        screenshot = await tab.screenshot()
        failure = CallError(message, fault, partial=Reply(partial) if partial else None, screenshot=screenshot)
        if isinstance(error, CallError):
            failure.withdraws = error.withdraws
        return failure

    def how_to_accept(self, need: str) -> str:
        """Say what to do about a case that needs what a page cannot take."""
        if need == "system":
            return "A chat page has no place for one. Send it as `context`, or skip the case for this target."
        return super().how_to_accept(need)

    async def close(self) -> None:
        """Close the tabs, and the browser if no other target uses it."""
        for chat in self._finished:
            await chat.tab.close()  # the browser may go on for another target
        await self._chromium.close()


def _page_prompt(message: Message) -> PagePrompt:
    """Return a user's message as a page takes it, with its images and attachments as files."""
    files = [
        FilePayload(
            name=f"image{number}.{image.media_type.partition('/')[2]}", mimeType=image.media_type, buffer=image.data
        )
        for number, image in enumerate(message.images, 1)
    ]
    files += [FilePayload(name=file.name, mimeType=file.media_type, buffer=file.data) for file in message.attachments]
    return PagePrompt(message.text, message.is_press, tuple(files))
