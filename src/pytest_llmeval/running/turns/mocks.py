"""Play a model's tools from the case's mocks until the model answers."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import functools
import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...checks.tools.validation import names_of, parameters_of
from ...core.concurrency.threads import Threads
from ...core.errors import CallError, SetupError
from ...core.model.cases import MockSpec
from ...core.model.messages import Message, Reply, Request, ToolCall
from ...core.model.records import Usage
from ...core.registry import as_list
from ...core.text import suggest
from ...core.tools.arguments import Matching, call_as_text
from ...core.tools.reading import as_json_data, result_as_text, with_result
from ...core.user_code import call_function, load_object

DEFAULT_MAX_STEPS = 10
_ANSWERS = ("returns", "error", "function")


class UnplayableCall(Exception):
    """The model made a call that no mock can answer. That is the model's doing, so it is a FAIL."""


class Mocks:
    """The mocks of one case, ready to answer calls."""

    def __init__(self, specs: Mapping[str, MockSpec], max_steps: int | None, folder: Path, timeout: float) -> None:
        """Load the mocks. Raise SetupError for one that cannot work."""
        self.max_steps = max_steps or DEFAULT_MAX_STEPS
        self._timeout = timeout
        self._entries = {name: _entries_of(name, spec, folder) for name, spec in specs.items()}

    async def answer(self, call: ToolCall, tools: Sequence[Mapping[str, Any]]) -> ToolCall:
        """Return the call with its result or error. Raise CallError if a mock's function is at fault."""
        if call.name not in self._entries:
            raise UnplayableCall(f"the model called `{call.name}`, which has no mock")
        if not isinstance(call.arguments, dict):
            raise UnplayableCall(f"the arguments of {call_as_text(call.name, call.arguments)} are not a JSON object")
        for entry in self._entries[call.name]:
            if Matching().difference(entry.get("when", {}), call.arguments) is None:
                if "error" in entry:
                    return dataclasses.replace(call, error=entry["error"])
                if "returns" in entry:
                    return with_result(call, as_json_data(entry["returns"]))
                return await _run(entry["function"], call, parameters_of(call.name, tools), self._timeout)
        raise UnplayableCall(
            f"the model called {call_as_text(call.name, call.arguments)}, but no mock's `when` matches these arguments"
        )


def require_known_tools(specs: Mapping[str, MockSpec], tools: Sequence[Mapping[str, Any]]) -> None:
    """Raise SetupError for a mock whose tool the model is not offered."""
    names = names_of(tools)
    for name, spec in specs.items():
        if name not in names:
            hint = suggest(name, names) if names else "Describe it under `tools`, because the model sees only those."
            raise SetupError(f"{_where(spec)}`{name}` has a mock, but it is not among the `tools`. {hint}")


def _entries_of(name: str, spec: MockSpec, folder: Path) -> list[dict[str, Any]]:
    """Validate a mock's entries, and load their functions."""
    entries = [dict(entry) for entry in as_list(spec.value)]
    for number, entry in enumerate(entries, 1):
        try:
            if sum(key in entry for key in _ANSWERS) != 1:
                raise SetupError("needs exactly one of `returns`, `error` and `function` in each entry.")
            if not entry.get("when") and number < len(entries):
                raise SetupError(
                    "has an entry with no `when`, so the entries after it would never be used. Move it to the end."
                )
            if isinstance(entry.get("function"), str):
                entry["function"] = _function(entry["function"], spec.place.path.parent if spec.place else folder)
        except SetupError as error:
            raise SetupError(f"{_where(spec)}the mock of `{name}` {error}") from None
    return entries


def _function(reference: str, folder: Path) -> Any:
    """Load a mock's function."""
    try:
        return load_object(reference, folder)
    except SetupError as error:
        raise SetupError(f"cannot be loaded: {error}") from None


def _where(spec: MockSpec) -> str:
    """Return a mock's place, as the start of a message."""
    return f"{spec.place}: " if spec.place else ""


async def _run(function: Callable[..., Any], call: ToolCall, schema: Mapping[str, Any], timeout: float) -> ToolCall:
    """Call a mock's function. Wrong arguments are the model's fault, so they go back to it as the tool's error."""
    if fault := _unfitting_arguments(function, call.arguments, schema):
        return dataclasses.replace(call, error=f"wrong arguments: {fault}")
    threads = Threads()
    name = f"the mock of {call_as_text(call.name, call.arguments)}"
    bound = functools.partial(function, **copy.deepcopy(call.arguments))
    try:
        return with_result(call, as_json_data(await call_function(name, bound, threads, timeout)))
    except CallError as error:
        if isinstance(error.__cause__, Exception) and (fault := _schema_violation(call.arguments, schema)):
            return dataclasses.replace(call, error=f"wrong arguments: {fault}")
        raise
    finally:
        threads.close()


def _unfitting_arguments(
    function: Callable[..., Any], arguments: dict[str, Any], schema: Mapping[str, Any]
) -> str | None:
    """Say why the function cannot take the arguments, unless it lacks a parameter that the tool declares."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # some built-ins have none
        return None
    try:
        signature.bind(**arguments)
    except TypeError as error:
        unknown = arguments.keys() - signature.parameters.keys()
        takes_any = any(one.kind is one.VAR_KEYWORD for one in signature.parameters.values())
        return str(error) if takes_any or unknown.isdisjoint(schema.get("properties", ())) else None
    return None


def _schema_violation(arguments: dict[str, Any], schema: Mapping[str, Any]) -> str | None:
    """Say how the arguments break the tool's JSON Schema, if they do."""
    import jsonschema
    import referencing

    with contextlib.suppress(Exception):  # a schema that cannot be applied proves nothing
        errors = jsonschema.Draft202012Validator(schema, registry=referencing.Registry()).iter_errors(arguments)
        return next((error.message for error in errors), None)
    return None


Send = Callable[[Request], Awaitable[Reply]]


class NoAnswer(Exception):
    """The model's own tool calls kept it from answering. `so_far` holds those calls."""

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
        """Return the final answer, with all of the turn's calls and the figures of all its steps."""
        try:
            while True:
                reply = await self._send(dataclasses.replace(self._request, steps=tuple(self._steps)))
                self._replies.append(reply)
                if not reply.tool_calls:
                    return self._whole(reply.text)
                await self._play(reply)
        except UnplayableCall as fault:
            cut = ". Its reply was cut off by the token limit" if self._replies[-1].cut_off else ""
            so_far = dataclasses.replace(self._whole(""), finish_reason="length" if cut else None)
            raise NoAnswer(f"{fault}{cut}", so_far) from None
        except CallError as error:
            if self._replies:
                error.partial = self._whole(error.partial.text if error.partial else "")
            raise

    async def _play(self, reply: Reply) -> None:
        """Answer the calls of one step. Raise UnplayableCall at `max_steps`."""
        step = len(self._replies)
        calls = tuple(dataclasses.replace(call, step=step, id=self._own_id(call.id)) for call in reply.tool_calls)
        first = len(self._calls)
        self._calls += calls
        self._steps.append(Message("assistant", (reply.text,), calls, provider_state=reply.provider_state))
        if step >= self._mocks.max_steps:
            raise UnplayableCall(f"the model was still calling tools at step {step}, which is the `max_steps` limit")
        # One after the other, so that mocks which keep state give the same results each time.
        for index, call in enumerate(calls, first):
            self._calls[index] = await self._mocks.answer(call, self._request.tools)
            self._steps.append(Message("tool", (_content_of(self._calls[index]),), call_id=call.id))

    def _own_id(self, given: str) -> str:
        """Return a unique id for a call.

        Some models give no id, or the same one twice. Nine letters and digits suit every provider.
        """
        number = len(self._ids)
        while not given or given in self._ids:
            number += 1
            given = f"call{number:05}"
        self._ids.add(given)
        return given

    def _whole(self, text: str) -> Reply:
        """Return one reply for the whole turn so far."""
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
    """Return what the model is sent as a call's result."""
    return f"Error: {call.error}" if call.error is not None and call.result is None else result_as_text(call.result)
