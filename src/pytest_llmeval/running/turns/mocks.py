"""Plays a model's tools from the case's mocks until the model answers."""

from __future__ import annotations

import copy
import dataclasses
import functools
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...checks.tools.validation import names_of
from ...core.concurrency.threads import Threads
from ...core.errors import CallError, SetupError
from ...core.model.cases import MockSpec
from ...core.model.messages import Message, Reply, Request, ToolCall
from ...core.model.records import Usage
from ...core.registry import as_list
from ...core.text import suggest
from ...core.tools.arguments import Matching, call_as_text
from ...core.tools.reading import as_json_data
from ...core.user_code import call_function, load_object

DEFAULT_MAX_STEPS = 10
_ANSWERS = ("returns", "error", "function")


class UnplayableCall(Exception):
    """The model made a call that no mock can answer. That is the model's doing, so it is a FAIL."""


class Mocks:
    """The mocks of one case, ready to answer calls."""

    def __init__(self, specs: Mapping[str, MockSpec], max_steps: int | None, folder: Path, timeout: float) -> None:
        """Raises SetupError for a mock that cannot work."""
        self.max_steps = max_steps or DEFAULT_MAX_STEPS
        self._timeout = timeout
        self._entries = {name: _entries_of(name, spec, folder) for name, spec in specs.items()}

    async def answer(self, call: ToolCall) -> ToolCall:
        """The call with its result or error. Raises CallError if a mock's own function raises."""
        if call.name not in self._entries:
            raise UnplayableCall(f"the model called `{call.name}`, which has no mock")
        if not isinstance(call.arguments, dict):
            raise UnplayableCall(f"the arguments of {call_as_text(call.name, call.arguments)} are no JSON object")
        for entry in self._entries[call.name]:
            if Matching().difference(entry.get("when", {}), call.arguments) is None:
                if "error" in entry:
                    return dataclasses.replace(call, error=entry["error"])
                result = entry["returns"] if "returns" in entry else await _run(entry["function"], call, self._timeout)
                return dataclasses.replace(call, result=as_json_data(result))
        raise UnplayableCall(f"the model called {call_as_text(call.name, call.arguments)}, and no `when` fits that")


def require_known_tools(specs: Mapping[str, MockSpec], tools: Sequence[Mapping[str, Any]]) -> None:
    names = names_of(tools)
    for name, spec in specs.items():
        if name not in names:
            cure = suggest(name, names) if names else "Describe it under `tools`, which is what the model is shown."
            raise SetupError(f"{_where(spec)}`{name}` has a mock, and is not among the `tools`. {cure}")


def _entries_of(name: str, spec: MockSpec, folder: Path) -> list[dict[str, Any]]:
    entries = [dict(entry) for entry in as_list(spec.value)]
    for number, entry in enumerate(entries, 1):
        try:
            if sum(key in entry for key in _ANSWERS) != 1:
                raise SetupError("needs exactly one of `returns`, `error` and `function` in each entry.")
            if not entry.get("when") and number < len(entries):
                raise SetupError("has an entry with no `when`, which hides those after it. Move it to the end.")
            if isinstance(entry.get("function"), str):
                entry["function"] = _function(entry["function"], spec.place.path.parent if spec.place else folder)
        except SetupError as error:
            raise SetupError(f"{_where(spec)}the mock of `{name}` {error}") from None
    return entries


def _function(reference: str, folder: Path) -> Any:
    try:
        return load_object(reference, folder)
    except SetupError as error:
        raise SetupError(f"cannot be loaded: {error}") from None


def _where(spec: MockSpec) -> str:
    return f"{spec.place}: " if spec.place else ""


async def _run(function: Callable[..., Any], call: ToolCall, timeout: float) -> Any:
    """Call a mock's function with the model's arguments."""
    threads = Threads()
    name = f"the mock of {call_as_text(call.name, call.arguments)}"
    try:
        return await call_function(name, functools.partial(function, **copy.deepcopy(call.arguments)), threads, timeout)
    finally:
        threads.close()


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
        self._steps.append(Message("assistant", (reply.text,), calls, provider_state=reply.provider_state))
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
            steps=(*self._steps, *self._replies[-1].steps),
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
