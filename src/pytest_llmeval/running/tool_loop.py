"""Plays a model's tools until it answers."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Awaitable, Callable

from ..core.errors import CallError
from ..core.messages import Message, Reply, Request, ToolCall
from ..core.records import Usage
from .mocks import Mocks, UnplayableCall

Send = Callable[[Request], Awaitable[Reply]]


class NoAnswer(Exception):
    """The model's own calls kept it from answering. `so_far` holds them."""

    def __init__(self, reason: str, so_far: Reply) -> None:
        super().__init__(reason)
        self.so_far = so_far


class ToolLoop:
    """One turn with mocks. Each step is a call of its own, so the cache and the budget see every one."""

    def __init__(self, send: Send, request: Request, mocks: Mocks) -> None:
        self._send = send
        self._request = request
        self._mocks = mocks
        self._replies: list[Reply] = []
        self._steps: list[Message] = []
        self._calls: list[ToolCall] = []
        self._ids = {call.id for message in request.history for call in message.tool_calls}

    async def run(self) -> Reply:
        """The final answer, with all of the turn's calls and the figures of all its steps."""
        try:
            while True:
                reply = await self._send(dataclasses.replace(self._request, steps=tuple(self._steps)))
                self._replies.append(reply)
                if not reply.tool_calls:
                    return self._whole(reply.text)
                await self._play(reply)
        except UnplayableCall as fault:
            cut = ". Its reply was cut off by the token limit" if self._replies[-1].cut_off else ""
            raise NoAnswer(f"{fault}{cut}", self._whole("")) from None
        except CallError as error:
            if self._replies:
                error.partial = self._whole(error.partial.text if error.partial else "")
            raise

    async def _play(self, reply: Reply) -> None:
        step = len(self._replies)
        calls = tuple(dataclasses.replace(call, step=step, id=self._own_id(call.id)) for call in reply.tool_calls)
        first = len(self._calls)
        self._calls += calls
        self._steps.append(Message("assistant", (reply.text,), calls))
        if step >= self._mocks.max_steps:
            raise UnplayableCall(f"the model was still calling tools at step {step}, which is `max_steps`")
        # One after the other, so that mocks which keep state give the same results each time.
        for index, call in enumerate(calls, first):
            self._calls[index] = await self._mocks.answer(call)
            self._steps.append(Message("tool", (_content_of(self._calls[index]),), call_id=call.id))

    def _own_id(self, given: str) -> str:
        """Some models give no id, or the same one twice. Nine letters and digits suit every provider."""
        number = len(self._ids)
        while not given or given in self._ids:
            number += 1
            given = f"call{number:05}"
        self._ids.add(given)
        return given

    def _whole(self, text: str) -> Reply:
        usage = Usage()
        for reply in self._replies:
            usage.add(reply)
        return dataclasses.replace(
            self._replies[-1],
            text=text,
            reasoning="\n\n".join(reply.reasoning for reply in self._replies if reply.reasoning),
            tool_calls=tuple(self._calls),
            steps=tuple(self._steps),
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cost=usage.cost,
            latency_ms=usage.latency_ms,
            cached=usage.reused == usage.calls,
        )


def _content_of(call: ToolCall) -> str:
    if call.error is not None:
        return f"Error: {call.error}"
    if isinstance(call.result, str):
        return call.result
    return json.dumps(call.result, ensure_ascii=False)
