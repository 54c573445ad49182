"""Use a Python function as the bot."""

from __future__ import annotations

import functools
import inspect
import uuid
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

from ...core.errors import CallError, SetupError, missing_extra
from ...core.model.cells import own_copy
from ...core.model.messages import ChatState, Reply, Request
from ...core.model.targets import Target, TargetSetup, TargetType
from ...core.registry import FLAG, TEXT, described
from ...core.user_code import call_function, drained, is_async_callable, load_object, run_plain
from .objects import answer_in, is_from_a_framework
from .results import chat_messages, reply_from

_EXTRAS = ("messages", "system", "context", "vars", "conversation_id", "attachments")
# The parameters that can carry each kind of input.
_CARRIERS = {
    "system": ("system", "messages"),
    "history": ("messages", "conversation_id"),
    "images": ("messages",),
    "attachments": ("attachments",),
}
_GATHERING = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
_SIGNS_OF_ANOTHER_LOOP = ("different event loop", "different loop")  # in asyncio's messages


class PythonTarget(Target):
    """Calls the user's function with what its parameters ask for."""

    def __init__(self, setup: TargetSetup) -> None:
        self._setup = setup

    async def open(self) -> None:
        """Load the function, and read from its parameters what it can take."""
        function = self._setup.settings["function"]
        if not callable(function):
            function = await run_plain(
                functools.partial(load_object, function, self._setup.folder), self._setup.threads
            )
        self._traces = _traces_module() if self._setup.settings.get("traces") else None
        self._function: Callable[..., Any] = function
        self._is_async = is_async_callable(function)
        self.concurrency, self.can_be_cancelled = (None, True) if self._is_async else (1, False)
        try:
            parameters = dict(inspect.signature(function).parameters)
        except ValueError:  # some built-ins have none
            parameters = {}
        self._extras = {name: parameters[name] for name in _EXTRAS if name in parameters}
        if is_from_a_framework(function):  # Pydantic AI's `agent.run` takes an id, and keeps no history under it
            self._extras.pop("conversation_id", None)
        self._prompt_name = next((name for name in parameters if name not in _EXTRAS), None)
        self._takes_prompt = not parameters or (
            self._prompt_name is not None and parameters[self._prompt_name].kind is not inspect.Parameter.VAR_KEYWORD
        )
        self._prompt_is_first = not parameters or self._prompt_name == next(iter(parameters))
        for name, parameter in parameters.items():
            is_needed = parameter.default is parameter.empty and parameter.kind not in _GATHERING
            if is_needed and name not in (*self._extras, self._prompt_name):
                raise SetupError(
                    f"there is no value to pass for the function's parameter `{name}`. Besides the prompt, a function "
                    "can take `messages` (the whole chat), `system`, `context`, `vars`, `conversation_id` and "
                    "`attachments`. Rename the parameter, or give it a default."
                )
        self.accepts = frozenset(need for need, names in _CARRIERS.items() if self._extras.keys() & names)
        self.replays_history = "conversation_id" in self._extras and "messages" not in self._extras

    async def send(self, request: Request) -> Reply:
        """Ask one turn. If the function keeps its own chat and lacks the earlier turns, play those first."""
        state = (request.chat or ChatState()).values
        earlier = [message for message in request.history if message.role == "user"]
        # After a cached or a failed turn, the function's own chat is not the one in `history`.
        is_in_step = state.pop("played", None) == (self, len(earlier))
        if "id" not in state or (self.replays_history and not is_in_step):
            state["id"] = str(uuid.uuid4())
            for message in earlier if self.replays_history else ():
                await self._turn(Request(parts=message.parts, system=request.system, vars=request.vars), state["id"])
        reply = await self._turn(request, state["id"])
        state["played"] = (self, len(earlier) + 1)
        return reply

    async def _turn(self, request: Request, chat_id: str) -> Reply:
        """Call the function, and turn its result into a reply."""
        call = self._bind(request, chat_id)
        if self._traces is None:
            return reply_from(await self._result_of(call), request, self._notify)
        with self._traces.recording() as recording:
            result = await self._result_of(call)
        reply = reply_from(answer_in(result), request, self._notify)
        try:
            traced: Reply = await recording.added_to(reply)
        except CallError as error:
            raise CallError(f"`traces` is on, but {error}", partial=reply) from None
        return traced

    async def _result_of(self, call: Callable[[], Any]) -> Any:
        """Call the function, and add a hint to the error if it met an object of another event loop."""
        threads = None if self._is_async else self._setup.threads
        alone = self._setup.settings.get("concurrency", 1) == 1
        try:
            return await call_function("the function", lambda: drained(call()), threads, alone=alone)
        except CallError as error:
            cause = error.__cause__
            if isinstance(cause, RuntimeError) and any(sign in str(cause) for sign in _SIGNS_OF_ANOTHER_LOOP):
                hint = (
                    "If an async fixture creates the function's client, make the `llm_target` fixture request that "
                    "fixture."
                )
                raise error.reworded(f"{error}. {hint}") from cause
            raise

    def _notify(self, warning: str) -> None:
        """Show a warning under this target's name."""
        self._setup.notify(f"{self._setup.name}: {warning}")

    def how_to_accept(self, need: str) -> str:
        """Say which parameter the function needs for this kind of input."""
        if need not in _CARRIERS:
            return super().how_to_accept(need)
        return f"Give the function a parameter named {' or '.join(f'`{name}`' for name in _CARRIERS[need])}."

    def vars_read(self, request: Request) -> Mapping[str, Any]:
        """Return the request's `vars` if the function takes them."""
        return request.vars if "vars" in self._extras else {}

    def _bind(self, request: Request, chat_id: str) -> Callable[[], Any]:
        """Return the function with the arguments for one request."""
        # A function that is given the whole chat keeps nothing, so it gets the files of the earlier turns again.
        with_files = (*request.history, request.message) if "messages" in self._extras else (request.message,)
        given = {
            "attachments": [file.path for message in with_files for file in message.attachments],
            "system": request.system,
            "context": request.context,
            "vars": own_copy(request.vars),
            "conversation_id": chat_id,
        }
        keywords: dict[str, Any] = {}
        for name, parameter in self._extras.items():
            value = chat_messages(request) if name == "messages" else given[name]
            if value not in (None, []) or parameter.default is parameter.empty:
                keywords[name] = value
        if not self._takes_prompt:
            return functools.partial(self._function, **keywords)
        prompt = request.prompt if "context" in self._extras else request.message.text
        if self._prompt_is_first:
            return functools.partial(self._function, prompt, **keywords)
        return functools.partial(self._function, **{str(self._prompt_name): prompt}, **keywords)


def _traces_module() -> ModuleType:
    """Import the reader of traces, which needs the extra `otel`."""
    try:
        from . import traces
    except ImportError:
        raise SetupError(missing_extra("otel", "`traces`")) from None
    return traces


PYTHON = TargetType(
    "python",
    PythonTarget,
    {
        "function": described(TEXT, "package.module:function"),
        "traces": described(FLAG, "Read the tool calls from OpenTelemetry's GenAI spans"),
    },
    required=("function",),
    shorthand="function",
    cheap_to_open=True,
    runs_user_code=True,
)
