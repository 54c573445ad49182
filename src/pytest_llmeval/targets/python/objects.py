"""Turn the objects that an application returns into the text that checks see."""

from __future__ import annotations

import dataclasses
import sys
from typing import Any

import msgspec

from ...core.errors import CallError
from ...core.model.messages import Reply
from ...core.user_code import is_users_file

# Their messages and results are models or dataclasses too. As JSON, a check would find words in their metadata.
_FRAMEWORKS = frozenset(
    {"openai", "anthropic", "google", "litellm", "mistralai", "cohere", "groq", "ollama"}
    | {"langchain_core", "langgraph", "llama_index", "pydantic_ai", "agents", "haystack", "crewai", "autogen_agentchat"}
)
_ANSWER_FIELDS = ("output", "final_output")  # of a run in Pydantic AI, and in the Agents SDK


def is_from_a_framework(thing: object) -> bool:
    """Tell whether a class or a function belongs to a model's SDK or an agent framework."""
    module = str(getattr(getattr(thing, "func", thing), "__module__", ""))
    file = getattr(sys.modules.get(module), "__file__", None)
    return module.partition(".")[0] in _FRAMEWORKS and not (file and is_users_file(file))


def as_text(result: Any) -> Any:
    """Return a Pydantic model, a dataclass or a list of them as JSON, and anything else as it is."""
    if is_from_a_framework(type(result)):
        return answer_in(result)
    items = result if isinstance(result, list | tuple) and result else [result]
    return _as_json(result) if all(map(_is_structured, items)) else result


def answer_in(result: Any) -> Any:
    """Return the answer that the result of an agent's run holds, as text. Anything else is returned as it is."""
    for name in _ANSWER_FIELDS:
        answer = getattr(result, name, None)
        if isinstance(answer, list) and answer and is_from_a_framework(type(answer[0])):
            break  # the `output` of OpenAI's Response is its messages
        if hasattr(result, name):
            return answer if isinstance(answer, str | None) else _as_json(answer)
    return result


def _is_structured(value: object) -> bool:
    """Tell whether a value is a Pydantic model or a dataclass of the application."""
    if isinstance(value, type | Reply) or is_from_a_framework(type(value)):
        return False
    return dataclasses.is_dataclass(value) or hasattr(value, "model_dump")


def _as_json(value: object) -> str:
    """Write a value as JSON, with the fields that are None."""
    try:
        encoded = msgspec.json.Encoder(enc_hook=_plain, decimal_format="number").encode(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise CallError(
            f"the function returned a {type(value).__name__} that cannot be converted to JSON: {error}"
        ) from None
    return msgspec.json.format(encoded, indent=0).decode()


def _plain(value: Any) -> object:
    """Convert an object that msgspec cannot encode."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    return value.tolist() if type(value).__module__ == "numpy" else str(value)
