"""Turns with one target, each sent with those before it."""

from __future__ import annotations

import dataclasses

from ..calls.dispatcher import Dispatcher
from ..core.messages import ChatState, Message, Reply, Request
from ..core.targets import Caller, TargetSpec


class Conversation:
    def __init__(self, dispatcher: Dispatcher, target: TargetSpec, *, is_chat: bool) -> None:
        self._dispatcher, self._target = dispatcher, target
        self._state = ChatState() if is_chat else None
        self.history: tuple[Message, ...] = ()

    async def ask(self, request: Request, caller: Caller) -> Reply:
        """Asks after the turns so far. `remember` makes it one of them."""
        if self._state:
            self._dispatcher.open_chats.add(self._state)
            request = dataclasses.replace(request, history=self.history, chat=self._state)
        return await caller.ask(self._target, request)

    def remember(self, request: Request, reply: Reply) -> None:
        said = reply.text or ", ".join(f"[called {call.name}]" for call in reply.tool_calls)
        self.history = (*self.history, request.message, Message("assistant", (said,)))

    async def close(self) -> None:
        if self._state:
            self._dispatcher.open_chats.discard(self._state)
            await self._state.close()
