"""Python for a suite that was imported from promptfoo. It is yours to change.

The functions here call the providers and assertions that you wrote for promptfoo, in the way that promptfoo did.
"""

from __future__ import annotations

import asyncio
import functools
import importlib.util
import inspect
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest_llmeval as llmeval


def not_imported(exchange: llmeval.Exchange) -> llmeval.Verdict:
    """Fail, and say what the import could not carry over."""
    problems = [*exchange.vars.get("not_imported_for_all", ()), *exchange.vars.get("not_imported", ())]
    return llmeval.Verdict(False, f"not imported: {' '.join(problems)} When you have decided, delete this check.")


def echo(prompt: str, messages: list[Any]) -> str:
    """Return the prompt, as promptfoo's `echo` provider does."""
    return prompt if len(messages) == 1 else json.dumps(messages, ensure_ascii=False, indent=2)


def provider(file: str, name: str, options: dict[str, Any]) -> Callable[..., Any]:
    """Return a target that calls a promptfoo provider, such as `call_api(prompt, options, context)`."""

    def ask(prompt: str, messages: list[Any], vars: dict[str, Any]) -> dict[str, Any]:
        folder = Path(__file__).parent
        settings = options | {"config": _expanded(options["config"]) | {"basePath": str(folder)}}
        result = call(script(folder / file, name), echo(prompt, messages), settings, {"vars": _typed(vars)})
        if result.get("error") or result.get("output") is None:
            raise llmeval.CallError(f"{file} gave no output: {result.get('error')}")
        text, tokens = result["output"], result.get("tokenUsage") or {}
        return {
            "text": text if isinstance(text, str) else json.dumps(text, ensure_ascii=False, separators=(",", ":")),
            "cost": result.get("cost"),
            "input_tokens": tokens.get("prompt"),
            "output_tokens": tokens.get("completion"),
        }

    return ask


def assertion(
    source: Callable[..., Any] | tuple[str, str],
    *,
    threshold: float | None = None,
    config: Any = None,
    is_json: bool = False,
    negated: bool = False,
) -> Callable[..., Any]:
    """Return a check that calls a promptfoo assertion: a function, or a file and the name of its function."""

    def check(exchange: llmeval.Exchange) -> llmeval.Verdict:
        function = source if callable(source) else script(Path(__file__).parent / source[0], source[1])
        context = {"prompt": exchange.prompt, "vars": _typed(exchange.vars), "config": config}
        try:
            result = call(function, json.loads(exchange.reply.text) if is_json else exchange.reply.text, context)
        except Exception as error:  # noqa: BLE001  (promptfoo fails the test then)
            return llmeval.Verdict(False, f"the assertion raised {error!r}")
        passed, reason, score = _graded(result, threshold)
        return llmeval.Verdict(passed != negated, reason, score)

    return check


def _graded(result: Any, threshold: float | None) -> tuple[bool, str, float | None]:
    """Return whether an assertion's result passes, with its reason and its score."""
    if isinstance(result, str):
        result = json.loads(result if result.startswith("{") else result.lower())
    if isinstance(result, dict):
        passed = result.get("pass", result.get("pass_")) is True and (threshold is None or result["score"] >= threshold)
        return passed, result["reason"], result["score"]
    if isinstance(result, bool):
        return result, f"the assertion returned {result}", None
    return result > 0 if threshold is None else result >= threshold, f"the assertion returned {result}", result


def call(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function, sync or async, and return its result."""
    result = function(*arguments)
    return asyncio.run(result) if inspect.iscoroutine(result) else result


def script(path: Path, name: str) -> Any:
    """Return a function of a Python file."""
    return functools.reduce(getattr, name.split("."), _module(path.resolve()))


@functools.cache
def _module(path: Path) -> Any:
    """Run a Python file once, with its folder on the path."""
    sys.path.insert(0, str(path.parent))
    spec = importlib.util.spec_from_file_location(f"promptfoo_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _typed(values: Any) -> dict[str, Any]:
    """Return a case's `vars` as promptfoo had them. A suite's are text, so numbers stand under `typed_vars` too."""
    return {name: value for name, value in values.items() if name != "typed_vars"} | dict(values.get("typed_vars", {}))


def _expanded(value: Any) -> Any:
    """Fill in each ${NAME} from the environment."""
    if isinstance(value, dict):
        return {key: _expanded(item) for key, item in value.items()}
    return os.path.expandvars(value) if isinstance(value, str) and "${" in value else value
