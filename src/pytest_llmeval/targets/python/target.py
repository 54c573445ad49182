"""A Python function as the bot."""

from __future__ import annotations

import functools
import inspect
import json
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

from ...core.errors import CallError, SetupError, missing_extra
from ...core.model.cells import own_copy
from ...core.model.messages import Reply, Request
from ...core.model.targets import Target, TargetSetup, TargetType
from ...core.registry import FLAG, TEXT, described
from ...core.tools.reading import as_json_data
from ...core.user_code import call_function, is_async_callable, load_object, run_plain
from .results import chat_messages, reply_from

_EXTRAS = ("messages", "system", "context", "vars")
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
        self._prompt_name = next((name for name in parameters if name not in _EXTRAS), None)
        self._takes_prompt = not parameters or (
            self._prompt_name is not None and parameters[self._prompt_name].kind is not inspect.Parameter.VAR_KEYWORD
        )
        self._prompt_is_first = not parameters or self._prompt_name == next(iter(parameters))
        for name, parameter in parameters.items():
            is_needed = parameter.default is parameter.empty and parameter.kind not in _GATHERING
            if is_needed and name not in (*_EXTRAS, self._prompt_name):
                raise SetupError(
                    f"nothing can be passed for the function's parameter `{name}`. Besides the prompt it can take "
                    "`messages` (the whole chat), `system`, `context` and `vars`. Rename it, or give it a default."
                )
        if "messages" in self._extras:
            self.accepts = frozenset({"system", "history", "images"})
        elif "system" in self._extras:
            self.accepts = frozenset({"system"})

    async def send(self, request: Request) -> Reply:
        """Call the function, and turn its result into a reply."""
        call = self._bind(request)
        if self._traces is None:
            return reply_from(await self._result_of(call), request, self._notify)
        with self._traces.recording() as recording:
            result = await self._result_of(call)
        reply = reply_from(_answer_in(result), request, self._notify)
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
            return await call_function("the function", call, threads, alone=alone)
        except CallError as error:
            cause = error.__cause__
            if isinstance(cause, RuntimeError) and any(sign in str(cause) for sign in _SIGNS_OF_ANOTHER_LOOP):
                hint = "If an async fixture makes its client, have the `llm_target` fixture request that one."
                raise error.reworded(f"{error}. {hint}") from cause
            raise

    def _notify(self, warning: str) -> None:
        """Show a warning under this target's name."""
        self._setup.notify(f"{self._setup.name}: {warning}")

    def how_to_accept(self, need: str) -> str:
        """Say which parameter the function needs for this kind of input."""
        if need == "tools":
            return super().how_to_accept(need)
        return f"Give the function a parameter named `{'system' if need == 'system' else 'messages'}`."

    def vars_read(self, request: Request) -> Mapping[str, Any]:
        """Return the request's `vars` if the function takes them."""
        return request.vars if "vars" in self._extras else {}

    def _bind(self, request: Request) -> Callable[[], Any]:
        """Return the function with the arguments for one request."""
        given = {"system": request.system, "context": request.context, "vars": own_copy(request.vars)}
        keywords: dict[str, Any] = {}
        for name, parameter in self._extras.items():
            value = chat_messages(request) if name == "messages" else given[name]
            if value is not None or parameter.default is parameter.empty:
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


def _answer_in(result: Any) -> Any:
    """Return the answer that a framework's result object holds, such as Pydantic AI's `output`."""
    for name in ("output", "final_output"):
        if hasattr(result, name):
            answer = getattr(result, name)
            return answer if isinstance(answer, str | None) else json.dumps(as_json_data(answer), ensure_ascii=False)
    return result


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
)
