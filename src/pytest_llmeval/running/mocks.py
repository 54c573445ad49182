"""The tools that the plugin plays for a model."""

from __future__ import annotations

import asyncio
import copy
import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..checks.tool_names import names_of
from ..core.errors import CallError, SetupError, describe_exception
from ..core.imports import load_object
from ..core.messages import ToolCall
from ..core.mock_spec import MockSpec
from ..core.text import suggest
from ..core.threads import Threads
from ..core.tool_arguments import Matching, call_as_text
from ..core.tool_calls import as_json_data
from ..core.vocabulary import as_list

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
    threads = Threads()
    asked = call_as_text(call.name, call.arguments)
    limit = asyncio.timeout(timeout)
    try:
        async with limit:
            result = await threads.run(functools.partial(function, **copy.deepcopy(call.arguments)))
            return await result if inspect.isawaitable(result) else result
    except BaseException as error:  # `pytest.skip` and `sys.exit` too, which would end the event loop
        task = asyncio.current_task()
        if task and task.cancelling():
            raise
        if limit.expired():
            raise CallError(f"the mock of {asked} timed out. It has {timeout:g} s (--llm-timeout).") from None
        raise CallError(f"the mock of {asked} raised {describe_exception(error)}") from error
    finally:
        threads.close()
